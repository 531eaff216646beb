# Links the wheel's module from the objects of libScull.so, of the packaged
# tools and of scull-python, with the archives of LLVM and MLIR.

get_target_property(objects Scull SOURCES)
list(FILTER objects INCLUDE REGEX TARGET_OBJECTS)
foreach(target IN LISTS packaged_tools ITEMS ScullTools scull-python)
  list(APPEND objects $<TARGET_OBJECTS:${target}>)
endforeach()
nanobind_add_module(scull-wheel-module NOMINSIZE NB_SUPPRESS_WARNINGS
  ${objects} ${PROJECT_SOURCE_DIR}/lib/Support/Linkage.cpp)
target_compile_definitions(scull-wheel-module PRIVATE SCULL_SHARES_LLVM=false)
set_target_properties(scull-wheel-module PROPERTIES
  EXCLUDE_FROM_ALL ON
  EXPORT_COMPILE_COMMANDS OFF
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/wheel)

# The archives' own CMake targets would bring the shared libraries back.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
list(FILTER archives EXCLUDE REGEX "/libMLIR[^/]*(CAPI|Test)[^/]*$")
list(JOIN archives "," archives)
target_link_libraries(scull-wheel-module PRIVATE
  ${SCULL_LLD_LIBRARIES} "$<LINK_GROUP:RESCAN,${archives}>")

# JAX and Triton bring their own LLVM, which must not meet ours.
file(CONFIGURE OUTPUT exports.map CONTENT
  "{ global: PyInit__native; scullServeCompile; local: *; };\n")
target_link_options(scull-wheel-module PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map
  # The cache of compiled code is keyed by it.
  LINKER:--build-id=sha1)

# A module links with undefined symbols, so only loading it shows that an
# archive is missing.
add_custom_command(TARGET scull-wheel-module POST_BUILD VERBATIM
  COMMAND ${Python_EXECUTABLE} -c "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
    $<TARGET_FILE:scull-wheel-module>)

install(TARGETS scull-wheel-module LIBRARY DESTINATION scull COMPONENT wheel EXCLUDE_FROM_ALL)
