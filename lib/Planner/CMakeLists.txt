scull_library(ScullPlanner
  CostModel.cpp
  Domain.cpp
  Graph.cpp
  Grouping.cpp
  NormalForm.cpp
  Normalize.cpp
  NormalizeGeneric.cpp
  PlanKernels.cpp
  SplitDims.cpp
  SweepBuilder.cpp
  Windows.cpp

  LINK_LIBS
  ScullDialect
  ScullPlanDialect
  ScullRTDialect
  ScullSupport)
