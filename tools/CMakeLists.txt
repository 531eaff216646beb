# Makes scull-`name` from a library that the Python package links too.
function(scull_packaged_tool name)
  scull_library(scull-${name}-main ${ARGN})
  target_include_directories(scull-${name}-main PUBLIC .)
  file(CONFIGURE OUTPUT ${name}-main.cpp CONTENT [[
#include "Tools.h"
int main(int argc, char **argv) { return mlir::scull::@name@Main(argc, argv); }
]] @ONLY)
  scull_tool(scull-${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}-main.cpp
    LINKS scull-${name}-main)
endfunction()

scull_packaged_tool(opt
  scull-opt/Upstream.cpp
  scull-opt/scull-opt.cpp
  LINKS ScullCompiler)

scull_packaged_tool(run
  scull-run/Runner.cpp
  scull-run/scull-run.cpp
  LINKS ScullCompiler ScullInterpreter)

scull_packaged_tool(compile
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
