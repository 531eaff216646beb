scull_library(ScullJIT
  JIT.cpp
  Profilers.cpp

  LINK_LIBS
  ScullCompiler
  ScullRTDialect
  ScullRuntime
  ScullSupport)
