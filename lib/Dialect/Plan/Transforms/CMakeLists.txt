scull_library(ScullPlanTransforms
  Bufferize.cpp
  BufferizeFlow.cpp

  LINK_LIBS
  ScullDialect
  ScullPlanDialect
  ScullRTDialect
  ScullRTTransforms
  ScullSupport)
