scull_library(ScullJIT
  JIT.cpp
  Profilers.cpp

  LINK_LIBS
  ScullCompiler
  ScullPlanAnalysis
  ScullRTDialect
  ScullRuntime
  ScullSupport)
