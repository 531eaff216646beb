add_subdirectory(CPU)
add_subdirectory(Device)
add_subdirectory(GPU)
add_subdirectory(XPU)
