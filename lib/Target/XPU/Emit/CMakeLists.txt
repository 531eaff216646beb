scull_embed(XPUSupportFiles ${PROJECT_SOURCE_DIR}/include/scull/Target/XPU/Support
  scull-api.h scull-device.h scull-host.h scull-products.h)

scull_library(ScullXPUEmit
  Kernel.cpp
  Launcher.cpp
  Printer.cpp

  LINK_LIBS
  ScullRTDialect
  ScullSupport
  ScullXPU
  ScullXPUDialect)
