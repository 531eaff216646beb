scull_library(ScullCache
  Cache.cpp
  Folder.cpp

  LINK_LIBS
  ScullCompiler
  ScullDialect
  ScullJIT
  ScullTargetRegistry)
