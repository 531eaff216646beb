//===- ProductOps.cpp - Sums of products ----------------------------------===//

#include "Rules.h"

#include "scull/Dialect/Scull/IR/Products.h"

using namespace mlir;
using namespace mlir::scull;

//===----------------------------------------------------------------------===//
// Products of tensors whose dimensions have labels, as in an einsum
//===----------------------------------------------------------------------===//

/// Labels a dimension of size 1 that no other tensor of the product has.
constexpr int64_t kStretched = -1;

namespace {
struct Factor {
  Expr value;
  SmallVector<int64_t> labels;
};
} // namespace

static int64_t findLabel(ArrayRef<int64_t> labels, int64_t label) {
  return llvm::find(labels, label) - labels.begin();
}

static Factor dropStretched(Factor x) {
  if (!llvm::is_contained(x.labels, kStretched))
    return x;
  SmallVector<Size> sizes;
  for (auto [label, size] :
       llvm::zip_equal(x.labels, x.value.getBuilder().getSizes(x.value)))
    if (label != kStretched)
      sizes.push_back(size);
  llvm::erase(x.labels, kStretched);
  return {reshape(x.value, sizes), x.labels};
}

/// The labels of the contraction of `lhs` and `rhs` that keeps `kept`.
static SmallVector<int64_t> getOwnOrder(const Factor &lhs, const Factor &rhs,
                                        ArrayRef<int64_t> kept) {
  SmallVector<int64_t> order = llvm::filter_to_vector(kept, [&](int64_t label) {
    return llvm::is_contained(lhs.labels, label) &&
           llvm::is_contained(rhs.labels, label);
  });
  for (int64_t label : llvm::concat<const int64_t>(lhs.labels, rhs.labels))
    if (llvm::is_contained(kept, label) && !llvm::is_contained(order, label))
      order.push_back(label);
  return order;
}

/// The product that has the dimensions `labels`, summed over all others. Each
/// label is in at least two of the three lists.
static Expr multiply(Factor lhs, Factor rhs, ArrayRef<int64_t> labels) {
  lhs = dropStretched(lhs);
  rhs = dropStretched(rhs);
  SmallVector<int64_t> kept, added;
  for (auto [dim, label] : llvm::enumerate(labels)) {
    if (label == kStretched)
      added.push_back(static_cast<int64_t>(dim));
    else
      kept.push_back(label);
  }
  if (getOwnOrder(lhs, rhs, kept) != kept &&
      getOwnOrder(rhs, lhs, kept) == kept)
    std::swap(lhs, rhs);

  SmallVector<int64_t> lhsBatch, rhsBatch, lhsSummed, rhsSummed;
  for (int64_t label : kept)
    if (llvm::is_contained(lhs.labels, label) &&
        llvm::is_contained(rhs.labels, label)) {
      lhsBatch.push_back(findLabel(lhs.labels, label));
      rhsBatch.push_back(findLabel(rhs.labels, label));
    }
  for (int64_t label : lhs.labels)
    if (!llvm::is_contained(kept, label)) {
      lhsSummed.push_back(findLabel(lhs.labels, label));
      rhsSummed.push_back(findLabel(rhs.labels, label));
    }
  Expr out =
      contract(lhs.value, rhs.value, lhsBatch, rhsBatch, lhsSummed, rhsSummed);

  if (SmallVector<int64_t> order = getOwnOrder(lhs, rhs, kept); order != kept)
    out = out.apply<TransposeOp>(llvm::map_to_vector(
        kept, [&](int64_t label) { return findLabel(order, label); }));
  return added.empty() ? out : out.apply<ExpandDimsOp>(added);
}

//===----------------------------------------------------------------------===//
// contract
//===----------------------------------------------------------------------===//

static ContractionLoops findLoops(ContractOp::Adaptor op) {
  ContractionLoops loops;
  constexpr int64_t kUnset = -1;
  loops.lhs.assign(getTensorType(op.getLhs()).getRank(), kUnset);
  loops.rhs.assign(getTensorType(op.getRhs()).getRank(), kUnset);
  auto join = [&](ArrayRef<int64_t> lhs, ArrayRef<int64_t> rhs) {
    for (auto [left, right] : llvm::zip_equal(lhs, rhs)) {
      loops.lhs[wrapAxis(left, std::ssize(loops.lhs))] = loops.count;
      loops.rhs[wrapAxis(right, std::ssize(loops.rhs))] = loops.count++;
    }
  };
  int64_t free = std::ssize(op.getLhsBatch());
  loops.numKept = std::ssize(loops.lhs) + std::ssize(loops.rhs) - free -
                  2 * std::ssize(op.getLhsSummed());
  join(op.getLhsBatch(), op.getRhsBatch());
  loops.count = loops.numKept;
  join(op.getLhsSummed(), op.getRhsSummed());
  for (int64_t &loop : llvm::concat<int64_t>(loops.lhs, loops.rhs))
    if (loop == kUnset)
      loop = free++;
  return loops;
}

