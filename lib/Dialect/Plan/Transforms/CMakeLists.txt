scull_library(ScullPlanTransforms
  Bufferize.cpp

  LINK_LIBS
  ScullPlanDialect
  ScullRTDialect
  ScullRTTransforms)
