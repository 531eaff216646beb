scull_library(ScullDialect
  Decompositions.cpp
  DerivativeOps.cpp
  Derivatives.cpp
  Expr.cpp
  Folds.cpp
  Moments.cpp
  Norms.cpp
  Renorm.cpp
  ScullDialect.cpp
  ShapeRule.cpp
  Shapes.cpp
  Windows.cpp

  LINK_LIBS
  ScullSupport)
