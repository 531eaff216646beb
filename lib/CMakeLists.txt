add_subdirectory(Runtime)

if(SCULL_STATIC_LLVM)
  add_library(Scull STATIC $<TARGET_OBJECTS:ScullRuntime>)
else()
  add_library(Scull SHARED $<TARGET_OBJECTS:ScullRuntime>)
  # The cache of compiled code is keyed by the build's id.
  target_link_options(Scull PRIVATE
    LINKER:-Bsymbolic-functions LINKER:--build-id=sha1 LINKER:--exclude-libs,ALL)
endif()
set_target_properties(Scull PROPERTIES
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(Scull PRIVATE ${SCULL_LLD_LIBRARIES}
  PUBLIC $<BUILD_INTERFACE:ScullUpstream>)

add_subdirectory(Simulator)

scull_library(ScullSupport
  Support/BuildId.cpp
  Support/ChildProcess.cpp
  Support/Diagnostics.cpp
  Support/FileKind.cpp
  Support/Headroom.cpp
  Support/Machine.cpp
  Support/OutputFile.cpp
  Support/Size.cpp
  Support/Text.cpp
  Support/Tool.cpp)

scull_library(ScullDialects
  Dialect/Plan/IR/PlanDialect.cpp
  Dialect/Plan/IR/RareSums.cpp
  Dialect/Plan/IR/Phase.cpp
  Dialect/Plan/IR/Sweep.cpp
  Dialect/Plan/IR/View.cpp
  Dialect/RT/IR/RTDialect.cpp
  Dialect/Scull/IR/Decompositions.cpp
  Dialect/Scull/IR/DerivativeOps.cpp
  Dialect/Scull/IR/Derivatives.cpp
  Dialect/Scull/IR/Expr.cpp
  Dialect/Scull/IR/Folds.cpp
  Dialect/Scull/IR/Moments.cpp
  Dialect/Scull/IR/Norms.cpp
  Dialect/Scull/IR/Renorm.cpp
  Dialect/Scull/IR/ScullDialect.cpp
  Dialect/Scull/IR/ShapeRule.cpp
  Dialect/Scull/IR/Shapes.cpp
  Dialect/Scull/IR/Windows.cpp
  Dialect/XPU/IR/XPUDialect.cpp)

scull_library(ScullTransforms
  Dialect/Plan/Transforms/Bufferize.cpp
  Dialect/RT/Transforms/OutlineKernels.cpp
  Dialect/RT/Transforms/PlanMemory.cpp
  Dialect/RT/Transforms/Prologue.cpp
  Dialect/Scull/Transforms/Calls.cpp
  Dialect/Scull/Transforms/Decompose.cpp
  Dialect/Scull/Transforms/Differentiate.cpp
  Dialect/Scull/Transforms/Inline.cpp
  Dialect/Scull/Transforms/RefineShapes.cpp
  Dialect/Scull/Transforms/Simplify.cpp
  Dialect/Scull/Transforms/Tape.cpp)

scull_library(ScullConversion
  Conversion/ExpandMath/Derived.cpp
  Conversion/ExpandMath/ExpandMath.cpp
  Conversion/ExpandMath/Functions.cpp
  Conversion/ExpandMath/HugeAngles.cpp
  Conversion/ExpandMath/ShareMath.cpp
  Conversion/LinalgToPlan/Domain.cpp
  Conversion/LinalgToPlan/Graph.cpp
  Conversion/LinalgToPlan/Grouping.cpp
  Conversion/LinalgToPlan/NormalForm.cpp
  Conversion/LinalgToPlan/Normalize.cpp
  Conversion/LinalgToPlan/NormalizeGeneric.cpp
  Conversion/LinalgToPlan/PlanKernels.cpp
  Conversion/LinalgToPlan/SplitDims.cpp
  Conversion/LinalgToPlan/SweepBuilder.cpp
  Conversion/LinalgToPlan/Windows.cpp
  Conversion/ScullToLinalg/Scalars.cpp
  Conversion/ScullToLinalg/ScullToLinalg.cpp)

scull_library(ScullCPU
  Target/CPU/BlockSums.cpp
  Target/CPU/CacheHints.cpp
  Target/CPU/Partition.cpp
  Target/CPU/Pieces.cpp
  Target/CPU/RegisterTile.cpp
  Target/CPU/RuntimeCalls.cpp
  Target/CPU/Schedule.cpp
  Target/CPU/Shuffles.cpp
  Target/CPU/SplitMasks.cpp
  Target/CPU/SplitPhases.cpp
  Target/CPU/Target.cpp
  Target/CPU/Tile.cpp
  Target/CPU/ToLLVM.cpp
  Target/CPU/Vectorize.cpp)

scull_library(ScullDevice
  Target/Device/Splitting.cpp
  Target/Device/SweepInfo.cpp)

scull_library(ScullGPU
  Target/GPU/Block.cpp
  Target/GPU/Distribute.cpp
  Target/GPU/NarrowIndices.cpp
  Target/GPU/Outline.cpp
  Target/GPU/Serialize.cpp
  Target/GPU/SPIRVIntegers.cpp
  Target/GPU/Target.cpp
  Target/GPU/ThreadTile.cpp
  Target/GPU/Tile.cpp
  Target/GPU/Tiling.cpp
  Target/GPU/ToLLVM.cpp)

scull_embed(XPUSupportFiles ../include/scull/Target/XPU/Support
  scull-api.h scull-device.h scull-host.h)
scull_library(ScullXPU
  Target/XPU/Allocate.cpp
  Target/XPU/Distribute.cpp
  Target/XPU/DoubleBuffer.cpp
  Target/XPU/Emit/Kernel.cpp
  Target/XPU/Emit/Launcher.cpp
  Target/XPU/Emit/Printer.cpp
  Target/XPU/InsertDMA.cpp
  Target/XPU/LanePlan.cpp
  Target/XPU/Legalize.cpp
  Target/XPU/Limits.cpp
  Target/XPU/Outline.cpp
  Target/XPU/Partials.cpp
  Target/XPU/Partition.cpp
  Target/XPU/PlaceFences.cpp
  Target/XPU/Reduce.cpp
  Target/XPU/Tile.cpp
  Target/XPU/TileSearch.cpp
  Target/XPU/VectorUnit.cpp
  Target/XPU/Vectorize.cpp)

scull_library(ScullTensorIO
  TensorIO/Npy.cpp
  TensorIO/Print.cpp
  TensorIO/Safetensors.cpp
  TensorIO/Specs.cpp
  TensorIO/Tensor.cpp)

scull_library(ScullInterpreter
  Interpreter/Evaluator.cpp
  Interpreter/Framework.cpp
  Interpreter/Interpreter.cpp
  Interpreter/Norms.cpp
  Interpreter/Pointwise.cpp
  Interpreter/Real.cpp
  Interpreter/Structural.cpp)

scull_embed(ABIHeader ../include/scull/Runtime ABI.h)
scull_library(ScullCompiler
  Compiler/AOT/Artifact.cpp
  Compiler/AOT/Header.cpp
  Compiler/AOT/Link.cpp
  Compiler/AOT/LoadedLibrary.cpp
  Compiler/AOT/Machine.cpp
  Compiler/AOT/Runtime.cpp
  Compiler/CodeGen.cpp
  Compiler/Compile.cpp
  Compiler/Donation.cpp
  Compiler/Explain.cpp
  Compiler/JIT.cpp
  Compiler/Pipelines.cpp
  Compiler/Plugins.cpp
  Compiler/Profilers.cpp
  Compiler/Program.cpp
  Compiler/ResourceGuard.cpp
  Compiler/SizeHistory.cpp
  Compiler/StageRunner.cpp
  Compiler/Trace.cpp
  Compiler/Upstream.cpp
  Compiler/XPU.cpp)
add_dependencies(ScullCompiler scull-runtime-bitcode)
