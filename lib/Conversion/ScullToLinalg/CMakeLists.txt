scull_library(ScullToLinalg
  Products.cpp
  Scalars.cpp
  ScullToLinalg.cpp

  LINK_LIBS
  ScullConversion
  ScullDialect
  ScullPlanDialect
  ScullRTDialect)
