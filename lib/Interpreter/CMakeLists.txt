scull_library(ScullInterpreter
  Evaluator.cpp
  Framework.cpp
  Interpreter.cpp
  Norms.cpp
  Pointwise.cpp
  Real.cpp
  Structural.cpp

  LINK_LIBS
  ScullDialect
  ScullRTDialect
  ScullSupport
  ScullTensorIO)
