scull_library(ScullRTTransforms
  OutlineKernels.cpp
  PlanMemory.cpp
  Prologue.cpp

  LINK_LIBS
  ScullRTDialect
  ScullSupport)
