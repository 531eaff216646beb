scull_library(ScullRTDialect
  RTDialect.cpp)
