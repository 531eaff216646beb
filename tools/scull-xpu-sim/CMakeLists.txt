scull_tool(scull-xpu-sim
  scull-xpu-sim.cpp

  LINK_LIBS
  ScullSimulator
  ScullSupport)
