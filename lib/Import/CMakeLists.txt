scull_library(ScullImport
  Locate.cpp
  Model.cpp

  LINK_LIBS
  ScullDialect
  ScullImportCommon
  ScullImportONNX
  ScullImportPIR
  ScullRTDialect
  ScullSupport
  ScullTensorIO)

add_subdirectory(Common)
add_subdirectory(ONNX)
add_subdirectory(PIR)
