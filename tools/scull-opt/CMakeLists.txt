scull_packaged_tool(scull-opt optMain
  scull-opt.cpp

  LINK_LIBS
  ScullCompiler
  ScullSupport
  ScullTools)
