scull_library(ScullRTDialect
  RTDialect.cpp
  Signature.cpp)
