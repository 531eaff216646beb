//===- Probe.cpp - A plugin whose ops are called by their names -----------===//

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "scull/Dialect/Scull/IR/Expr.h"
#include "scull/Import/Common/Mappings.h"

#include "ProbeDialect.h.inc"
#define GET_OP_CLASSES
#include "ProbeOps.h.inc"

#include "ProbeDialect.cpp.inc"
#define GET_OP_CLASSES
#include "ProbeOps.cpp.inc"

using namespace mlir;
using namespace mlir::scull;

void probe::ProbeDialect::initialize() {
  addOperations<CubeOp, PairOp, PositiveOp>();
}

SmallVector<Value> probe::CubeOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  return {x * x * x};
}

LogicalResult probe::PairOp::inferReturnTypes(MLIRContext *context,
                                              std::optional<Location>,
                                              Adaptor adaptor,
                                              SmallVectorImpl<Type> &types) {
  auto type = cast<RankedTensorType>(adaptor.getX().getType());
  types.assign(2, type);
  auto factor = static_cast<int64_t>(adaptor.getFactor());
  if (factor == -1)
    types.back() = IndexType::get(context);
  if (factor == -2)
    types.back() = type.clone(ShapedType::kDynamic);
  if (factor == -3)
    types.back() = type.clone(IntegerType::get(context, 3));
  return success(factor != -4);
}

SmallVector<Value> probe::PairOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  Expr sum = getY() ? x + b(getY()) : x;
  return {getZ() ? sum - b(getZ()) : sum, x * static_cast<double>(getFactor())};
}

SmallVector<Value> probe::PositiveOp::decompose(ExprBuilder &b) {
  return {b(getX()) > 0};
}

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "probe", "1", [](DialectRegistry *registry) {
            registry->insert<probe::ProbeDialect>();
            mapONNXOp("local", "Cube", "probe.cube");
            mapONNXOp("local", "Pair", "probe.pair");
            mapONNXOp("local", "Positive", "probe.positive");
            mapONNXOp("local", "Misspelt", "probe.cub");
            mapPaddleOp("cube", "probe.cube");
            mapPaddleOp("pair", "probe.pair");
            mapPaddleOp("positive", "probe.positive");
          }};
}
