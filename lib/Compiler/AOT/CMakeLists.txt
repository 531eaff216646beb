scull_embed(ABIHeader ${PROJECT_SOURCE_DIR}/include/scull/Runtime ABI.h)

scull_library(ScullAOT
  Artifact.cpp
  Header.cpp
  Link.cpp
  LoadedLibrary.cpp
  Machine.cpp
  Runtime.cpp
  Weights.cpp

  LINK_LIBS
  ScullCompiler
  ScullRTDialect
  ScullRuntime
  ScullSupport
  ScullTensorIO)
add_dependencies(ScullAOT scull-runtime-bitcode)
