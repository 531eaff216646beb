cmake_minimum_required(VERSION 3.25)
project(LowerSigmoid LANGUAGES CXX)
find_package(Scull REQUIRED)

scull_add_plugin(lower-sigmoid SOURCES LowerSigmoid.cpp)

enable_testing()
scull_add_lit_tests(check-lower-sigmoid test PLUGINS lower-sigmoid)
