set(SCULL_PRECOMPILE_OPS ON)
scull_library(ScullTracing
  Bodies.cpp
  Export.cpp
  Outline.cpp
  SizeHistory.cpp
  Trace.cpp

  LINK_LIBS
  ScullCompiler
  ScullDialect
  ScullImport
  ScullImportCommon
  ScullPlanDialect
  ScullRTDialect
  ScullRuntime
  ScullSupport
  ScullTensorIO
  ScullTransforms)
