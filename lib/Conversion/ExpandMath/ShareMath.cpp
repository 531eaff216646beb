//===- ShareMath.cpp - One copy of a math function for many uses ----------===//
//
// LLVM's register allocator is quadratic in the length of a block. And the code
// for huge angles takes many times as long to compile as the rest of a sine.
//
//===----------------------------------------------------------------------===//

#include "scull/Conversion/Passes.h"

#include "Functions.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scull/Dialect/Plan/IR/Phase.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLSHAREMATHPASS
#include "scull/Conversion/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using lanes::Lanes;

/// About how many ops `op` expands to, or 0 if it is not worth a call.
static int64_t estimateExpansion(Operation &op) {
  if (!plan::isMathFunction(op) || op.getNumResults() != 1 ||
      isa<math::CeilOp, math::RoundEvenOp, math::RoundOp, math::RsqrtOp,
          math::TruncOp>(op))
    return 0;
  Type type = op.getResult(0).getType();
  if (!isa<Float32Type, Float64Type>(getElementTypeOrSelf(type)) ||
      !LLVM::isCompatibleType(type) ||
      llvm::any_of(op.getOperandTypes(),
                   [&](Type other) { return other != type; }))
    return 0;
  if (auto power = dyn_cast<math::PowFOp>(op);
      power && lanes::getSimpleExponent(power.getRhs()))
    return 0;
  return isa<math::PowFOp>(op)               ? 120
         : isa<math::CosOp, math::SinOp>(op) ? 50
                                             : 30;
}

/// A sine and a cosine of one angle have most of their work in common, which
/// two calls would repeat.
static bool isHalfOfPair(Operation &op) {
  auto users = op.getOperand(0).getUsers();
  return isa<math::SinOp>(op)
             ? llvm::any_of(users, llvm::IsaPred<math::CosOp>)
             : isa<math::CosOp>(op) &&
                   llvm::any_of(users, llvm::IsaPred<math::SinOp>);
}

namespace {
class Sharer {
public:
  explicit Sharer(ModuleOp module) : symbols(module) {}

  /// Replaces `op` by a call.
  void shareWhole(Operation *op);
  /// Expands a sine or a cosine, with a call where an angle is huge.
  void shareHugeAngles(Operation *op);

private:
  using BuildBody = function_ref<Value(ImplicitLocOpBuilder &, ValueRange)>;
  LLVM::LLVMFuncOp getFunction(Location loc, StringRef name,
                               TypeRange arguments, Type result,
                               BuildBody buildBody);
  SmallVector<Lanes, 2> callForHugeAngle(Lanes x);

  SymbolTable symbols;
  DenseMap<std::pair<StringRef, Type>, LLVM::LLVMFuncOp> functions;
  /// Later passes would not merge two reductions, since they hold calls.
  DenseMap<std::pair<Block *, Value>, std::array<Value, 2>> reductions;
};
} // namespace

LLVM::LLVMFuncOp Sharer::getFunction(Location loc, StringRef name,
                                     TypeRange arguments, Type result,
                                     BuildBody buildBody) {
  LLVM::LLVMFuncOp &function = functions[{name, result}];
  if (function)
    return function;
  ImplicitLocOpBuilder b(loc, loc.getContext());
  function = LLVM::LLVMFuncOp::create(
      b, ("shared_" + name).str(),
      LLVM::LLVMFunctionType::get(result, llvm::to_vector(arguments)),
      LLVM::Linkage::Internal);
  symbols.insert(function);
  b.setInsertionPointToStart(function.addEntryBlock(b));
  LLVM::ReturnOp::create(b, buildBody(b, function.getBody().getArguments()));
  return function;
}

void Sharer::shareWhole(Operation *op) {
  Type type = op->getResult(0).getType();
  LLVM::LLVMFuncOp function = getFunction(
      op->getLoc(), op->getName().stripDialect(), op->getOperandTypes(), type,
      [&](OpBuilder &b, ValueRange arguments) -> Value {
        // Not a clone, whose fast-math flags the other uses may lack.
        return b
            .create(op->getLoc(), op->getName().getIdentifier(), arguments,
                    type)
            ->getResult(0);
      });
  ImplicitLocOpBuilder b(op->getLoc(), op);
  op->replaceAllUsesWith(LLVM::CallOp::create(b, function, op->getOperands()));
  op->erase();
}

SmallVector<Lanes, 2> Sharer::callForHugeAngle(Lanes x) {
  ImplicitLocOpBuilder &b = *x.builder;
  Type type = x.value.getType();
  Type pair = LLVM::LLVMStructType::getLiteral(
      b.getContext(), {type, x.withElements(b.getIntegerType(x.getWidth()))});
  LLVM::LLVMFuncOp function = getFunction(
      b.getLoc(), "huge_angle", type, pair,
      [&](ImplicitLocOpBuilder &inner, ValueRange arguments) {
        Value both = LLVM::UndefOp::create(inner, pair);
        int64_t index = 0;
        for (Lanes part : lanes::reduceHugeAngle({&inner, arguments[0]}))
          both = LLVM::InsertValueOp::create(inner, both, part.value,
                                             ArrayRef<int64_t>{index++});
        return both;
      });
  // The caller then saves its registers only on the way to the call.
  function.setPassthroughAttr(b.getStrArrayAttr({"cold"}));
  Value both = LLVM::CallOp::create(b, function, x.value).getResult();
  auto extract = [&](int64_t index) {
    return Lanes{&b, LLVM::ExtractValueOp::create(b, both, ArrayRef(index))};
  };
  return {extract(0), extract(1)};
}

void Sharer::shareHugeAngles(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Lanes x = {&b, op->getOperand(0)};
  auto &[rest, turns] = reductions[{op->getBlock(), x.value}];
  if (!rest) {
    SmallVector<Lanes, 2> parts = lanes::reduceAngle(
        x, [&](Lanes angle) { return callForHugeAngle(angle); });
    rest = parts[0].value;
    turns = parts[1].value;
  }
  Lanes result = lanes::shiftedSine(x, {Lanes{&b, rest}, Lanes{&b, turns}},
                                    isa<math::CosOp>(op) ? 1 : 0);
  op->getResult(0).replaceAllUsesWith(result.value);
  op->erase();
}

namespace {
struct ShareMathPass : scull::impl::ScullShareMathPassBase<ShareMathPass> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<Operation *> whole, angles;
    for (auto function : getOperation().getOps<func::FuncOp>())
      function.walk([&](Block *block) {
        bool isLong =
            llvm::sum_of(llvm::map_range(*block, estimateExpansion)) > limit;
        for (Operation &op : *block) {
          if (estimateExpansion(op) == 0)
            continue;
          if (isLong && !isHalfOfPair(op))
            whole.push_back(&op);
          else if (isa<math::CosOp, math::SinOp>(op))
            angles.push_back(&op);
        }
      });
    Sharer sharer(getOperation());
    for (Operation *op : whole)
      sharer.shareWhole(op);
    for (Operation *op : angles)
      sharer.shareHugeAngles(op);
  }
};
} // namespace
