scull_library(ScullEntryPoints
  Compile.cpp
  ForTarget.cpp

  LINK_LIBS
  ScullCache
  ScullCompiler
  ScullJIT
  ScullSupport)