ContractionLoops scull::getContractionLoops(ContractOp op) {
  return findLoops(ContractOp::Adaptor(op));
}

Type scull::getProductType(Type elementType) {
  return elementType.isInteger(8)
             ? IntegerType::get(elementType.getContext(), 32)
             : elementType;
}

static LogicalResult checkMeeting(const ShapeRule &rule, ShapeRule::Named a,
                                  int64_t dimOfA, ShapeRule::Named b,
                                  int64_t dimOfB, StringRef why) {
  int64_t first = a.type.getDimSize(dimOfA), second = b.type.getDimSize(dimOfB);
  if (succeeded(verifyCompatibleShape(first, second)))
    return success();
  return rule.fail("dimension ", dimOfA, " of ", a.name, " (", first,
                   ") and dimension ", dimOfB, " of ", b.name, " (", second,
                   ") ", why, ", so they must be equal");
}

LogicalResult ContractOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  ShapeRule::Named lhs = {"lhs", op.getLhs()}, rhs = {"rhs", op.getRhs()};
  auto checkLengths = [&](StringRef kind, ArrayRef<int64_t> left,
                          ArrayRef<int64_t> right) {
    return left.size() == right.size()
               ? success()
               : rule.fail("lhs_", kind, " and rhs_", kind,
                           " must have the same length, but have ", left.size(),
                           " and ", right.size());
  };
  auto checkAxes = [&](ShapeRule::Named side, ArrayRef<int64_t> batch,
                       ArrayRef<int64_t> summed) {
    SmallVector<int64_t> both(batch);
    llvm::append_range(both, summed);
    return rule.checkAxes(
        (side.name + "_batch or " + side.name + "_summed").str(), both,
        side.type.getRank());
  };
  if (failed(rule.checkElementTypes(lhs, rhs)) ||
      failed(checkLengths("batch", op.getLhsBatch(), op.getRhsBatch())) ||
      failed(checkLengths("summed", op.getLhsSummed(), op.getRhsSummed())) ||
      failed(checkAxes(lhs, op.getLhsBatch(), op.getLhsSummed())) ||
      failed(checkAxes(rhs, op.getRhsBatch(), op.getRhsSummed())))
    return failure();

  ContractionLoops loops = findLoops(op);
  SmallVector<int64_t> sizes(loops.count, ShapedType::kDynamic);
  for (auto [loop, size] : llvm::zip_equal(loops.rhs, rhs.type.getShape()))
    sizes[loop] = size;
  for (int64_t dim : llvm::seq(lhs.type.getRank())) {
    int64_t loop = loops.lhs[dim], other = findLabel(loops.rhs, loop);
    if (other < rhs.type.getRank() &&
        failed(checkMeeting(rule, lhs, dim, rhs, other,
                            loop < loops.numKept ? "are one batch dimension"
                                                 : "are summed together")))
      return failure();
    if (!lhs.type.isDynamicDim(dim))
      sizes[loop] = lhs.type.getDimSize(dim);
  }
  sizes.truncate(loops.numKept);
  return rule.yield(
      RankedTensorType::get(sizes, getProductType(lhs.type.getElementType())));
}

void ContractOp::pullBack(Pullback &p) {
  ContractionLoops loops = getContractionLoops(*this);
  Factor lhs = {p(getLhs()), loops.lhs}, rhs = {p(getRhs()), loops.rhs},
         d = {p.of(getOut()), llvm::to_vector(llvm::seq(loops.numKept))};
  p.add(getLhs(), multiply(d, rhs, lhs.labels));
  p.add(getRhs(), multiply(lhs, d, rhs.labels));
}

//===----------------------------------------------------------------------===//
// matmul
//===----------------------------------------------------------------------===//

namespace {
/// The labels of a matrix product. Those of the batch count from 0.
struct MatmulLabels {
  template <typename Op>
  explicit MatmulLabels(Op op)
      : MatmulLabels(getTensorType(op.getX()).getShape(),
                     getTensorType(op.getY()).getShape(), op.getTransposeX(),
                     op.getTransposeY()) {}
  MatmulLabels(ArrayRef<int64_t> xShape, ArrayRef<int64_t> yShape,
               bool transposeX, bool transposeY);

  int64_t summed;
  SmallVector<int64_t> x, y, out;
};
} // namespace

static ArrayRef<int64_t> getBatch(ArrayRef<int64_t> shape) {
  return shape.drop_back(std::min<size_t>(shape.size(), 2));
}

