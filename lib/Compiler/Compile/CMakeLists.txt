scull_library(ScullEntryPoints
  Compile.cpp
  ForTarget.cpp
  ProgramSource.cpp

  LINK_LIBS
  ScullCache
  ScullCompiler
  ScullImport
  ScullJIT
  ScullRTDialect
  ScullSupport)
