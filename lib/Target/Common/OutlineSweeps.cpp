//===- OutlineSweeps.cpp - Replace equal sweeps by calls ------------------===//

#include "scull/Target/Common/Passes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Transforms/RegionUtils.h"
#include "scull/Dialect/Plan/IR/Weights.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/HostOps.h"
#include "scull/Target/Common/Outliner.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLOUTLINESWEEPSPASS
#include "scull/Target/Common/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using plan::SweepOp;

/// Whether `view` is all of a dense buffer, in order, with static sizes.
static bool isPlainReshape(memref::ReinterpretCastOp view) {
  MemRefType type = view.getType();
  auto base = dyn_cast<MemRefType>(view.getSource().getType());
  return base && base.getLayout().isIdentity() && base.hasStaticShape() &&
         type.hasStaticShape() &&
         type.getNumElements() == base.getNumElements() &&
         type.getStridesAndOffset() ==
             MemRefType::get(type.getShape(), type.getElementType())
                 .getStridesAndOffset();
}

/// Whether a target learns something of `value` from the op that defines it.
static bool isInformative(Value value) {
  return matchPattern(value, m_Constant()) ||
         value.getDefiningOp<memref::ReinterpretCastOp>() ||
         (isa<OpResult>(value) && value.getType().isIntOrFloat() &&
          !value.getType().isInteger(1)) ||
         (isa<OpResult>(value) && value.getType().isIndex() &&
          (getKnownBound(value) || getKnownDivisor(value) != 1));
}

/// The sizes that `buffer` was allocated with, for each `?` of its type.
static ValueRange getRequestedSizes(Value buffer) {
  if (auto alloc = buffer.getDefiningOp<memref::AllocOp>())
    return alloc.getDynamicSizes();
  if (auto result = buffer.getDefiningOp<rt::ResultOp>())
    return result.getSizes();
  if (auto view = buffer.getDefiningOp<memref::ViewOp>())
    return view.getSizes();
  return {};
}

namespace {
/// A function that does what one sweep does, and how to call it there.
class SweepFunction {
public:
  explicit SweepFunction(SweepOp sweep);
  void replaceSweepByCall(func::FuncOp callee);

  /// It is in no module.
  OwningOpRef<func::FuncOp> function;

private:
  /// Gives what stands for `value` in the function.
  Value import(Value value);
  Value getArgument(Value value, Type type);

  SweepOp sweep;
  ImplicitLocOpBuilder b;
  IRMapping values;
  /// For each value and the type that it is passed as.
  llvm::MapVector<std::pair<Value, Type>, Value> arguments;
};
} // namespace

SweepFunction::SweepFunction(SweepOp sweep)
    : sweep(sweep), b(sweep.getLoc(), sweep.getContext()) {
  function = func::FuncOp::create(b, "sweep", b.getFunctionType({}, {}));
  function->setPrivate();
  function.get()->setAttr(rt::kSweepAttr, b.getUnitAttr());
  Block *body = function->addEntryBlock();
  b.setInsertionPointToEnd(body);
  SetVector<Value> used(llvm::from_range, sweep->getOperands());
  getUsedValuesDefinedAbove(sweep.getRegion(), used);
  for (Value value : used)
    values.map(value, import(value));
  cast<SweepOp>(b.clone(*sweep, values)).removeSplitsAttr();
  func::ReturnOp::create(b);
  function->setType(b.getFunctionType(body->getArgumentTypes(), {}));
  for (auto [index, passed] :
       llvm::enumerate(llvm::make_first_range(arguments)))
    if (plan::isFixed(passed.first))
      function->setArgAttr(index, rt::kFixedAttr, b.getUnitAttr());
}

Value SweepFunction::getArgument(Value value, Type type) {
  Value &argument = arguments[{value, type}];
  if (!argument)
    argument = function->front().addArgument(type, value.getLoc());
  return argument;
}

