scull_library(ScullTensorIO
  Npy.cpp
  Print.cpp
  Safetensors.cpp
  Specs.cpp
  Tensor.cpp

  LINK_LIBS
  ScullRuntime
  ScullSupport)
