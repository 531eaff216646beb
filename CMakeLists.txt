cmake_minimum_required(VERSION 3.25)
project(Scull VERSION 0.1.0 LANGUAGES C CXX)

option(SCULL_BUILD_TESTS "Build the unit tests and the fuzzers" ON)
option(SCULL_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Toolchain.cmake)
include(cmake/AddScull.cmake)

add_subdirectory(include/scull)
add_subdirectory(lib)
add_subdirectory(tools)
if(SCULL_BUILD_TESTS)
  add_subdirectory(test)
endif()
