scull_packaged_tool(scull-run runMain
  Bisect.cpp
  Runner.cpp
  scull-run.cpp

  LINK_LIBS
  ScullAOT
  ScullCompiler
  ScullEntryPoints
  ScullExplain
  ScullInterpreter
  ScullJIT
  ScullSupport
  ScullTensorIO
  ScullTools)
