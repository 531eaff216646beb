scull_library(ScullPlanDialect
  Builders.cpp
  Contraction.cpp
  Lines.cpp
  Phase.cpp
  PlanDialect.cpp
  RareSums.cpp
  Requirements.cpp
  Schedule.cpp
  Sweep.cpp
  View.cpp
  Weights.cpp

  LINK_LIBS
  ScullRTDialect
  ScullSupport)
