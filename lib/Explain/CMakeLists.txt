scull_library(ScullExplain
  Explain.cpp

  LINK_LIBS
  ScullCPU
  ScullCompiler
  ScullGPU
  ScullPlanDialect
  ScullRTDialect
  ScullSupport
  ScullTensorIO
  ScullXPU)
