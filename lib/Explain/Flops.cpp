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
  return 2 * products;
}
