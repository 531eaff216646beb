//===- LineOps.cpp - Plan around scatters, scans and sorts ----------------===//

#include "LineOps.h"

#include "NormalizeGeneric.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Support/DeadOps.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

static Value getYielded(linalg::GenericOp op) {
  return op.getBody()->getTerminator()->getOperand(0);
}

/// The input of the map that gives `tensor`, if that goes through it once and
/// in order. It yields each element, or what one `Conversion` makes of it.
template <typename Conversion = void>
static Value getCopied(Value tensor) {
  auto op = tensor.getDefiningOp<linalg::GenericOp>();
  if (!op || op.getNumDpsInputs() != 1 ||
      !op.getIndexingMapsArray().back().isIdentity())
    return {};
  Value element = getYielded(op);
  if constexpr (!std::is_void_v<Conversion>) {
    auto conversion = element.getDefiningOp<Conversion>();
    element = conversion ? conversion.getIn() : Value();
  }
  if (element != op.getRegionInputArgs().front())
    return {};
  SmallVector<int64_t> loops = op.getStaticLoopRanges(), read, needed;
  for (AffineExpr index : op.getIndexingMapsArray().front().getResults())
    if (auto loop = dyn_cast<AffineDimExpr>(index);
        loop && loops[loop.getPosition()] != 1)
      read.push_back(loop.getPosition());
  for (auto [loop, size] : llvm::enumerate(loops))
    if (size != 1)
      needed.push_back(static_cast<int64_t>(loop));
  return read == needed ? op.getInputs().front() : Value();
}

Value plan::skipReshapes(Value tensor) {
  while (true) {
    auto view = tensor.getDefiningOp<ViewOp>();
    Value source =
        view && view.getReshape() ? view.getSource() : getCopied(tensor);
    if (!source)
      return tensor;
    tensor = source;
  }
}

void plan::normalizeLineOp(ImplicitLocOpBuilder &b, Operation *op) {
  for (OpOperand &input : getLineInputs(op)) {
    Value tensor = skipReshapes(makeReadable(b, input.get()));
    if (tensor.getDefiningOp<ViewOp>())
      tensor = buildMap(b, tensor, getElementTypeOrSelf(tensor), firstElement);
    input.set(tensor);
  }
}

Value NarrowScatters::findRounded(Value wide) const {
  wide = skipReshapes(wide);
  Value narrow = getCopied<arith::ExtFOp>(wide);
  if (!narrow)
    return rounded.lookup(wide);
  return getElementBytes(narrow.getType()) == 2 ? skipReshapes(narrow)
                                                : Value();
}

/// Whether each element of `tensor` is known to have been a `type`.
static bool isWidened(Value tensor, Type type) {
  while (auto op = getViewBase(tensor).getDefiningOp<linalg::GenericOp>()) {
    Value element = getYielded(op);
    if (auto widening = element.getDefiningOp<arith::ExtFOp>())
      return widening.getIn().getType() == type;
    if (!llvm::is_contained(op.getRegionInputArgs(), element))
      return false;
    tensor = op.getInputs()[cast<BlockArgument>(element).getArgNumber()];
  }
  return false;
}

template <typename Conversion>
static Value convertTo(ImplicitLocOpBuilder &b, Value tensor, Type type) {
  return buildMap(
      b, tensor, type,
      [&](ImplicitLocOpBuilder &body, ValueRange elements) -> Value {
        return Conversion::create(body, type, elements.front());
      });
}

Value NarrowScatters::visit(ImplicitLocOpBuilder &b, ScatterOp op) {
  Value x = findRounded(op.getX());
  if (!x || op.getCombiner() != Combiner::assign)
    return {};
  Type type = getElementTypeOrSelf(x);
  Value updates = convertTo<arith::TruncFOp>(b, op.getUpdates(), type);
  Value output = tensor::EmptyOp::create(
      b, toFoldResults(b, getSizes(b, op.getOutput())), type);
  // Whichever of the two scatters nothing comes to need is erased.
  auto narrow = cast<ScatterOp>(b.clone(*op));
  narrow.getXMutable().assign(x);
  narrow.getUpdatesMutable().assign(updates);
  narrow.getOutputMutable().assign(output);
  narrow.getResult().setType(cast<RankedTensorType>(output.getType()));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(narrow);
  normalizeLineOp(b, narrow);
  b.setInsertionPointAfter(narrow);
  if (isWidened(op.getX(), type) && isWidened(op.getUpdates(), type))
    return convertTo<arith::ExtFOp>(b, narrow.getResult(),
                                    getElementTypeOrSelf(op.getX()));
  rounded[op.getResult()] = narrow.getResult();
  return {};
}

Value NarrowScatters::skipRounding(Value tensor) const {
  Value wide = getCopied<arith::TruncFOp>(tensor);
  Value narrow = wide ? findRounded(wide) : Value();
  return narrow && getElementTypeOrSelf(narrow) == getElementTypeOrSelf(tensor)
             ? narrow
             : tensor;
}

SmallVector<Value> plan::findInputsOfLineOps(ArrayRef<Value> tensors) {
  SetVector<Value> inputs;
  for (SmallVector<Value> next(tensors); !next.empty();)
    if (Operation *op = next.pop_back_val().getDefiningOp(); isLineOp(op))
      for (OpOperand &input : getLineInputs(op))
        if (inputs.insert(input.get()))
          next.push_back(input.get());
  return llvm::to_vector(inputs);
}

/// Moves `op` to just before its first user, and so its views before that.
static void delay(Operation *op) {
  for (Operation *user : op->getUsers())
    if (isa<ViewOp>(user))
      delay(user);
  Operation *first = op->getBlock()->getTerminator();
  for (Operation *user : op->getUsers()) {
    user = op->getBlock()->findAncestorOpInBlock(*user);
    first = user->isBeforeInBlock(first) ? user : first;
  }
  op->moveBefore(first);
}

void plan::connectLineOps(Block &body, const IRMapping &results) {
  for (Operation *op :
       llvm::make_filter_range(llvm::make_pointer_range(body), isLineOp))
    for (OpOperand &input : getLineInputs(op))
      input.set(results.lookupOrDefault(input.get()));
}

void plan::placeLineOps(Block &body) {
  eraseDeadOps(body);
  auto ops = llvm::filter_to_vector(llvm::make_pointer_range(body), isLineOp);
  llvm::for_each(llvm::reverse(ops), delay);
}
