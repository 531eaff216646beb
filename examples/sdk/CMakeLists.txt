# Each folder is also a project of its own, which needs only an installed Scull.
cmake_minimum_required(VERSION 3.25)
project(ScullExamples LANGUAGES C CXX)
enable_testing()

add_subdirectory(deploy)
add_subdirectory(embed)
add_subdirectory(op)
add_subdirectory(pass)
add_subdirectory(target)
