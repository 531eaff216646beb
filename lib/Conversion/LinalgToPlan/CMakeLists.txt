scull_library(ScullLinalgToPlan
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
  ScullConversion
  ScullDialect
  ScullPlanDialect
  ScullRTDialect
  ScullSupport)
