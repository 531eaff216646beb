scull_library(ScullRTTransforms
  PlanMemory.cpp
  Prologue.cpp

  LINK_LIBS
  ScullRTDialect
  ScullSupport)
