# Stands in for the project when the wheel is packed from SCULL_BUILD_DIR, where
# scull-wheel-module is already built.
cmake_minimum_required(VERSION 3.25)
project(ScullWheel LANGUAGES NONE)

add_custom_target(scull-wheel-module)
install(SCRIPT ${SCULL_BUILD_DIR}/python/cmake_install.cmake COMPONENT wheel)
