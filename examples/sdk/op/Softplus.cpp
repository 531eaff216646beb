#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "scull/Dialect/Scull/IR/Pullback.h"
#include "scull/Import/Common/Mappings.h"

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
  double beta = getBeta().convertToDouble();
  Expr x = b(getX()) * beta;
  return {(select(x > 0, x, 0) + exp(-abs(x)).apply<Log1pOp>()) / beta};
}

// The decomposition has kinks at 0 that cancel in its value, but not in the
// slopes that they are given.
void demo::SoftplusOp::pullBack(Pullback &d) {
  Expr x = d(getX()) * getBeta().convertToDouble();
  d.add(getX(), d.of(getOut()) * x.apply<SigmoidOp>());
}

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "softplus", "1",
          [](DialectRegistry *registry) {
            registry->insert<demo::DemoDialect>();
            mapONNXOp("com.example", "Softplus", "demo.softplus");
            mapPaddleOp("my_softplus", "demo.softplus");
          }};
}
