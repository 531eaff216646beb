scull_library(ScullToLinalg
  Indexing.cpp
  Convolutions.cpp
  Images.cpp
  Pools.cpp
  Products.cpp
  Scalars.cpp
  ScullToLinalg.cpp
  Signs.cpp
  Threefry.cpp
  Winograd.cpp

  LINK_LIBS
  ScullConversion
  ScullDialect
  ScullPlanDialect
  ScullRTDialect
  ScullSupport)
