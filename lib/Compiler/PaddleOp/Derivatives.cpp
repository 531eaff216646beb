//===- Derivatives.cpp - The programs of an operator's gradients ----------===//

#include "Parts.h"

#include "scull/Dialect/Scull/IR/Scull.h"

using namespace mlir;
using namespace mlir::scull;

SmallVector<int64_t> paddle::findFloats(ArrayRef<TensorSpec> specs) {
  return llvm::filter_to_vector(llvm::seq(std::ssize(specs)), [&](int64_t at) {
    return isFloat(specs[at].element);
  });
}

FailureOr<Program> paddle::pullBack(const Program &program,
                                    ArrayRef<int64_t> wrt) {
  OwningOpRef<ModuleOp> module = program.getModule().clone();
  module->getContext()->loadDialect<ScullDialect>();
  SymbolTable symbols(*module);
  auto forward =
      symbols.lookup<func::FuncOp>(program.getTensorFunction().getName());
  SmallVector<Type> arguments(forward.getArgumentTypes());
  for (int64_t result : findFloats(program.getResults()))
    arguments.push_back(forward.getResultTypes()[result]);
  auto results =
      llvm::map_to_vector(wrt, [&](int64_t index) { return arguments[index]; });

  ImplicitLocOpBuilder b(forward.getLoc(), module->getContext());
  auto backward = func::FuncOp::create(b, "gradient",
                                       b.getFunctionType(arguments, results));
  StringAttr name = symbols.insert(backward);
  b.setInsertionPointToEnd(backward.addEntryBlock());
  ValueRange values = backward.getArguments();
  auto product =
      VJPOp::create(b, results, forward.getName(),
                    values.take_front(forward.getNumArguments()),
                    values.drop_front(forward.getNumArguments()), wrt);
  func::ReturnOp::create(b, product.getResults());
  return Program::create(std::move(module), name.getValue());
}

SmallVector<int> paddle::listGradientSets(size_t count) {
  if (count > kMostOptionalGradients)
    return {-1};
  // Each alone and all but each, which for three are all sets.
  int all = (1 << count) - 1;
  SetVector<int> sets;
  for (size_t bit : llvm::seq(count))
    sets.insert(1 << bit);
  for (size_t bit : llvm::seq(count))
    sets.insert(all ^ (1 << bit));
  sets.insert(all);
  sets.remove(0);
  return sets.takeVector();
}
