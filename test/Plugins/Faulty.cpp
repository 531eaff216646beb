//===- Faulty.cpp - A plugin that does what it should not -----------------===//

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "scull/Compiler/Plugins.h"
#include "scull/Dialect/Scull/IR/Pullback.h"

#include <csignal>

using namespace mlir;
using namespace mlir::scull;

namespace {
/// Its attribute `as` chooses its decomposition.
struct AnyOp : Op<AnyOp, OpTrait::OneOperand, OpTrait::OneResult,
                  DecomposableOpInterface::Trait> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(AnyOp)
  using Op::Op;
  static StringRef getOperationName() { return "faulty.op"; }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }

  SmallVector<Value> decompose(ExprBuilder &b) {
    auto as = (*this)->getAttrOfType<StringAttr>("as");
    Expr x = b(getOperand());
    if (as == "cube")
      return {x * x * x};
    if (as == "mask")
      return {x > 0};
    if (as == "null")
      return {Value()};
    Operation *copy = b.clone(**this);
    if (as == "nested")
      copy->setAttr("as", b.getStringAttr("cube"));
    return {copy->getResult(0)};
  }
};

/// Gives its operand twice. Its attribute `as` spoils its rule.
struct TwiceOp
    : Op<TwiceOp, OpTrait::OneOperand, OpTrait::NResults<2>::Impl,
         DecomposableOpInterface::Trait, DifferentiableOpInterface::Trait> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TwiceOp)
  using Op::Op;
  static StringRef getOperationName() { return "faulty.twice"; }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }

  SmallVector<Value> decompose(ExprBuilder &) {
    return {getOperand(), getOperand()};
  }
  void pullBack(Pullback &d) {
    StringRef as = (*this)->getAttrOfType<StringAttr>("as");
    Expr both = d.of(getResult(0)) + d.of(getResult(1));
    d.add(getOperand(), as == "scalar"    ? both.number(1)
                        : as == "mask"    ? both > 0
                        : as == "invalid" ? (both > 0) * both
                                          : both);
  }
};

struct FaultyDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FaultyDialect)
  explicit FaultyDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<FaultyDialect>()) {
    addOperations<AnyOp, TwiceOp>();
  }
  static StringRef getDialectNamespace() { return "faulty"; }
};

struct FaultyPass : PassWrapper<FaultyPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FaultyPass)
  FaultyPass() = default;
  FaultyPass(const FaultyPass &other) : PassWrapper(other) {}
  StringRef getArgument() const override { return "faulty"; }

  void runOnOperation() override {
    if (fault == "crash")
      std::raise(SIGSEGV);
    if (fault == "fail") {
      emitError(getOperation()->getLoc(), "this pass always fails");
      return signalPassFailure();
    }
    getOperation()->walk([&](arith::MulFOp op) {
      if (fault == "square")
        op->setOperand(0, op.getRhs());
    });
  }

  Option<std::string> fault{*this, "fault"};
};
} // namespace

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "faulty", "1",
          [](DialectRegistry *registry) { registry->insert<FaultyDialect>(); }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "faulty", "1", [] {
            PassRegistration<FaultyPass>();
            const char *target = std::getenv("FAULTY_TARGET");
            if (const char *stage = std::getenv("FAULTY_STAGE"))
              extendStage(
                  stage,
                  [](OpPassManager &passes) {
                    auto pass = std::make_unique<FaultyPass>();
                    pass->fault = "fail";
                    passes.addPass(std::move(pass));
                  },
                  target ? target : "xpu");
          }};
}
