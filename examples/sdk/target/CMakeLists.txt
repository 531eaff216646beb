cmake_minimum_required(VERSION 3.25)
project(CTarget LANGUAGES CXX)
find_package(Scull REQUIRED)

scull_add_plugin(c-target SOURCES CTarget.cpp WriteC.cpp)

enable_testing()
scull_add_lit_tests(check-c-target test PLUGINS c-target)
