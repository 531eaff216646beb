scull_library(ScullDevice
  Splitting.cpp
  SweepInfo.cpp

  LINK_LIBS
  ScullPlanDialect
  ScullRTDialect
  ScullSupport)
