scull_library(ScullTargetCommon
  LineArithmetic.cpp
  Outliner.cpp
  OutlineSweeps.cpp
  RefuseAdvancedOps.cpp
  ScalarKernels.cpp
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
