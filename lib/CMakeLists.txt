add_subdirectory(Runtime)

if(SCULL_STATIC_LLVM)
  add_library(Scull STATIC $<TARGET_OBJECTS:ScullRuntime>)
else()
  add_library(Scull SHARED $<TARGET_OBJECTS:ScullRuntime>)
  # The cache of compiled code is keyed by the build's id.
  target_link_options(Scull PRIVATE
    LINKER:-Bsymbolic-functions LINKER:--build-id=sha1 LINKER:--exclude-libs,ALL)
endif()
set_target_properties(Scull PROPERTIES
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(Scull PRIVATE ${SCULL_LLD_LIBRARIES}
  PUBLIC $<BUILD_INTERFACE:ScullUpstream>)

add_subdirectory(Compiler)
add_subdirectory(Conversion)
add_subdirectory(Dialect)
add_subdirectory(Explain)
add_subdirectory(Interpreter)
add_subdirectory(Planner)
add_subdirectory(Simulator)
add_subdirectory(Support)
add_subdirectory(Target)
add_subdirectory(TensorIO)
add_subdirectory(Tracing)
