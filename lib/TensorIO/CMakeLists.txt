scull_library(ScullTensorIO
  Npy.cpp
  Print.cpp
  Safetensors.cpp
  Specs.cpp
  Tensor.cpp
  Types.cpp

  LINK_LIBS
  ScullRuntime
  ScullSupport)
