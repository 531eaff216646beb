scull_library(ScullPlainLoops
  Arithmetic.cpp
  Bounds.cpp
  Devices.cpp
  Host.cpp
  Isolation.cpp
  LineOps.cpp
  Noise.cpp
  OwnOps.cpp
  PlainLoops.cpp

  LINK_LIBS
  ScullConversion
  ScullDialect
  ScullPlanDialect
  ScullRTDialect
  ScullSupport
  ScullTensorIO)
