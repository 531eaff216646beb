scull_packaged_tool(scull-run runMain
  Bisect.cpp
  Gate.cpp
  Inputs.cpp
  Reference.cpp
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
  ScullPlainLoops
  ScullSupport
  ScullTensorIO
  ScullTools)
