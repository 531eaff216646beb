scull_tool(scull-fuzz
  Faults.cpp
  Generator.cpp
  scull-fuzz.cpp
  Trial.cpp

  LINK_LIBS
  ScullCompiler
  ScullDialect
  ScullInterpreter
  ScullSupport
  ScullTensorIO
  ScullXPU)
