scull_library(ScullExplain
  Explain.cpp

  LINK_LIBS
  ScullCompiler
  ScullPlanDialect
  ScullRTDialect
  ScullSupport
  ScullTensorIO)
