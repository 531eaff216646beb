scull_library(ScullPlanAnalysis
  Donation.cpp

  LINK_LIBS
  ScullPlanDialect
  ScullRTDialect
  ScullRuntime)
