//===- Flops.cpp - The arithmetic that a program asks for -----------------===//

#include "scull/Explain/Flops.h"

#include "mlir/Pass/PassManager.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Dialect/Scull/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::scull;

static double countElements(Value tensor) {
  RankedTensorType type = getTensorType(tensor);
  return type.hasStaticShape() ? static_cast<double>(type.getNumElements()) : 0;
}

static double countProducts(ContractOp op) {
  double count = countElements(op);
  RankedTensorType lhs = op.getLhs().getType();
  for (int64_t dim : wrapAxes(op.getLhsSummed(), lhs.getRank()))
    count *= static_cast<double>(std::max<int64_t>(lhs.getDimSize(dim), 0));
  return count;
}

/// Each element of the convolution's `result` meets one row of the filter.
static double countProducts(Value result, Value filter) {
  int64_t rows = getTensorType(filter).getDimSize(0);
  return countElements(result) * countElements(filter) /
         static_cast<double>(std::max<int64_t>(rows, 1));
}

double scull::countFlops(const Program &program) {
  Program copy = program.clone();
  func::FuncOp function = copy.getTensorFunction();
  if (!function)
    return 0;
  auto passes = PassManager::on<func::FuncOp>(function.getContext());
  passes.addPass(createScullDecomposePass());
  passes.addPass(createScullSimplifyPass());
  if (failed(passes.run(function)))
    return 0;
  double products = 0;
  for (auto op : function.getOps<ContractOp>())
    products += countProducts(op);
  for (auto op : function.getOps<ConvOp>())
    products += countProducts(op, op.getFilter());
  for (auto op : function.getOps<ConvInputGradOp>())
    products += countProducts(op.getDout(), op.getFilter());
  for (auto op : function.getOps<ConvFilterGradOp>())
    products += countProducts(op.getDout(), op.getFilter());
  return 2 * products;
}
