# What `cmake --install` gives: the tools, the library and its CMake package.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(tools scull-compile scull-lsp-server scull-opt scull-run scull-translate
  scull-xpu-sim)
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(Scull ${tools} PROPERTIES
  INSTALL_RPATH "$ORIGIN/${to_libraries};${LLVM_LIBRARY_DIR}")

# By their paths, so that a project needs no package but Scull's.
foreach(library MLIR LLVM)
  get_target_property(path ${library} LOCATION)
  target_link_libraries(Scull INTERFACE $<INSTALL_INTERFACE:${path}>)
endforeach()
set(upstream_headers ${MLIR_INCLUDE_DIRS} ${SCULL_DLPACK_INCLUDE_DIR})
target_include_directories(Scull INTERFACE "$<INSTALL_INTERFACE:${upstream_headers}>")
target_compile_features(Scull INTERFACE cxx_std_20)

install(TARGETS Scull ${tools} EXPORT ScullTargets
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/scull ${PROJECT_BINARY_DIR}/include/scull TYPE INCLUDE
  FILES_MATCHING PATTERN *.h PATTERN *.h.inc PATTERN *.td PATTERN CMakeFiles EXCLUDE)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Scull)
install(EXPORT ScullTargets NAMESPACE Scull:: DESTINATION ${package})
configure_package_config_file(cmake/package/ScullConfig.cmake.in ScullConfig.cmake
  INSTALL_DESTINATION ${package} PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(ScullConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES
  ${PROJECT_BINARY_DIR}/ScullConfig.cmake
  ${PROJECT_BINARY_DIR}/ScullConfigVersion.cmake
  cmake/package/ScullFunctions.cmake
  cmake/package/lit.site.cfg.py.in
  DESTINATION ${package})
