//===- Product.cpp - A block's tile of a contraction ----------------------===//

#include "Product.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;
using namespace mlir::scull::simt;

/// The terms of one step, and the elements of a factor that a thread copies in
/// it.
constexpr int64_t kTermsPerStep = 16, kMostCopies = 8;
/// Between the rows of two terms. It keeps vectors aligned, and puts the
/// elements of a column into different banks.
constexpr int64_t kPadding = 4;

namespace {
/// One element that a thread copies in each step.
struct Copy {
  /// Which of the step's terms it belongs to.
  Size term;
  /// Where it is without the terms' part, and where it goes.
  Size source, target;
  /// Null stands for true.
  Value exists, isNeeded;
};

/// The block's part of a factor, as a row of shared memory for each term.
struct Panel {
  const TileBuffer *buffer;
  View view;
  /// Those that the result has too, with the lanes last.
  Dims dims;
  SmallVector<int64_t> extents;
  int64_t pitch;
  Value shared;
  SmallVector<Copy, 0> copies;
};

class ProductBuilder {
public:
  ProductBuilder(ImplicitLocOpBuilder &builder, const SweepInfo &info,
                 ThreadTile &tile, ArrayRef<View> views,
                 const IRMapping &outer);

  SmallVector<Value> run(Size split, Size splits);

private:
  void planCopies(Panel &panel);
  /// Loads the copies of both panels for the step from term `first`. Those from
  /// `end` on are zeros.
  Carried fetch(Size first, Size end);
  void publish(ArrayRef<Value> fetched, Size first, Size end);
  /// The thread's own elements of one term.
  SmallVector<Value> readRow(const Panel &panel, Size term);
  Carried multiply(Size term, Carried sums);

  ImplicitLocOpBuilder &b;
  const Product &product;
  ThreadTile &tile;
  const Tiling &tiling;
  const IRMapping &outer;
  const TileBuffer &result;
  Type type;
  SmallVector<Panel, 2> panels;
  Size allTerms = 1;
  int64_t terms = kTermsPerStep;
};
} // namespace

ProductBuilder::ProductBuilder(ImplicitLocOpBuilder &builder,
                               const SweepInfo &info, ThreadTile &tile,
                               ArrayRef<View> views, const IRMapping &outer)
    : b(builder), product(*info.product), tile(tile), tiling(tile.tiling),
      outer(outer), result(info.buffers[product.result]),
      type(result.getElementType()) {
  int64_t rowBytes = 0;
  for (auto [factor, view] : llvm::zip_equal(product.factors, views)) {
    Panel &panel = panels.emplace_back(Panel{&info.buffers[factor], view});
    panel.dims = llvm::filter_to_vector<4>(
        panel.buffer->dims, [&](int64_t dim) { return result.has(dim); });
    std::stable_partition(panel.dims.begin(), panel.dims.end(),
                          [&](int64_t dim) { return dim != tiling.lane; });
    panel.extents = llvm::map_to_vector(
        panel.dims, [&](int64_t dim) { return tiling.getTile(dim); });
    int64_t elements = computeProduct(panel.extents);
    panel.pitch = roundUp(elements, kPadding).getStatic() + kPadding;
    rowBytes += panel.pitch * getElementBytes(type);
    terms = std::min(terms, kMostCopies * tile.block.threads / elements);
  }
  allTerms = product.countTerms(tile.sizes);
  terms = std::max<int64_t>(std::min({terms, tile.getFreeBytes() / rowBytes,
                                      allTerms.getStaticOr(terms)}),
                            1);
  for (Panel &panel : panels) {
    panel.shared = tile.allocateShared(type, terms * panel.pitch);
    planCopies(panel);
  }
}

/// Neighbouring threads copy neighbouring elements of global memory.
void ProductBuilder::planCopies(Panel &panel) {
  const Dims &all = panel.buffer->dims;
  Dims order = llvm::filter_to_vector<4>(
      all, [&](int64_t dim) { return result.has(dim); });
  bool areTermsInner = !all.empty() && !result.has(all.back());
  int64_t elements = computeProduct(panel.extents), count = elements * terms;
  SmallVector<int64_t> steps = computeStrides(panel.extents);
  for (int64_t first = 0; first < count; first += tile.block.threads) {
    Size number = tile.block.thread + first;
    Copy &copy = panel.copies.emplace_back();
    if (first + tile.block.threads > count)
      copy.exists = copy.isNeeded =
          compare(b, arith::CmpIPredicate::ult, number, count);
    Size rest = areTermsInner ? number / terms : number % elements;
    copy.term = !areTermsInner                    ? number / elements
                : tile.block.threads % terms == 0 ? tile.block.thread % terms
                                                  : number % terms;
    copy.source = panel.view.offset;
    copy.target = copy.term * panel.pitch;
    for (int64_t dim : llvm::reverse(order)) {
      int64_t extent = tiling.getTile(dim);
      Size within = extent == 1 ? 0 : rest % extent;
      rest = rest / extent;
      Size index = tile.getOrigin(dim) + within;
      copy.exists = conjoin(b, copy.exists, tile.isInside(dim, index));
      copy.source =
          copy.source +
          index * panel.view.strides[llvm::find(all, dim) - all.begin()];
      copy.target =
          copy.target +
          within * steps[llvm::find(panel.dims, dim) - panel.dims.begin()];
    }
  }
}

