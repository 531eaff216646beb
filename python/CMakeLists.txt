# The package is importable from the build tree, as python/scull there.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(scull-python NOMINSIZE NB_SUPPRESS_WARNINGS
  native/Arrays.cpp
  native/Bodies.cpp
  native/CompiledLibrary.cpp
  native/Compiling.cpp
  native/Dispatcher.cpp
  native/Export.cpp
  native/Gil.cpp
  native/GpuCall.cpp
  native/Guards.cpp
  native/Host.cpp
  native/Model.cpp
  native/Module.cpp
  native/Paddle.cpp
  native/Plugins.cpp
  native/Signature.cpp
  native/TorchAllocator.cpp)
scull_layer(scull-python
  ScullAOT
  ScullCache
  ScullCompiler
  ScullEntryPoints
  ScullExplain
  ScullImport
  ScullImportCommon
  ScullImportPIR
  ScullJIT
  ScullPlanAnalysis
  ScullRuntime
  ScullSupport
  ScullTensorIO
  ScullTools
  ScullTracing)
# nanobind's flags differ from the libraries', so their header cannot be shared.
target_precompile_headers(scull-python PRIVATE <nanobind/nanobind.h> ${SCULL_OP_HEADERS})
set(packaged_tools scull-compile-lib scull-lsp-server-lib scull-opt-lib scull-run-lib
  scull-translate-lib)
target_link_libraries(scull-python PRIVATE ${packaged_tools} Python::NumPy)
# The cache of compiled code is keyed by it.
target_link_options(scull-python PRIVATE LINKER:--build-id=sha1)
set_target_properties(scull-python PROPERTIES
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/scull)

include(${PROJECT_SOURCE_DIR}/cmake/wheel/Module.cmake)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} scull/*)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/scull)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    ${CMAKE_CURRENT_BINARY_DIR}/${source} SYMBOLIC)
endforeach()

# So that torch.compile finds the back end by its name, as in an installed copy.
set(metadata scull_compiler-${PROJECT_VERSION}.dist-info)
file(CONFIGURE OUTPUT ${metadata}/METADATA CONTENT
  "Metadata-Version: 2.1\nName: scull-compiler\nVersion: ${PROJECT_VERSION}\n")
file(CONFIGURE OUTPUT ${metadata}/entry_points.txt CONTENT
  "[torch_dynamo_backends]\nscull = scull.torch:backend\n")

# The SDK's package shares libScull.so and MLIR with plugins. It goes where a
# virtual environment at the prefix looks for it.
include(GNUInstallDirs)
set(packages lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages)
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_PREFIX}/${packages}/scull
  ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(scull-python PROPERTIES
  INSTALL_RPATH "$ORIGIN/${to_libraries};${LLVM_LIBRARY_DIR}")
install(TARGETS scull-python LIBRARY DESTINATION ${packages}/scull)
install(DIRECTORY scull ${CMAKE_CURRENT_BINARY_DIR}/${metadata} DESTINATION ${packages}
  PATTERN __pycache__ EXCLUDE)
set(SCULL_PYTHON_PACKAGES ${packages} PARENT_SCOPE)
set(SCULL_PYTHON_EXECUTABLE ${Python_EXECUTABLE} PARENT_SCOPE)
