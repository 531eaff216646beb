# Makes the build fail when a folder includes a header of a library that it does
# not link. The linker cannot tell, since all libraries end up in one file.

set(script ${CMAKE_CURRENT_LIST_DIR}/CheckLayers.cmake)
set(stamp ${PROJECT_BINARY_DIR}/layers.stamp)
add_custom_command(OUTPUT ${stamp}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DSTAMP=${stamp}
          "-DLAYERS=$<TARGET_PROPERTY:scull-layers,LAYERS>" -P ${script}
  DEPENDS ${script}
  DEPFILE ${stamp}.d
  COMMENT "Checking the layers"
  VERBATIM)
add_custom_target(scull-layers DEPENDS ${stamp})

# Gives `target` the current folder, and lets it use the libraries that follow.
# lib/X comes with include/scull/X, and with subfolders that no target has.
function(scull_layer target)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(JOIN "," layer ${folder} ${target} ${ARGN})
  set_property(TARGET scull-layers APPEND PROPERTY LAYERS ${layer})
  # As dependencies, so that CMake refuses a cycle or an unknown name.
  add_dependencies(${target} scull-layers ${ARGN})
endfunction()