Carried ProductBuilder::fetch(Size first, Size end) {
  Carried fetched;
  for (const Panel &panel : panels) {
    const Dims &all = panel.buffer->dims;
    for (const Copy &copy : panel.copies) {
      Size rest = first + copy.term, address = copy.source;
      Value exists = conjoin(b, copy.exists,
                             compare(b, arith::CmpIPredicate::slt, rest, end));
      for (int64_t dim : llvm::reverse(product.summed)) {
        Size size = max(tile.sizes[dim], 1);
        Size index = dim == product.summed.front() ? rest : rest % size;
        rest = rest / size;
        if (const int64_t *own = llvm::find(all, dim); own != all.end())
          address = address + index * panel.view.strides[own - all.begin()];
      }
      fetched.push_back(tile.loadIf(exists, panel.buffer->getElementType(),
                                    panel.view.base, address.toValue(b)));
    }
  }
  return fetched;
}

void ProductBuilder::publish(ArrayRef<Value> fetched, Size first, Size end) {
  for (auto [side, panel] : llvm::enumerate(panels)) {
    for (const Copy &copy : panel.copies) {
      Value element = fetched.consume_front();
      Value factor = product.buildFactor(b, side, element, outer);
      // A missing term must count for nothing, whatever its 0 has become.
      if (factor != element) {
        Value exists =
            compare(b, arith::CmpIPredicate::slt, first + copy.term, end);
        factor = arith::SelectOp::create(
            b, exists, factor,
            arith::ConstantOp::create(b, b.getZeroAttr(type)));
      }
      buildIf(b, copy.isNeeded, [&] {
        memref::StoreOp::create(b, factor, panel.shared,
                                copy.target.toValue(b));
      });
    }
  }
}

SmallVector<Value> ProductBuilder::readRow(const Panel &panel, Size term) {
  int64_t length =
      llvm::is_contained(panel.dims, tiling.lane)
          ? std::gcd(tiling.vector, kAccessBytes / getElementBytes(type))
          : 1;
  SmallVector<int64_t> steps = computeStrides(panel.extents);
  SmallVector<Value> values;
  for (const Position &position : tile.listPositions(panel.dims)) {
    if (length > 1 && position[tiling.lane] % length != 0)
      continue;
    Size address = term * panel.pitch;
    for (auto [dim, step] : llvm::zip_equal(panel.dims, steps))
      address = address + tile.getWithin(dim, position) * step;
    Value loaded =
        tile.loadIf({}, length > 1 ? VectorType::get({length}, type) : type,
                    panel.shared, address.toValue(b));
    for (int64_t lane : llvm::seq(length))
      values.push_back(length > 1 ? vector::ExtractOp::create(b, loaded, lane)
                                  : loaded);
  }
  return values;
}

Carried ProductBuilder::multiply(Size term, Carried sums) {
  SmallVector<Value> rows = readRow(panels[0], term),
                     columns = readRow(panels[1], term);
  for (auto [position, sum] :
       llvm::zip_equal(tile.listPositions(result.dims), sums)) {
    Value x = rows[tile.getNumber(panels[0].dims, position)],
          y = columns[tile.getNumber(panels[1].dims, position)];
    if (type.isInteger())
      sum = arith::AddIOp::create(b, sum, arith::MulIOp::create(b, x, y));
    else
      sum = math::FmaOp::create(b, x, y, sum);
  }
  return sums;
}

SmallVector<Value> ProductBuilder::run(Size split, Size splits) {
  Size share = roundUp(ceilDiv(allTerms, splits), terms);
  Size begin = splits.is(1) ? 0 : split * share;
  Size end = splits.is(1) ? allTerms : min(begin + share, allTerms);
  Carried zeros(tiling.countOwn(result.dims),
                arith::ConstantOp::create(b, b.getZeroAttr(type)));
  Carried state = zeros;
  llvm::append_range(state, fetch(begin, end));
  state = buildLoop(b, begin, end, terms, state, [&](Size first, Carried old) {
    publish(ArrayRef(old).drop_front(zeros.size()), first, end);
    gpu::BarrierOp::create(b);
    Carried next = fetch(first + terms, end);
    // Each step sums from zero, which keeps the chains of additions short.
    Carried sums =
        buildLoop(b, 0, terms, 1, zeros, [&](Size term, Carried current) {
          return multiply(term, std::move(current));
        });
    gpu::BarrierOp::create(b);
    for (auto [sum, before] : llvm::zip(sums, old))
      sum = arith::getReductionOp(result.combiner, b, b.getLoc(), before, sum);
    llvm::append_range(sums, next);
    return sums;
  });
  state.resize(zeros.size());
  return state;
}

SmallVector<Value> simt::buildProduct(ImplicitLocOpBuilder &builder,
                                      const SweepInfo &info, ThreadTile &tile,
                                      ArrayRef<View> views,
                                      const IRMapping &outer, Size split,
                                      Size splits) {
  return ProductBuilder(builder, info, tile, views, outer).run(split, splits);
}
