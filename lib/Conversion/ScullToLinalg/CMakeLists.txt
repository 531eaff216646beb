scull_library(ScullToLinalg
  Scalars.cpp
  ScullToLinalg.cpp

  LINK_LIBS
  ScullConversion
  ScullDialect
  ScullPlanDialect
  ScullRTDialect)
