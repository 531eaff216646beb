//===- ProductSteps.cpp - Steps that are sums of products -----------------===//

#include "Steps.h"

namespace mlir::scull::fuzz {

/// A sum of so many `terms`, with the size and the type of one of them.
static Expr scaleDown(Expr x, int64_t terms, Type element) {
  if (element.isInteger())
    return castTo(x, element);
  return x / std::exp2(std::round(std::log2(terms + 1) / 2));
}

/// Sizes on both sides of those of register tiles, that leave room for `others`
/// times as many elements.
int64_t Generator::chooseFreeSize(int64_t others) {
  int64_t size =
      choose<int64_t>({1, 2, 3, 5, 6, 7, 8, 13, 16, 17, 24, 33, 50, 64, 100});
  return oneIn(60) ? 0 : size * others <= kMaxElements / 8 ? size : 1;
}

Node Generator::contraction(Node x) {
  Shape shape = x.getShape(), batch, summed;
  for (int64_t dim : shuffled(llvm::to_vector(llvm::seq(x.getRank())))) {
    if (summed.empty() ? !oneIn(10) : oneIn(4))
      summed.push_back(dim);
    else if (oneIn(3))
      batch.push_back(dim);
  }
  auto count = [&](ArrayRef<int64_t> dims) {
    int64_t product = 1;
    for (int64_t dim : dims)
      product *= std::max<int64_t>(shape[dim], 1);
    return product;
  };
  int64_t all = count(llvm::to_vector(llvm::seq(x.getRank())));
  int64_t kept = all / count(summed), rank = x.getRank() - std::ssize(summed);

  // As in attention, x may meet itself or a value of its shape.
  Node y;
  Shape yBatch = batch, ySummed = summed;
  if (oneIn(4) && kept * kept / count(batch) <= kMaxElements / 8 &&
      2 * rank - std::ssize(batch) <= kMaxRank) {
    y = oneIn(2) ? x : pickPartner(x, /*sameShape=*/true);
  } else {
    Shape sizes;
    for (int64_t dim : llvm::concat<int64_t>(batch, summed))
      sizes.push_back(shape[dim]);
    for (int64_t others = std::max(kept, count(batch) * count(summed)),
                 free = choose<int64_t>({0, 1, 1, 1, 2});
         free > 0 && rank++ < kMaxRank; --free)
      others *=
          std::max<int64_t>(sizes.emplace_back(chooseFreeSize(others)), 1);
    Shape places = shuffled(llvm::to_vector(llvm::seq(std::ssize(sizes))));
    Shape placed(sizes.size());
    for (auto [place, size] : llvm::zip_equal(places, sizes))
      placed[place] = size;
    yBatch.assign(ArrayRef(places).take_front(batch.size()));
    ySummed.assign(ArrayRef(places).slice(batch.size(), summed.size()));
    y = addArgument(placed);
  }
  for (int64_t &axis : ySummed)
    axis -= oneIn(3) ? y.getRank() : 0;
  bool isSwapped = oneIn(3);
  return apply({x, y}, [&](Operands v) {
    Expr out = isSwapped ? contract(v[1], v[0], yBatch, batch, ySummed, summed)
                         : contract(v[0], v[1], batch, yBatch, summed, ySummed);
    return scaleDown(out, count(summed), element);
  });
}

Node Generator::matmul(Node x) {
  if (x.getRank() == 0)
    return contraction(x);
  bool transposeX = oneIn(3), transposeY = oneIn(3);
  Shape own = x.getShape(), shape;
  int64_t terms = own.end()[transposeX && x.getRank() > 1 ? -2 : -1], all = 1;
  for (int64_t size : own)
    all *= std::max<int64_t>(size, 1);
  if (!oneIn(6)) {
    // Either operand may be stretched.
    for (int64_t dim = below(std::max<int64_t>(x.getRank() - 1, 1));
         dim < x.getRank() - 2; ++dim) {
      shape.push_back(oneIn(3) ? 1 : own[dim]);
      if (own[dim] == 1 && oneIn(2) && all < kMaxElements / 24)
        all *= shape.back() = 3;
    }
    shape.push_back(chooseFreeSize(all / std::clamp<int64_t>(terms, 1, 8)));
  }
  shape.insert(shape.end() - (shape.empty() || transposeY ? 0 : 1), terms);
  return apply({x, addArgument(shape)}, [&](Operands v) {
    Expr out = v[0].apply<MatmulOp>(v[1], transposeX, transposeY);
    return scaleDown(out, terms, element);
  });
}

} // namespace mlir::scull::fuzz
