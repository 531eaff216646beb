scull_library(ScullTargetCommon
  Outliner.cpp
  OutlineSweeps.cpp
  RefuseAdvancedOps.cpp
  Splitting.cpp
  SweepInfo.cpp
  Target.cpp

  LINK_LIBS
  ScullConversion
  ScullDialect
  ScullPlanDialect
  ScullPlanner
  ScullRTDialect
  ScullSupport
  ScullTensorIO)
