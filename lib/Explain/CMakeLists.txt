scull_library(ScullExplain
  Explain.cpp
  Flops.cpp

  LINK_LIBS
  ScullCompiler
  ScullDialect
  ScullPlanDialect
  ScullRTDialect
  ScullSupport
  ScullTensorIO
  ScullTransforms)
