scull_packaged_tool(scull-compile compileMain
  scull-compile.cpp

  LINK_LIBS
  ScullAOT
  ScullCompiler
  ScullEntryPoints
  ScullImport
  ScullRuntime
  ScullSupport
  ScullTensorIO
  ScullTools)
