//===- Flops.cpp - The arithmetic that a program asks for -----------------===//

#include "scull/Explain/Flops.h"

#include "Steps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Pass/PassManager.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Dialect/Scull/Transforms/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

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

static double countProducts(linalg::LinalgOp op) {
  double count =
      op.getNumReductionLoops() > 0 && op.getNumDpsInputs() == 2 &&
      llvm::any_of(*op.getBlock(), llvm::IsaPred<arith::MulFOp, arith::MulIOp>);
  for (int64_t size : op.getStaticLoopRanges())
    count *= static_cast<double>(std::max<int64_t>(size, 0));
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
  function.walk([&](Operation *op) {
    products +=
        countSteps(op) *
        TypeSwitch<Operation *, double>(op)
            .Case([](ContractOp op) { return countProducts(op); })
            .Case([](ConvOp op) { return countProducts(op, op.getFilter()); })
            .Case<ConvInputGradOp, ConvFilterGradOp>([](auto op) {
              return countProducts(op.getDout(), op.getFilter());
            })
            .Case([](linalg::LinalgOp op) { return countProducts(op); })
            .Default(0.0);
  });
  return 2 * products;
}
