scull_tool(scull-fuzz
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
