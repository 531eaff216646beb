add_subdirectory(Runtime)
add_subdirectory(Simulator)

scull_library(ScullSupport
  Support/OutputFile.cpp
  Support/Size.cpp
  Support/Text.cpp
  Support/Tool.cpp)

scull_library(ScullDialects
  Dialect/Plan/IR/PlanDialect.cpp
  Dialect/Plan/IR/Stage.cpp
  Dialect/Plan/IR/Sweep.cpp
  Dialect/Plan/IR/View.cpp
  Dialect/RT/IR/RTDialect.cpp
  Dialect/Scull/IR/Decompositions.cpp
  Dialect/Scull/IR/DerivativeOps.cpp
  Dialect/Scull/IR/Derivatives.cpp
  Dialect/Scull/IR/Expr.cpp
  Dialect/Scull/IR/Folds.cpp
  Dialect/Scull/IR/Renorm.cpp
  Dialect/Scull/IR/ScullDialect.cpp
  Dialect/Scull/IR/ShapeRule.cpp
  Dialect/Scull/IR/Shapes.cpp
  Dialect/Scull/IR/Windows.cpp
  Dialect/XPU/IR/XPUDialect.cpp
  LINKS ScullSupport)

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
  Dialect/Scull/Transforms/Tape.cpp
  LINKS ScullDialects)

scull_library(ScullConversion
  Conversion/ExpandMath/ExpandMath.cpp
  Conversion/ExpandMath/Functions.cpp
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
  Conversion/ScullToLinalg/ScullToLinalg.cpp
  LINKS ScullDialects)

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
  Target/CPU/SplitStages.cpp
  Target/CPU/Target.cpp
  Target/CPU/Tile.cpp
  Target/CPU/ToLLVM.cpp
  Target/CPU/Vectorize.cpp
  LINKS ScullDialects)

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
  Target/XPU/SweepInfo.cpp
  Target/XPU/Tile.cpp
  Target/XPU/TileSearch.cpp
  Target/XPU/VectorUnit.cpp
  Target/XPU/Vectorize.cpp
  LINKS ScullDialects)

scull_library(ScullTensorIO
  TensorIO/Npy.cpp
  TensorIO/Print.cpp
  TensorIO/Safetensors.cpp
  TensorIO/Specs.cpp
  TensorIO/Tensor.cpp
  LINKS ScullRuntime ScullSupport)

scull_library(ScullInterpreter
  Interpreter/Evaluator.cpp
  Interpreter/Framework.cpp
  Interpreter/Interpreter.cpp
  Interpreter/Pointwise.cpp
  Interpreter/Real.cpp
  Interpreter/Structural.cpp
  LINKS ScullDialects ScullTensorIO)

scull_library(ScullCompiler
  Compiler/CodeGen.cpp
  Compiler/Donation.cpp
  Compiler/Explain.cpp
  Compiler/JIT.cpp
  Compiler/Pipelines.cpp
  Compiler/Program.cpp
  Compiler/SizeHistory.cpp
  Compiler/Trace.cpp
  Compiler/XPU.cpp
  LINKS ScullConversion ScullCPU ScullSimulator ScullTensorIO ScullTransforms
        ScullXPU)
