add_subdirectory(Runtime)

add_library(Scull SHARED Support/Linkage.cpp $<TARGET_OBJECTS:ScullRuntime>)
target_compile_definitions(Scull PRIVATE SCULL_SHARES_LLVM=true)
# The cache of compiled code is keyed by the build's id.
target_link_options(Scull PRIVATE
  LINKER:-Bsymbolic-functions LINKER:--build-id=sha1 LINKER:--exclude-libs,ALL)
set_target_properties(Scull PROPERTIES
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(Scull PRIVATE ${SCULL_LLD_LIBRARIES}
  PUBLIC $<BUILD_INTERFACE:MLIR> $<BUILD_INTERFACE:LLVM>)

add_subdirectory(Compiler)
add_subdirectory(Conversion)
add_subdirectory(Dialect)
add_subdirectory(Explain)
add_subdirectory(Import)
add_subdirectory(Interpreter)
add_subdirectory(PlainLoops)
add_subdirectory(Planner)
add_subdirectory(Simulator)
add_subdirectory(Support)
add_subdirectory(Target)
add_subdirectory(TensorIO)
add_subdirectory(Tracing)
