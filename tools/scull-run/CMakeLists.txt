scull_packaged_tool(scull-run runMain
  Bisect.cpp
  Inputs.cpp
  Runner.cpp
  scull-run.cpp

  LINK_LIBS
  ScullAOT
  ScullCompiler
  ScullEntryPoints
  ScullExplain
  ScullImport
  ScullInterpreter
  ScullJIT
  ScullSupport
  ScullTensorIO
  ScullTools)
