scull_library(ScullPlanDialect
  Phase.cpp
  PlanDialect.cpp
  RareSums.cpp
  Sweep.cpp
  View.cpp

  LINK_LIBS
  ScullRTDialect
  ScullSupport)
