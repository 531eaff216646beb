scull_packaged_tool(scull-run runMain
  Bisect.cpp
  Runner.cpp
  scull-run.cpp

  LINK_LIBS
  ScullCompiler
  ScullExplain
  ScullInterpreter
  ScullSupport
  ScullTensorIO
  ScullTools)
