# The Python package links these too.
add_library(ScullTools STATIC
  AddedPasses.cpp
  SharedFlags.cpp
  scull-compile/scull-compile.cpp
  scull-lsp-server/scull-lsp-server.cpp
  scull-opt/scull-opt.cpp
  scull-run/Bisect.cpp
  scull-run/Runner.cpp
  scull-run/scull-run.cpp)
target_include_directories(ScullTools PUBLIC .)
target_link_libraries(ScullTools PUBLIC Scull)
scull_use_mlir(ScullTools)

function(scull_packaged_tool name function)
  file(CONFIGURE OUTPUT ${name}-main.cpp CONTENT [[
#include "Tools.h"
int main(int argc, char **argv) { return mlir::scull::@function@(argc, argv); }
]] @ONLY)
  scull_tool(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}-main.cpp)
  target_link_libraries(${name} PRIVATE ScullTools)
endfunction()

scull_packaged_tool(scull-compile compileMain)
scull_packaged_tool(scull-lsp-server lspServerMain)
scull_packaged_tool(scull-opt optMain)
scull_packaged_tool(scull-run runMain)

scull_tool(scull-fuzz
  scull-fuzz/Faults.cpp
  scull-fuzz/Generator.cpp
  scull-fuzz/Trial.cpp
  scull-fuzz/scull-fuzz.cpp)

scull_tool(scull-xpu-sim
  scull-xpu-sim/scull-xpu-sim.cpp)
