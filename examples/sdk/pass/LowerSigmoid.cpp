#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "scull/Compiler/Plugins.h"
#include "scull/Dialect/Scull/IR/Scull.h"

using namespace mlir;

static Value buildSigmoid(ImplicitLocOpBuilder &b, Value x, bool useTanh) {
  auto number = [&](double value) -> Value {
    return arith::ConstantOp::create(b, b.getFloatAttr(x.getType(), value));
  };
  if (useTanh) {
    Value half = number(0.5);
    Value tanh = math::TanhOp::create(b, arith::MulFOp::create(b, x, half));
    return arith::AddFOp::create(b, arith::MulFOp::create(b, tanh, half), half);
  }
  // exp(min(x, 0)) / (1 + exp(-|x|)), in which nothing overflows.
  Value top =
      math::ExpOp::create(b, arith::MinimumFOp::create(b, x, number(0)));
  Value size = math::AbsFOp::create(b, x);
  Value exp = math::ExpOp::create(b, arith::NegFOp::create(b, size));
  return arith::DivFOp::create(b, top,
                               arith::AddFOp::create(b, exp, number(1)));
}

static void lower(scull::SigmoidOp op, bool useTanh) {
  Type element = op.getType().getElementType();
  // Scull keeps values of the 16-bit types in f32, and linalg would round them.
  if (element != scull::getComputeType(element) ||
      op.getX().getType() != op.getType())
    return;
  ImplicitLocOpBuilder b(scull::getNamedLocation(op), op);
  Value empty = tensor::EmptyOp::create(
      b, tensor::getMixedSizes(b, b.getLoc(), op.getX()), element);
  auto map = linalg::MapOp::create(
      b, op.getX(), empty,
      [&](OpBuilder &builder, Location loc, ValueRange elements) {
        ImplicitLocOpBuilder body(loc, builder);
        linalg::YieldOp::create(body, buildSigmoid(body, elements[0], useTanh));
      });
  op->replaceAllUsesWith(map);
  op.erase();
}

namespace {
struct LowerSigmoid : PassWrapper<LowerSigmoid, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerSigmoid)

  LowerSigmoid() = default;
  LowerSigmoid(const LowerSigmoid &other) : PassWrapper(other) {}

  StringRef getArgument() const override { return "lower-sigmoid"; }
  StringRef getDescription() const override {
    return "Lower scull.sigmoid to linalg";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<linalg::LinalgDialect, math::MathDialect,
                    tensor::TensorDialect>();
  }
  void runOnOperation() override {
    getOperation()->walk([&](scull::SigmoidOp op) { lower(op, useTanh); });
  }

  Option<bool> useTanh{*this, "use-tanh",
                       llvm::cl::desc("Use tanh(x / 2) / 2 + 1 / 2")};
};
} // namespace

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "lower-sigmoid", "1", [] {
            PassRegistration<LowerSigmoid>();
            scull::extendStage("primitives", [](OpPassManager &passes) {
              passes.addPass(std::make_unique<LowerSigmoid>());
            });
          }};
}
