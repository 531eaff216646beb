scull_library(ScullImportCommon
  Call.cpp
  Einsum.cpp
  Flow.cpp
  Graph.cpp
  Importer.cpp
  Indices.cpp
  Knowledge.cpp
  Shapes.cpp
  SizeArithmetic.cpp
  Term.cpp

  LINK_LIBS
  ScullDialect
  ScullInterpreter
  ScullRuntime
  ScullSupport
  ScullTensorIO)