MatmulLabels::MatmulLabels(ArrayRef<int64_t> xShape, ArrayRef<int64_t> yShape,
                           bool transposeX, bool transposeY) {
  int64_t batch =
      std::max(std::ssize(getBatch(xShape)), std::ssize(getBatch(yShape)));
  out = llvm::to_vector(llvm::seq(batch));
  summed = batch + 2;
  auto label = [&](ArrayRef<int64_t> shape, ArrayRef<int64_t> other,
                   int64_t free, bool isSummedLast) {
    SmallVector<int64_t> labels;
    ArrayRef<int64_t> own = getBatch(shape), others = getBatch(other);
    for (int64_t back = std::ssize(own); back > 0; --back) {
      bool isStretched = own.end()[-back] == 1 && back <= std::ssize(others) &&
                         others.end()[-back] != 1;
      labels.push_back(isStretched ? kStretched : batch - back);
    }
    labels.push_back(summed);
    if (shape.size() > 1) {
      labels.insert(labels.end() - (isSummedLast ? 1 : 0), free);
      out.push_back(free);
    }
    return labels;
  };
  x = label(xShape, yShape, batch, !transposeX);
  y = label(yShape, xShape, batch + 1, transposeY);
}

/// Null if the operands do not fit.
template <typename Adaptor>
static RankedTensorType inferMatmul(const ShapeRule &rule, Adaptor op) {
  ShapeRule::Named x = {"x", op.getX()}, y = {"y", op.getY()};
  if (failed(rule.checkElementTypes(x, y)))
    return {};
  for (ShapeRule::Named operand : {x, y})
    if (operand.type.getRank() == 0) {
      (void)rule.fail(operand.name, " must have rank 1 or more");
      return {};
    }
  MatmulLabels labels(op);
  if (failed(checkMeeting(rule, x, findLabel(labels.x, labels.summed), y,
                          findLabel(labels.y, labels.summed),
                          "are summed together")))
    return {};
  RankedTensorType batch = rule.broadcastShapes(
      {"x", x.type.clone(getBatch(x.type.getShape()))},
      {"y", y.type.clone(getBatch(y.type.getShape()))}, /*axis=*/-1);
  if (!batch)
    return {};
  SmallVector<int64_t> shape(batch.getShape());
  if (x.type.getRank() > 1)
    shape.push_back(x.type.getShape().end()[op.getTransposeX() ? -1 : -2]);
  if (y.type.getRank() > 1)
    shape.push_back(y.type.getShape().end()[op.getTransposeY() ? -2 : -1]);
  return RankedTensorType::get(shape, getProductType(x.type.getElementType()));
}

LogicalResult MatmulOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return rule.yield(inferMatmul(rule, op));
}

SmallVector<Value> MatmulOp::decompose(ExprBuilder &b) {
  MatmulLabels labels(*this);
  return {multiply({b(getX()), labels.x}, {b(getY()), labels.y}, labels.out)};
}

/// The gradients of a product with the transposes of `op`.
template <typename Op>
static std::pair<Expr, Expr> buildGradients(Op op, Expr x, Expr y, Expr dout) {
  ExprBuilder &b = x.getBuilder();
  auto gradients = MatmulGradOp::create(b, x, y, dout, op.getTransposeX(),
                                        op.getTransposeY());
  return {b(gradients.getDx()), b(gradients.getDy())};
}

// The decomposition depends on which `?` are stretched, which is not yet known.
void MatmulOp::pullBack(Pullback &p) {
  auto [dx, dy] = buildGradients(*this, p(getX()), p(getY()), p.of(getOut()));
  p.add(getX(), dx);
  p.add(getY(), dy);
}

LogicalResult MatmulGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType out = inferMatmul(rule, op);
  if (!out || !rule.unify({"dout", op.getDout()}, {"the product", out}))
    return failure();
  return rule.yield({op.getX().getType(), op.getY().getType()});
}

SmallVector<Value> MatmulGradOp::decompose(ExprBuilder &b) {
  MatmulLabels labels(*this);
  Factor x = {b(getX()), labels.x}, y = {b(getY()), labels.y},
         dout = {b(getDout()), labels.out};
  return {shapedAs(multiply(dout, y, x.labels), getX()),
          shapedAs(multiply(x, dout, y.labels), getY())};
}

// Each result is linear in dout and in the other operand.
void MatmulGradOp::pullBack(Pullback &p) {
  Expr x = p(getX()), y = p(getY()), dout = p(getDout());
  if (p.has(getDx())) {
    Expr d = p.of(getDx());
    p.add(y, buildGradients(*this, d, y, dout).second);
    p.add(dout, d.apply<MatmulOp>(y, getTransposeX(), getTransposeY()));
  }
  if (p.has(getDy())) {
    Expr d = p.of(getDy());
    p.add(x, buildGradients(*this, x, d, dout).first);
    p.add(dout, x.apply<MatmulOp>(d, getTransposeX(), getTransposeY()));
  }
}
