scull_library(ScullToLinalg
  Indexing.cpp
  Products.cpp
  Scalars.cpp
  ScullToLinalg.cpp

  LINK_LIBS
  ScullConversion
  ScullDialect
  ScullPlanDialect
  ScullRTDialect
  ScullSupport)
