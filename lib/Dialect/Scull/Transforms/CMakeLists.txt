scull_library(ScullTransforms
  Calls.cpp
  Decompose.cpp
  Differentiate.cpp
  FlowDerivatives.cpp
  Inline.cpp
  MergeLoops.cpp
  NormalizeFlow.cpp
  RefineFlow.cpp
  RefineShapes.cpp
  Scalars.cpp
  Simplify.cpp
  Tape.cpp

  LINK_LIBS
  ScullDialect
  ScullRTDialect
  ScullSupport)
