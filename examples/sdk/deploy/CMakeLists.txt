cmake_minimum_required(VERSION 3.25)
project(Deploy LANGUAGES C)
find_package(Scull REQUIRED)

scull_add_program(step step.mlir GRAD 0)
add_executable(train train.c)
target_link_libraries(train PRIVATE step)

enable_testing()
add_test(NAME train COMMAND train)
