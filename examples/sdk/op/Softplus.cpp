#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "scull/Dialect/Scull/IR/Pullback.h"

#include "Dialect.h.inc"
#define GET_OP_CLASSES
#include "Ops.h.inc"

#include "Dialect.cpp.inc"
#define GET_OP_CLASSES
#include "Ops.cpp.inc"

using namespace mlir;
using namespace mlir::scull;

void demo::DemoDialect::initialize() { addOperations<SoftplusOp>(); }

SmallVector<Value> demo::SoftplusOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  return {select(x > 0, x, 0) + exp(-abs(x)).apply<Log1pOp>()};
}

// The decomposition has kinks at 0 that cancel in its value, but not in the
// slopes that they are given.
void demo::SoftplusOp::pullBack(Pullback &d) {
  d.add(getX(), d.of(getOut()) * d(getX()).apply<SigmoidOp>());
}

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {
      MLIR_PLUGIN_API_VERSION, "softplus", "1",
      [](DialectRegistry *registry) { registry->insert<demo::DemoDialect>(); }};
}
