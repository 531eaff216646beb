scull_embed(SimulatorHeaders Headers
  device/stdint.h
  device/xpu/kernel/cluster.h
  device/xpu/kernel/cluster_partition.h
  device/xpu/kernel/cluster_primitive.h
  device/xpu/kernel/xtdk.h
  device/xpu/kernel/xtdk_io.h
  device/xpu/kernel/xtdk_math.h
  device/xpu/kernel/xtdk_simd.h
  host/xpu/runtime.h
  host/xpu/xdnn.h)

scull_library(ScullSimulator
  AccessChecks.cpp
  Clang.cpp
  Core.cpp
  Device.cpp
  DMA.cpp
  Flatten.cpp
  HostCode.cpp
  Instrument.cpp
  InstrumentArithmetic.cpp
  InstrumentBuiltins.cpp
  InstrumentMemory.cpp
  Launch.cpp
  Library.cpp
  LoadsAndStores.cpp
  Shadows.cpp
  Simulator.cpp
  Vectors.cpp

  LINK_LIBS
  ScullRuntime
  ScullSupport
  ScullXPU)
target_compile_definitions(ScullSimulator PRIVATE
  SCULL_LLVM_BINARIES="${LLVM_TOOLS_BINARY_DIR}")
