scull_packaged_tool(scull-compile compileMain
  scull-compile.cpp

  LINK_LIBS
  ScullCompiler
  ScullSupport
  ScullTensorIO
  ScullTools)
