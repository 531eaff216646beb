set(SCULL_PRECOMPILE_OPS ON)
scull_tool(scull-fuzz
  ArithmeticSteps.cpp
  ConvolutionSteps.cpp
  Faults.cpp
  Generator.cpp
  IndexingSteps.cpp
  LayerSteps.cpp
  PrimitiveSteps.cpp
  ProductSteps.cpp
  scull-fuzz.cpp
  Trial.cpp

  LINK_LIBS
  ScullCompiler
  ScullDialect
  ScullEntryPoints
  ScullInterpreter
  ScullRTDialect
  ScullSupport
  ScullTensorIO)
