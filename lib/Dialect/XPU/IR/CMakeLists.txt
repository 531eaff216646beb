scull_library(ScullXPUDialect
  XPUDialect.cpp

  LINK_LIBS
  ScullSupport)
