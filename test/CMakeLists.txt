find_package(Python3 COMPONENTS Interpreter)

add_custom_target(scull-test-tools DEPENDS
  scull-compile scull-fuzz scull-lsp-server scull-opt scull-run
  scull-translate scull-xpu-sim)
if(SCULL_BUILD_PYTHON)
  add_dependencies(scull-test-tools scull-python)
endif()

foreach(plugin Faulty Probe Spoiler Tiny)
  string(TOLOWER scull-${plugin}-plugin target)
  add_library(${target} MODULE EXCLUDE_FROM_ALL Plugins/${plugin}.cpp)
  target_link_libraries(${target} PRIVATE Scull)
  scull_use_mlir(${target})
  add_dependencies(scull-test-tools ${target})
endforeach()

block()
  set(LLVM_TARGET_DEFINITIONS Plugins/Probe.td)
  mlir_tablegen(ProbeDialect.h.inc -gen-dialect-decls -dialect=probe)
  mlir_tablegen(ProbeDialect.cpp.inc -gen-dialect-defs -dialect=probe)
  mlir_tablegen(ProbeOps.h.inc -gen-op-decls)
  mlir_tablegen(ProbeOps.cpp.inc -gen-op-defs)
  target_sources(scull-probe-plugin PRIVATE ${TABLEGEN_OUTPUT})
  target_include_directories(scull-probe-plugin SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endblock()

# Tests build these themselves. This only tells clang-tidy how.
set(examples ${PROJECT_SOURCE_DIR}/examples/sdk)
add_library(ScullLinted OBJECT EXCLUDE_FROM_ALL
  ${examples}/deploy/train.c
  ${examples}/embed/embed.cpp
  ${examples}/op/Softplus.cpp
  ${examples}/pass/LowerSigmoid.cpp
  ${examples}/target/CTarget.cpp
  ${examples}/target/WriteC.cpp
  ${examples}/target/test/Inputs/main.c
  ${PROJECT_SOURCE_DIR}/benchmarks/floor.c
  ${PROJECT_SOURCE_DIR}/benchmarks/peak.c
  ${PROJECT_SOURCE_DIR}/examples/embed.c
  ${PROJECT_SOURCE_DIR}/examples/export_step.c
  AOT/Inputs/driver.c
  AOT/Inputs/steady.c)
target_include_directories(ScullLinted SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set(LLVM_TARGET_DEFINITIONS ${examples}/op/Softplus.td)
mlir_tablegen(Dialect.h.inc -gen-dialect-decls -dialect=demo)
mlir_tablegen(Dialect.cpp.inc -gen-dialect-defs -dialect=demo)
mlir_tablegen(Ops.h.inc -gen-op-decls)
mlir_tablegen(Ops.cpp.inc -gen-op-defs)
add_custom_command(OUTPUT step.h
  COMMAND scull-compile ${examples}/deploy/step.mlir --grad=0 -o step.o
  DEPENDS scull-compile ${examples}/deploy/step.mlir)
set(minilm ${CMAKE_CURRENT_SOURCE_DIR}/AOT/Inputs/minilm.mlir)
add_custom_command(OUTPUT libminilm.h
  COMMAND scull-compile ${minilm} -o libminilm.so
  DEPENDS scull-compile ${minilm})
add_custom_target(scull-example-headers DEPENDS libminilm.h step.h ${TABLEGEN_OUTPUT})
add_dependencies(scull-test-tools scull-example-headers)
if(SCULL_BUILD_PYTHON)
  set(exporter ${PROJECT_SOURCE_DIR}/examples/export_step.py)
  add_custom_command(OUTPUT libstep.h
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/python
      ${SCULL_PYTHON_EXECUTABLE} ${exporter}
    DEPENDS scull-python ${exporter})
  target_sources(scull-example-headers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/libstep.h)
endif()

find_package(GTest CONFIG QUIET)
if(GTest_FOUND)
  add_executable(scull-runtime-tests EXCLUDE_FROM_ALL
    Runtime/CallTest.cpp
    Runtime/MemoryTest.cpp
    Runtime/SystemTest.cpp
    Runtime/ThreadsTest.cpp)
  target_include_directories(scull-runtime-tests PRIVATE
    ${PROJECT_SOURCE_DIR}/lib/Runtime)
  target_link_libraries(scull-runtime-tests PRIVATE
    ScullRuntime GTest::gtest_main)
  add_dependencies(scull-test-tools scull-runtime-tests)
endif()

set(fuzzer_flags -fsanitize=fuzzer ${SCULL_SANITIZER_FLAGS})
# A failure is not cached, since the runtime may be installed afterwards.
if(NOT SCULL_HAS_FUZZER)
  try_compile(SCULL_HAS_FUZZER
    SOURCE_FROM_CONTENT Fuzzer.c "int LLVMFuzzerTestOneInput() { return 0; }"
    LINK_OPTIONS ${fuzzer_flags})
endif()
if(SCULL_HAS_FUZZER)
  # The fuzzer needs instrumented copies of the code that it explores.
  get_target_property(sources ScullRuntime SOURCES)
  list(TRANSFORM sources PREPEND Runtime/)
  list(APPEND sources
    Support/Text.cpp
    TensorIO/Npy.cpp
    TensorIO/Safetensors.cpp
    TensorIO/Tensor.cpp)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/lib/)
  add_library(ScullFuzzed OBJECT EXCLUDE_FROM_ALL ${sources})
  # With two commands for one file, clang-tidy would check it twice.
  set_target_properties(ScullFuzzed PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(ScullFuzzed PUBLIC ${fuzzer_flags} -gline-tables-only)

  add_executable(scull-tensor-file-fuzzer EXCLUDE_FROM_ALL
    TensorIO/TensorFileFuzzer.cpp)
  target_link_options(scull-tensor-file-fuzzer PRIVATE ${fuzzer_flags})
  target_link_libraries(scull-tensor-file-fuzzer PRIVATE
    ScullFuzzed LLVM Threads::Threads)
  add_dependencies(scull-test-tools scull-tensor-file-fuzzer)
endif()

# Only this build instruments the importers, which need most of the compiler.
if(SCULL_HAS_FUZZER AND SCULL_SANITIZE)
  foreach(library ScullImport ScullImportCommon ScullImportONNX ScullImportPIR)
    target_compile_options(${library} PRIVATE
      -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
  endforeach()
endif()
if(SCULL_HAS_FUZZER)
  scull_executable(scull-model-fuzzer EXCLUDE_FROM_ALL Import/ModelFuzzer.cpp)
  target_link_options(scull-model-fuzzer PRIVATE ${fuzzer_flags})
  if(SCULL_SANITIZE)
    add_dependencies(scull-test-tools scull-model-fuzzer)
  endif()
endif()

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
find_program(SCULL_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR})
add_custom_target(check-scull
  COMMAND ${Python3_EXECUTABLE} ${SCULL_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS scull-test-tools
  USES_TERMINAL)
