set(sources
  Call.cpp
  Cuda.cpp
  Device.cpp
  Interrupts.cpp
  Marks.cpp
  Memory.cpp
  OpenCL.cpp
  Pools.cpp
  Status.cpp
  Strides.cpp
  System.cpp
  Tensor.cpp
  Threads.cpp
  Workers.cpp)
add_library(ScullRuntime STATIC ${sources})
scull_layer(ScullRuntime)
# It needs only the C library, so that C programs can hold it.
target_compile_options(ScullRuntime PRIVATE -fno-exceptions -fno-rtti)
target_link_libraries(ScullRuntime PUBLIC dl m pthread)

# Each compiled library holds a copy, so the compiler holds its bitcode for each
# architecture whose C and C++ headers are installed.
set(clang ${LLVM_TOOLS_BINARY_DIR}/clang++ -std=c++20 -O2 -fPIC -fno-exceptions -fno-rtti
  -I${PROJECT_SOURCE_DIR}/include -idirafter ${SCULL_DLPACK_INCLUDE_DIR})
set(aarch64_flags -mno-outline-atomics)
file(GLOB headers *.h ${PROJECT_SOURCE_DIR}/include/scull/Runtime/*.h)
foreach(arch x86_64 aarch64)
  set(compile ${clang} --target=${arch}-linux-gnu ${${arch}_flags})
  execute_process(COMMAND ${compile} -E ${CMAKE_CURRENT_SOURCE_DIR}/Status.cpp
    RESULT_VARIABLE lacks_headers OUTPUT_QUIET ERROR_QUIET)
  if(lacks_headers)
    message(STATUS "No headers for ${arch}: Scull will not compile libraries for it")
    continue()
  endif()
  set(parts "")
  foreach(source IN LISTS sources ITEMS Standalone.cpp WeightsFile.cpp)
    add_custom_command(OUTPUT ${arch}-${source}.bc
      COMMAND ${compile} -c -emit-llvm ${CMAKE_CURRENT_SOURCE_DIR}/${source}
              -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -o ${arch}-${source}.bc
      DEPENDS ${source} ${headers})
    list(APPEND parts ${arch}-${source}.bc)
  endforeach()
  add_custom_command(OUTPUT ${arch}.bc
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-link ${parts} -o ${arch}.bc
    DEPENDS ${parts})
  list(APPEND bitcode ${arch}.bc)
endforeach()
set(SCULL_RUNTIME_BITCODE "${bitcode}" CACHE INTERNAL "")

set(embedded ${PROJECT_BINARY_DIR}/include/scull/RuntimeBitcode.inc)
set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedBytes.cmake)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${bitcode}" -DOUTPUT=${embedded} -P ${script}
  DEPENDS ${bitcode} ${script} VERBATIM)
add_custom_target(scull-runtime-bitcode DEPENDS ${embedded})
