# What the tools share. The Python package links it, and the packaged tools.
add_library(ScullTools STATIC
  AddedPasses.cpp
  InputFlags.cpp
  MlirFlags.cpp
  ScheduleFlags.cpp
  SharedFlags.cpp)
scull_layer(ScullTools
  ScullCompiler
  ScullImport
  ScullSupport
  ScullTensorIO)
target_include_directories(ScullTools PUBLIC .)
target_link_libraries(ScullTools PUBLIC Scull)
scull_use_mlir(ScullTools)

add_library(ScullSanitizerOptions OBJECT Sanitizers.cpp)

function(scull_executable target)
  add_executable(${target} ${ARGN} $<TARGET_OBJECTS:ScullSanitizerOptions>)
  # Position-independent like the libraries, or the header cannot be shared.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC)
  target_link_libraries(${target} PRIVATE Scull)
  scull_use_mlir(${target})
endfunction()

# scull_tool(name sources... LINK_LIBS libraries...)
function(scull_tool name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK_LIBS)
  scull_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  scull_layer(${name} ${arg_LINK_LIBS})
endfunction()

# The same for a tool that the Python package holds too, and whose main is the
# `function` of Tools.h.
function(scull_packaged_tool name function)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" LINK_LIBS)
  add_library(${name}-lib STATIC ${arg_UNPARSED_ARGUMENTS})
  scull_layer(${name}-lib ${arg_LINK_LIBS})
  target_link_libraries(${name}-lib PUBLIC ScullTools)
  scull_use_mlir(${name}-lib)
  file(CONFIGURE OUTPUT main.cpp CONTENT [[
#include "Tools.h"
int main(int argc, char **argv) { return mlir::scull::@function@(argc, argv); }
]] @ONLY)
  scull_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/main.cpp)
  target_link_libraries(${name} PRIVATE ${name}-lib)
endfunction()

add_subdirectory(scull-compile)
add_subdirectory(scull-fuzz)
add_subdirectory(scull-lsp-server)
add_subdirectory(scull-opt)
add_subdirectory(scull-run)
add_subdirectory(scull-translate)
add_subdirectory(scull-xpu-sim)
