scull_library(ScullXPU
  Allocate.cpp
  Distribute.cpp
  DoubleBuffer.cpp
  InsertDMA.cpp
  LanePlan.cpp
  Legalize.cpp
  Limits.cpp
  Outline.cpp
  Partials.cpp
  Partition.cpp
  PlaceFences.cpp
  Reduce.cpp
  Tile.cpp
  TileSearch.cpp
  Vectorize.cpp
  VectorUnit.cpp

  LINK_LIBS
  ScullPlanDialect
  ScullRTDialect
  ScullSupport
  ScullTargetCommon
  ScullXPUDialect)

add_subdirectory(Emit)
add_subdirectory(Registration)
