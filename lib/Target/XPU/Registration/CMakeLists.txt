# It is above the simulator, which is above the rest of this target.
scull_library(ScullXPURegistration
  Registration.cpp
  Simulation.cpp

  LINK_LIBS
  ScullConversion
  ScullRTTransforms
  ScullSimulator
  ScullSupport
  ScullTargetCommon
  ScullXPU
  ScullXPUEmit)
