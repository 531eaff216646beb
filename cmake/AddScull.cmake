# Helpers that declare Scull's generated code, libraries and tools.

add_custom_target(scull-generated)

# Compiling MLIR's headers once makes each source file several times cheaper.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(ScullPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_precompile_headers(ScullPrecompiled PRIVATE
  ${CMAKE_CURRENT_LIST_DIR}/Precompiled.h)

# Runs mlir-tblgen on `source` once for each "output:flag,flag" argument.
function(scull_tablegen source)
  set(LLVM_TARGET_DEFINITIONS ${source})
  foreach(job IN LISTS ARGN)
    string(REGEX REPLACE "[:,]" ";" arguments ${job})
    list(GET arguments 0 output)
    cmake_path(GET output PARENT_PATH folder)
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
    mlir_tablegen(${arguments})
  endforeach()
  string(MAKE_C_IDENTIFIER ${source} name)
  add_public_tablegen_target(scull-generate-${name})
  add_dependencies(scull-generated scull-generate-${name})
endfunction()

# Generates the dialect `name` and its ops from Dialect/`stem`/IR/`stem`Ops.td.
function(scull_dialect stem name)
  set(base Dialect/${stem}/IR/${stem})
  scull_tablegen(${base}Ops.td
    ${base}Ops.h.inc:-gen-op-decls
    ${base}Ops.cpp.inc:-gen-op-defs
    ${base}Dialect.h.inc:-gen-dialect-decls,-dialect=${name}
    ${base}Dialect.cpp.inc:-gen-dialect-defs,-dialect=${name}
    ${ARGN})
endfunction()

# Generates the passes of `folder`/Passes.td as the group `name`.
function(scull_passes folder name)
  scull_tablegen(${folder}/Passes.td
    ${folder}/Passes.h.inc:-gen-pass-decls,-name=${name})
endfunction()

function(scull_use_mlir target)
  target_precompile_headers(${target} REUSE_FROM ScullPrecompiled)
  add_dependencies(${target} scull-generated)
endfunction()

# Declares a part of the one library, which a plugin shares with its host.
function(scull_library target)
  add_library(${target} OBJECT ${ARGN})
  scull_use_mlir(${target})
  target_sources(Scull PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

function(scull_tool target)
  add_executable(${target} ${ARGN})
  # Position-independent like the libraries, or the header cannot be shared.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC)
  target_link_libraries(${target} PRIVATE Scull)
  scull_use_mlir(${target})
endfunction()

# Makes scull/`name`.inc, with a {"path", "text"} for each of the files, whose
# paths are relative to `folder`.
function(scull_embed name folder)
  set(entries "")
  foreach(path IN LISTS ARGN)
    set(file ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/${path})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    string(APPEND entries "{\"${path}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/include/scull/${name}.inc
    CONTENT "@entries@" @ONLY)
endfunction()
