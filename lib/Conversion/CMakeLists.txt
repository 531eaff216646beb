# The conversions share include/scull/Conversion, which declares their passes.
scull_library(ScullConversion)

add_subdirectory(ExpandMath)
add_subdirectory(LegalizeLinalg)
add_subdirectory(ScullToLinalg)
