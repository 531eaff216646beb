set(SCULL_PRECOMPILE_OPS ON)
scull_library(ScullToLinalg
  Convolution.cpp
  Flow.cpp
  Images.cpp
  Indexing.cpp
  Pools.cpp
  Products.cpp
  Scalars.cpp
  ScullToLinalg.cpp
  Signs.cpp
  Threefry.cpp
  TransposedConvolution.cpp
  Winograd.cpp

  LINK_LIBS
  ScullConversion
  ScullDialect
  ScullPlanDialect
  ScullRTDialect
  ScullSupport)
