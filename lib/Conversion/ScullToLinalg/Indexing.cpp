//===- Indexing.cpp - Convert gathers, scatters, scans and sorts ----------===//
//
// linalg has no op for any of them, so they become ops of the plan dialect.
//
//===----------------------------------------------------------------------===//

#include "Indexing.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/Requirements.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Support/Limits.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using plan::Combiner;

namespace {
/// The sizes of a tensor before an axis, in its place, and after it.
struct Parts {
  /// `rank` is that of a tensor that has one dimension in the middle.
  Parts(ArrayRef<Size> sizes, int64_t axis, int64_t rank)
      : outer(sizes.take_front(axis)),
        middle(sizes.drop_front(axis).drop_back(rank - axis - 1)),
        inner(sizes.take_back(rank - axis - 1)) {}

  SmallVector<Size> join() const {
    return llvm::to_vector(llvm::concat<const Size>(outer, middle, inner));
  }

  SmallVector<Size> outer, middle, inner;
};

class IndexingConverter {
public:
  IndexingConverter(ImplicitLocOpBuilder &builder, ValueRange operands,
                    int64_t axis)
      : b(builder), operands(operands), x(operands.front()),
        rank(getTensorType(x).getRank()), axis(wrapAxis(axis, rank)),
        own(split(x)) {}

  Value convert(GatherOrZeroOp op);
  Value convert(ScatterOrDropOp op);
  Value convert(PrefixSumOp op);
  Value convert(SortIndicesOp op);

private:
  Parts split(Value tensor) { return {getSizes(b, tensor), axis, rank}; }
  /// The sizes of what the index picks from x, once it is checked to fit.
  Parts getIndexed();
  Value stretch(Value tensor, ArrayRef<Size> sizes);
  Value createEmpty(const Parts &parts, Type element) {
    return tensor::EmptyOp::create(b, toFoldResults(b, parts.join()), element);
  }
  /// Builds a line op on x. `rest` follows the sizes of its lines.
  template <typename Op, typename... Args>
  Value buildLineOp(Value output, Args... rest) {
    Value outer = product(own.outer).toValue(b);
    Value length = own.middle.front().toValue(b);
    Value inner = product(own.inner).toValue(b);
    return Op::create(b, output.getType(), outer, length, inner, rest...)
        .getResult();
  }

  ImplicitLocOpBuilder &b;
  ValueRange operands;
  Value x;
  int64_t rank, axis;
  Parts own;
};
} // namespace

Parts IndexingConverter::getIndexed() {
  Parts index = split(operands[1]), indexed = own;
  for (auto part : {&Parts::outer, &Parts::inner})
    for (auto [size, wanted] : llvm::zip_equal(index.*part, own.*part))
      if (!size.is(1))
        plan::requireEqual(b, size, wanted,
                           "sizes {} and {} meet, so they must be equal");
  indexed.middle = index.middle;
  return indexed;
}

Value IndexingConverter::stretch(Value tensor, ArrayRef<Size> sizes) {
  SmallVector<AffineExpr> indices;
  for (auto [dim, size] : llvm::enumerate(getTensorType(tensor).getShape()))
    indices.push_back(size == 1 ? b.getAffineConstantExpr(0)
                                : b.getAffineDimExpr(dim));
  return plan::buildTensor(
      b, {{tensor, AffineMap::get(sizes.size(), 0, indices, b.getContext())}},
      b.getMultiDimIdentityMap(sizes.size()), sizes,
      getElementTypeOrSelf(tensor), Combiner::assign, plan::firstElement);
}

Value IndexingConverter::convert(GatherOrZeroOp) {
  Parts indexed = getIndexed();
  plan::requireShape(b, indexed.join());
  Value output = createEmpty(indexed, getElementTypeOrSelf(x));
  return plan::GatherOp::create(b, output.getType(), x, operands[1], output,
                                static_cast<uint64_t>(axis));
}

static Combiner getCombiner(StringRef reduce, Type type) {
  bool isFloat = !type.isInteger(), isUnsigned = type.isUnsignedInteger();
  if (reduce == "assign")
    return Combiner::assign;
  if (reduce == "add")
    return isFloat ? Combiner::addf : Combiner::addi;
  if (reduce == "amax")
    return isFloat      ? Combiner::maximumf
           : isUnsigned ? Combiner::maxu
                        : Combiner::maxs;
  return isFloat      ? Combiner::minimumf
         : isUnsigned ? Combiner::minu
                      : Combiner::mins;
}

Value IndexingConverter::convert(ScatterOrDropOp op) {
  Parts indexed = getIndexed(), index = split(operands[1]);
  for (auto [size, wanted] :
       llvm::zip_equal(getSizes(b, operands[2]), indexed.join()))
    plan::requireEqual(b, size, wanted, "sizes {} and {} must be equal");
  auto isEmpty = [](Size size) { return size.is(0); };
  if (llvm::any_of(indexed.join(), isEmpty) || isEmpty(own.middle.front()))
    return x;
  // On each side, the index has either all the dimensions of x or none.
  auto isShared = [&](SmallVector<Size> Parts::*part) {
    if (llvm::all_of(index.*part, [](Size size) { return size.is(1); }))
      return true;
    index.*part = own.*part;
    return false;
  };
  bool sharedOuter = isShared(&Parts::outer),
       sharedInner = isShared(&Parts::inner);
  Value output = createEmpty(own, getElementTypeOrSelf(x));
  Value count = product(index.middle).toValue(b);
  return buildLineOp<plan::ScatterOp>(
      output, count, x, stretch(operands[1], index.join()), operands[2], output,
      getCombiner(op.getReduce(), op.getType().getElementType()), sharedOuter,
      sharedInner);
}

Value IndexingConverter::convert(PrefixSumOp op) {
  if (llvm::is_contained(getTensorType(x).getShape(), 0))
    return x;
  Value output = createEmpty(own, getElementTypeOrSelf(x));
  return buildLineOp<plan::ScanOp>(output, x, output, op.getExclusive(),
                                   op.getReverse());
}

Value IndexingConverter::convert(SortIndicesOp op) {
  Parts sorted = own;
  Size length = own.middle.front(), &count = sorted.middle.front();
  if (op.getCount() != -1)
    count = op.getCount();
  plan::requireAtMost(b, count, length,
                      "needs {} elements along an axis that has {}");
  plan::requireAtMost(b, length, kMaxSortedLength,
                      "has an axis of size {}, above the limit of {}");
  if (llvm::any_of(sorted.join(), [](Size size) { return size.is(0); }))
    return plan::buildSplat(b, sorted.join(), b.getI64IntegerAttr(0));
  Value output = createEmpty(sorted, b.getI64Type());
  return buildLineOp<plan::SortOp>(
      output, count.toValue(b), x, output, op.getDescending(),
      getElementTypeOrSelf(op.getX()).isUnsignedInteger());
}

Value scull::convertIndexing(ImplicitLocOpBuilder &builder, Operation *op,
                             ValueRange operands) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](AfterChecksOp) { return operands.front(); })
      .Case<GatherOrZeroOp, ScatterOrDropOp, PrefixSumOp, SortIndicesOp>(
          [&](auto op) {
            return IndexingConverter(builder, operands, op.getAxis())
                .convert(op);
          });
}
