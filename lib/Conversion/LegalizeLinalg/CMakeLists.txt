set(SCULL_PRECOMPILE_OPS ON)
scull_library(ScullLegalizeLinalg
  Bodies.cpp
  Convolutions.cpp
  Generics.cpp
  LegalizeLinalg.cpp
  Math.cpp
  Reductions.cpp
  TMTensor.cpp
  Tensors.cpp
  Tosa.cpp

  LINK_LIBS
  ScullConversion
  ScullDialect
  ScullExpandMath
  ScullPlanDialect
  ScullRTDialect
  ScullSupport
  ScullToLinalg
  ScullTransforms)
