scull_library(ScullTracing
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
