scull_packaged_tool(scull-translate translateMain
  scull-translate.cpp

  LINK_LIBS
  ScullCompiler
  ScullImport
  ScullSupport
  ScullTools)
