scull_library(ScullExpandMath
  Derived.cpp
  ExpandMath.cpp
  Functions.cpp
  HugeAngles.cpp
  ShareMath.cpp

  LINK_LIBS
  ScullConversion
  ScullPlanDialect)
