scull_library(ScullExplain
  Explain.cpp
  Flops.cpp
  Profile.cpp

  LINK_LIBS
  ScullCompiler
  ScullDialect
  ScullPlanDialect
  ScullPlanner
  ScullRTDialect
  ScullRuntime
  ScullSupport
  ScullTensorIO
  ScullTransforms)
