# Helpers that declare Scull's generated code and libraries.

add_custom_target(scull-generated)

# Compiling MLIR's headers once makes each source file several times cheaper.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(ScullPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_precompile_headers(ScullPrecompiled PRIVATE
  ${CMAKE_CURRENT_LIST_DIR}/Precompiled.h)

# The classes of Scull's ops take as long to parse as the rest of a file does.
# They are apart, so that an edit to an op rebuilds only the folders that use ops.
set(SCULL_OP_HEADERS ${CMAKE_CURRENT_LIST_DIR}/Precompiled.h
  ${PROJECT_SOURCE_DIR}/include/scull/Dialect/Scull/IR/Scull.h)
add_library(ScullPrecompiledOps OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_precompile_headers(ScullPrecompiledOps PRIVATE ${SCULL_OP_HEADERS})
add_dependencies(ScullPrecompiledOps scull-generated)

# Runs mlir-tblgen on `source` once for each "output:flag,flag" argument.
function(scull_tablegen source)
  set(LLVM_TARGET_DEFINITIONS ${source})
  foreach(job IN LISTS ARGN)
    string(REGEX REPLACE "[:,]" ";" arguments ${job})
    mlir_tablegen(${arguments})
  endforeach()
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/include/scull ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  string(MAKE_C_IDENTIFIER ${path} name)
  add_public_tablegen_target(scull-generate-${name})
  add_dependencies(scull-generated scull-generate-${name})
endfunction()

# Generates the dialect `name` and its ops from `stem`Ops.td.
function(scull_dialect stem name)
  scull_tablegen(${stem}Ops.td
    ${stem}Ops.h.inc:-gen-op-decls
    ${stem}Ops.cpp.inc:-gen-op-defs
    ${stem}Dialect.h.inc:-gen-dialect-decls,-dialect=${name}
    ${stem}Dialect.cpp.inc:-gen-dialect-defs,-dialect=${name}
    ${ARGN})
endfunction()

# Generates the passes of Passes.td as the group `name`.
function(scull_passes name)
  scull_tablegen(Passes.td Passes.h.inc:-gen-pass-decls,-name=${name})
endfunction()

# A folder sets SCULL_PRECOMPILE_OPS if most of its files include Scull.h.
function(scull_use_mlir target)
  if(SCULL_PRECOMPILE_OPS)
    target_precompile_headers(${target} REUSE_FROM ScullPrecompiledOps)
  else()
    target_precompile_headers(${target} REUSE_FROM ScullPrecompiled)
  endif()
  add_dependencies(${target} scull-generated)
endfunction()

# scull_library(name sources... LINK_LIBS libraries...)
# Declares a part of the one library, which a plugin shares with its host. Its
# files may include the headers of the LINK_LIBS, and of no other part.
function(scull_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK_LIBS)
  if(arg_UNPARSED_ARGUMENTS)
    add_library(${target} OBJECT ${arg_UNPARSED_ARGUMENTS})
    scull_use_mlir(${target})
    target_sources(Scull PRIVATE $<TARGET_OBJECTS:${target}>)
  else()
    add_library(${target} INTERFACE)
  endif()
  scull_layer(${target} ${arg_LINK_LIBS})
endfunction()

# Makes scull/`name`.inc, with a {"path", "text"} for each of the files, whose
# paths are relative to `folder`.
function(scull_embed name folder)
  set(entries "")
  cmake_path(ABSOLUTE_PATH folder)
  foreach(path IN LISTS ARGN)
    set(file ${folder}/${path})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    string(APPEND entries "{\"${path}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/include/scull/${name}.inc
    CONTENT "@entries@" @ONLY)
endfunction()
