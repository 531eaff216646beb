scull_library(ScullGPU
  Block.cpp
  Distribute.cpp
  NarrowIndices.cpp
  Outline.cpp
  Serialize.cpp
  SPIRVIntegers.cpp
  Target.cpp
  ThreadTile.cpp
  Tile.cpp
  Tiling.cpp
  ToLLVM.cpp

  LINK_LIBS
  ScullDevice
  ScullPlanDialect
  ScullRTDialect
  ScullSupport)
