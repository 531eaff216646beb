cmake_minimum_required(VERSION 3.25)
project(Softplus LANGUAGES CXX)
find_package(Scull REQUIRED)

scull_add_plugin(softplus SOURCES Softplus.cpp OPS Softplus.td DIALECT demo)

enable_testing()
scull_add_lit_tests(check-softplus test PLUGINS softplus)
