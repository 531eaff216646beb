// Every op of the scull dialect.

#ifndef SCULL_OPS_TD
#define SCULL_OPS_TD

include "scull/Dialect/Scull/IR/DerivativeOps.td"
include "scull/Dialect/Scull/IR/ElementwiseOps.td"
include "scull/Dialect/Scull/IR/FrameworkOps.td"
include "scull/Dialect/Scull/IR/NormOps.td"
include "scull/Dialect/Scull/IR/ReductionOps.td"
include "scull/Dialect/Scull/IR/ShapeOps.td"
include "scull/Dialect/Scull/IR/WindowOps.td"

#endif // SCULL_OPS_TD
