scull_library(ScullImport
  Locate.cpp
  Model.cpp

  LINK_LIBS
  ScullDialect
  ScullImportCommon
  ScullImportONNX
  ScullRTDialect
  ScullSupport
  ScullTensorIO)

add_subdirectory(Common)
add_subdirectory(ONNX)
