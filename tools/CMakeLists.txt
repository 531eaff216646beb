scull_tool(scull-opt
  scull-opt/Upstream.cpp
  scull-opt/scull-opt.cpp
  LINKS ScullCompiler)

scull_tool(scull-run
  scull-run/Runner.cpp
  scull-run/scull-run.cpp
  LINKS ScullCompiler ScullInterpreter)

scull_tool(scull-compile
  scull-compile/scull-compile.cpp
  LINKS ScullCompiler)

scull_tool(scull-fuzz
  scull-fuzz/Faults.cpp
  scull-fuzz/Generator.cpp
  scull-fuzz/Trial.cpp
  scull-fuzz/scull-fuzz.cpp
  LINKS ScullCompiler ScullInterpreter)

scull_tool(scull-xpu-sim
  scull-xpu-sim/scull-xpu-sim.cpp
  LINKS ScullSimulator)
