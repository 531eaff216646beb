add_library(ScullRuntime STATIC
  Call.cpp
  Memory.cpp
  Status.cpp
  System.cpp
  Tensor.cpp
  Threads.cpp)
target_link_libraries(ScullRuntime PUBLIC Threads::Threads)
