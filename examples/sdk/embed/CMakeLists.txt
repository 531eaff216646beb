cmake_minimum_required(VERSION 3.25)
project(Embed LANGUAGES CXX)
find_package(Scull REQUIRED)

add_executable(embed embed.cpp)
target_link_libraries(embed PRIVATE Scull::Scull)

enable_testing()
add_test(NAME embed COMMAND embed)
set_tests_properties(embed PROPERTIES PASS_REGULAR_EXPRESSION "norm 6, slope -1")
