# Finds LLVM, MLIR, lld, DLPack and protozero, and sets the flags that every
# target shares.

find_program(SCULL_LLVM_CONFIG NAMES llvm-config-22 llvm-config)
if(SCULL_LLVM_CONFIG)
  execute_process(COMMAND ${SCULL_LLVM_CONFIG} --prefix
    OUTPUT_VARIABLE llvm_prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(MLIR 22.1 REQUIRED CONFIG HINTS ${llvm_prefix})
find_package(Threads REQUIRED)
find_path(SCULL_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
find_path(SCULL_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_library(SCULL_LLD_ELF lldELF HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
find_library(SCULL_LLD_COMMON lldCommon HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
set(SCULL_LLD_LIBRARIES ${SCULL_LLD_ELF} ${SCULL_LLD_COMMON} -l:libz.so.1 -l:libzstd.so.1)

list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

# As system headers, so that neither warnings nor clang-tidy look into them.
include_directories(SYSTEM ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS}
  ${SCULL_DLPACK_INCLUDE_DIR} ${SCULL_PROTOZERO_INCLUDE_DIR}
  ${PROJECT_BINARY_DIR}/include)
include_directories(${PROJECT_SOURCE_DIR}/include)
add_compile_options(-Wall -Wextra -Wno-unused-parameter
  -Wno-missing-field-initializers
  # libstdc++ 12 trips this on its own std::stable_sort.
  -Wno-deprecated-declarations)

if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  add_link_options(-fuse-ld=lld)
  find_program(SCULL_CCACHE ccache)
  if(SCULL_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # ccache skips files that use a precompiled header without these settings.
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env
      CCACHE_SLOPPINESS=pch_defines,time_macros ${SCULL_CCACHE})
    add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
  endif()
endif()

set(SCULL_SANITIZER_FLAGS -fsanitize=address,undefined
  -fno-sanitize=function,vptr -fno-sanitize-recover=all)
if(SCULL_SANITIZE)
  add_compile_options(${SCULL_SANITIZER_FLAGS})
  add_link_options(${SCULL_SANITIZER_FLAGS})
endif()
