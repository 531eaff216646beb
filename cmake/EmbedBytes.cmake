# Writes OUTPUT, with a {"stem", {"bytes", size}} for each of the FILES.

set(entries "")
foreach(path IN LISTS FILES)
  file(READ ${path} bytes HEX)
  file(SIZE ${path} size)
  string(REGEX REPLACE ".." "\\\\x\\0" bytes ${bytes})
  cmake_path(GET path STEM stem)
  string(APPEND entries "{\"${stem}\", {\"${bytes}\", ${size}}},\n")
endforeach()
file(WRITE ${OUTPUT} "${entries}")
