scull_library(ScullTargetRegistry
  Registry.cpp

  LINK_LIBS
  ScullCPU
  ScullGPU
  ScullTargetCommon
  ScullXPURegistration)

add_subdirectory(Common)
add_subdirectory(CPU)
add_subdirectory(GPU)
add_subdirectory(XPU)
