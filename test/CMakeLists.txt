find_package(Python3 COMPONENTS Interpreter)

add_custom_target(scull-test-tools DEPENDS scull-opt scull-run)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
find_program(SCULL_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR})
add_custom_target(check-scull
  COMMAND ${Python3_EXECUTABLE} ${SCULL_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS scull-test-tools
  USES_TERMINAL)
