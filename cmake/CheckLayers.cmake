# Checks the includes of the files under ROOT against LAYERS, a list of
# "folder,target,linked library,...". Writes STAMP and its dependencies.

cmake_minimum_required(VERSION 3.25)

foreach(layer IN LISTS LAYERS)
  string(REPLACE "," ";" layer ${layer})
  list(POP_FRONT layer folder)
  list(GET layer 0 target_of_${folder})
  set(usable_from_${folder} ${layer})
endforeach()

# Sets `result` to the nearest folder above `path` that has a target, if any. A header
# that is named like a folder of the library beside it belongs to that folder.
function(find_layer path result)
  string(REGEX REPLACE "^(include/.*)\\.h$" "\\1" path ${path})
  string(REGEX REPLACE "^include/scull/" "lib/" path ${path})
  while(NOT path STREQUAL "" AND NOT DEFINED target_of_${path})
    cmake_path(GET path PARENT_PATH path)
  endwhile()
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

# Sets `result` to the path from ROOT of what `file` includes as `name`, or to
# nothing if that belongs to another project.
function(find_header file name result)
  cmake_path(GET file PARENT_PATH beside)
  set(${result} "" PARENT_SCOPE)
  foreach(folder IN ITEMS ${beside} include tools)
    cmake_path(ABSOLUTE_PATH name BASE_DIRECTORY ${ROOT}/${folder} NORMALIZE OUTPUT_VARIABLE path)
    # Generated headers lie in the build folder, at the same path.
    if(EXISTS ${path} OR (folder STREQUAL "include" AND name MATCHES "^scull/.*/"))
      file(RELATIVE_PATH path ${ROOT} ${path})
      set(${result} ${path} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

set(directive "^[ \t]*#?[ \t]*include[ \t]*[\"<]([^\">]+)[\">]")
set(faults "")
# The folders too, so that a new file is checked.
set(inputs "")
set(tops include/scull lib tools)
# The Python package is optional.
if(DEFINED target_of_python)
  list(APPEND tops python/native)
endif()
foreach(top IN LISTS tops)
  file(GLOB_RECURSE paths LIST_DIRECTORIES true RELATIVE ${ROOT} ${ROOT}/${top}/*)
  if(paths)
    list(APPEND inputs ${top} ${paths})
  endif()
endforeach()

foreach(file IN LISTS inputs)
  if(NOT file MATCHES "\\.(cpp|h|inc|td)$")
    continue()
  endif()
  find_layer(${file} user)
  if(NOT user)
    string(APPEND faults " ${file} lies in no folder that declares a library\n")
    continue()
  endif()
  file(STRINGS ${ROOT}/${file} lines REGEX ${directive})
  foreach(line IN LISTS lines)
    if(NOT line MATCHES ${directive})
      continue()
    endif()
    find_header(${file} ${CMAKE_MATCH_1} header)
    if(header)
      find_layer(${header} owner)
      if(owner AND NOT target_of_${owner} IN_LIST usable_from_${user})
        string(APPEND faults " ${file} includes ${header}, but "
          "${user}/CMakeLists.txt does not link ${target_of_${owner}}\n")
      elseif(owner MATCHES "^lib/Target/" AND NOT owner STREQUAL "lib/Target/Common"
             AND NOT user MATCHES "^lib/(Simulator|Target)(/|$)")
        # The simulator is the XPU's own, and reads its description.
        string(APPEND faults " ${file} includes ${header}, but a target's library "
          "may be linked only in lib/Target: use the registry\n")
      endif()
    endif()
  endforeach()
endforeach()
if(faults)
  message(FATAL_ERROR
    "A folder may include only the libraries in its LINK_LIBS:\n${faults}")
endif()

list(TRANSFORM inputs PREPEND ${ROOT}/)
list(PREPEND inputs ${STAMP}:)
list(TRANSFORM inputs REPLACE " " "\\\\ ")
list(JOIN inputs " " rule)
file(WRITE ${STAMP}.d "${rule}\n")
file(TOUCH ${STAMP})