Value SweepFunction::import(Value value) {
  if (Value known = values.lookupOrNull(value))
    return known;
  // So that a sweep which writes a result equals one that writes a temporary.
  if (auto view = value.getDefiningOp<memref::ReinterpretCastOp>();
      view && isPlainReshape(view))
    return getArgument(view.getSource(),
                       MemRefType::get(view.getType().getShape(),
                                       view.getType().getElementType()));
  if (isInformative(value)) {
    for (Value operand : value.getDefiningOp()->getOperands())
      values.map(operand, import(operand));
    b.clone(*value.getDefiningOp(), values);
    return values.lookup(value);
  }
  Value argument = getArgument(value, value.getType());
  auto requested = llvm::map_to_vector(
      getRequestedSizes(value), [&](Value size) { return import(size); });
  if (!requested.empty()) {
    // Sizes that are read from this view need no buffer, so they can size the
    // arena that the buffer will be in.
    auto type = cast<MemRefType>(value.getType());
    SmallVector<OpFoldResult> zeros(type.getRank(), b.getIndexAttr(0)),
        ones(type.getRank(), b.getIndexAttr(1));
    argument = memref::SubViewOp::create(
        b, type, argument, zeros, getMixedValues(type.getShape(), requested, b),
        ones);
  }
  values.map(value, argument);
  return argument;
}

void SweepFunction::replaceSweepByCall(func::FuncOp callee) {
  b.setInsertionPoint(sweep);
  SmallVector<Value> operands;
  for (auto [value, type] : llvm::make_first_range(arguments)) {
    if (value.getType() != type) {
      auto dense = cast<MemRefType>(type);
      value = memref::ReinterpretCastOp::create(
          b, dense, value, 0, dense.getShape(),
          dense.getStridesAndOffset().first);
    }
    operands.push_back(value);
  }
  func::CallOp::create(b, callee, operands);
  sweep.erase();
}

/// No subview can be taken of a buffer that has a dimension of size 0.
static bool usesEmptyBuffer(SweepOp sweep) {
  SetVector<Value> used(llvm::from_range, sweep->getOperands());
  getUsedValuesDefinedAbove(sweep.getRegion(), used);
  return llvm::any_of(used, [](Value value) {
    while (auto view = value.getDefiningOp<memref::ReinterpretCastOp>())
      value = view.getSource();
    auto type = dyn_cast<MemRefType>(value.getType());
    return type && llvm::is_contained(type.getShape(), 0);
  });
}

/// Equal sweeps have equal hashes, and few others do.
static llvm::hash_code hashRoughly(SweepOp sweep) {
  llvm::hash_code hash = hash_value(sweep.getStaticDomainAttr());
  sweep.walk(
      [&](Operation *op) { hash = llvm::hash_combine(hash, op->getName()); });
  return hash;
}

static void outlineEqual(ArrayRef<SweepOp> sweeps, SymbolTable &symbols,
                         int64_t &count) {
  SymbolPool pool;
  llvm::MapVector<Operation *, std::vector<SweepFunction>> groups;
  for (SweepOp sweep : sweeps) {
    SweepFunction candidate(sweep);
    Operation *first = pool.intern(*candidate.function);
    if (first != *candidate.function)
      candidate.function = nullptr;
    groups[first].push_back(std::move(candidate));
  }
  for (std::vector<SweepFunction> &group : llvm::make_second_range(groups)) {
    if (group.size() == 1)
      continue;
    func::FuncOp callee = group.front().function.release();
    callee.setName("sweep_" + std::to_string(count++));
    symbols.insert(callee);
    for (SweepFunction &member : group)
      member.replaceSweepByCall(callee);
  }
}

namespace {
struct OutlineSweepsPass
    : scull::impl::ScullOutlineSweepsPassBase<OutlineSweepsPass> {
  void runOnOperation() override {
    llvm::MapVector<llvm::hash_code, SmallVector<SweepOp, 1>> similar;
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (function->hasAttr(rt::kSignatureAttr))
        for (auto sweep : getHostOps<SweepOp>(function))
          if (sweep.hasPureBufferSemantics() && !usesEmptyBuffer(sweep))
            similar[hashRoughly(sweep)].push_back(sweep);
    SymbolTable symbols(getOperation());
    int64_t count = 0;
    for (ArrayRef<SweepOp> sweeps : llvm::make_second_range(similar))
      if (sweeps.size() > 1)
        outlineEqual(sweeps, symbols, count);
  }
};
} // namespace
