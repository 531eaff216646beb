// Every op of the scull dialect. The C++ of each family is the file of the same
// name in lib/Dialect/Scull/IR.

#ifndef SCULL_OPS_TD
#define SCULL_OPS_TD

include "scull/Dialect/Scull/IR/ActivationOps.td"
include "scull/Dialect/Scull/IR/ConvolutionOps.td"
include "scull/Dialect/Scull/IR/DerivativeOps.td"
include "scull/Dialect/Scull/IR/DivisionOps.td"
include "scull/Dialect/Scull/IR/ElementwiseOps.td"
include "scull/Dialect/Scull/IR/FlowOps.td"
include "scull/Dialect/Scull/IR/IndexingOps.td"
include "scull/Dialect/Scull/IR/LossOps.td"
include "scull/Dialect/Scull/IR/MathOps.td"
include "scull/Dialect/Scull/IR/NormLayerOps.td"
include "scull/Dialect/Scull/IR/NormOps.td"
include "scull/Dialect/Scull/IR/OrderOps.td"
include "scull/Dialect/Scull/IR/PoolOps.td"
include "scull/Dialect/Scull/IR/ProductOps.td"
include "scull/Dialect/Scull/IR/QuantizeOps.td"
include "scull/Dialect/Scull/IR/RandomOps.td"
include "scull/Dialect/Scull/IR/RecurrentOps.td"
include "scull/Dialect/Scull/IR/ReductionOps.td"
include "scull/Dialect/Scull/IR/RenormOps.td"
include "scull/Dialect/Scull/IR/ResizeOps.td"
include "scull/Dialect/Scull/IR/ShapeOps.td"
include "scull/Dialect/Scull/IR/SoftmaxOps.td"
include "scull/Dialect/Scull/IR/StandardizeOps.td"
include "scull/Dialect/Scull/IR/WindowOps.td"

#endif // SCULL_OPS_TD
