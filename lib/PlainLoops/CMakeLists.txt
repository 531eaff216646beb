scull_library(ScullPlainLoops
  Bounds.cpp
  Devices.cpp
  Host.cpp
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
