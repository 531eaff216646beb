scull_packaged_tool(scull-compile compileMain
  scull-compile.cpp

  LINK_LIBS
  ScullAOT
  ScullCompiler
  ScullEntryPoints
  ScullImport
  ScullPaddleOp
  ScullRuntime
  ScullSupport
  ScullTensorIO
  ScullTools)
