scull_library(ScullTargetCommon
  Outliner.cpp
  OutlineSweeps.cpp
  Splitting.cpp
  SweepInfo.cpp
  Target.cpp

  LINK_LIBS
  ScullConversion
  ScullPlanDialect
  ScullPlanner
  ScullRTDialect
  ScullSupport
  ScullTensorIO)
