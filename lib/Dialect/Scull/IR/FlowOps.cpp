//===- FlowOps.cpp - Loops over the rows of tensors -----------------------===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;

LogicalResult LoopOp::verify() { return success(); }
