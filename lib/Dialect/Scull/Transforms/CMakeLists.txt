scull_library(ScullTransforms
  Calls.cpp
  Decompose.cpp
  Differentiate.cpp
  Inline.cpp
  RefineShapes.cpp
  Simplify.cpp
  Tape.cpp

  LINK_LIBS
  ScullDialect
  ScullRTDialect
  ScullSupport)
