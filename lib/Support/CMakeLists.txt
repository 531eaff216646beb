scull_library(ScullSupport
  BuildId.cpp
  ChildProcess.cpp
  Diagnostics.cpp
  FileKind.cpp
  Headroom.cpp
  Location.cpp
  Machine.cpp
  ModuleParts.cpp
  OutputFile.cpp
  Parallel.cpp
  Progress.cpp
  Size.cpp
  Text.cpp
  Tool.cpp

  LINK_LIBS
  ScullRuntime)
