//===- Products.cpp - Hand contractions to the vendor's library -----------===//
//
// Only that library reaches the matrix unit. It takes dense matrices of f32, so
// a sweep first copies any other factor into one: the windows of a convolution
// become its rows.
//
//===----------------------------------------------------------------------===//

#include "Limits.h"
#include "Partition.h"
#include "PassSupport.h"
#include "scull/Dialect/Plan/IR/Schedule.h"
#include "scull/Target/Common/Splitting.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLXPUPRODUCTSPASS
#include "scull/Target/XPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;
using namespace mlir::scull::xpu;

static Dims join(ArrayRef<int64_t> batch, ArrayRef<int64_t> rows,
                 ArrayRef<int64_t> columns) {
  return llvm::to_vector_of<int64_t, 4>(
      llvm::concat<const int64_t>(batch, rows, columns));
}

/// Whether `total` is plainly `x * y`.
static bool isProductOf(ImplicitLocOpBuilder &b, Size total, Size x, Size y) {
  if ((x.isStatic() && y.isStatic()) || x.is(1) || y.is(1))
    return total.isSameAs(x * y);
  auto value = dyn_cast<Value>(total.toFoldResult(b));
  auto op = value ? value.getDefiningOp<arith::MulIOp>() : nullptr;
  return op && std::ranges::is_permutation(
                   std::array{Size(b, op.getLhs()), Size(b, op.getRhs())},
                   std::array{x, y}, std::mem_fn(&Size::isSameAs));
}

namespace {
/// A batch of dense matrices.
struct Matrices {
  View view;
  bool isTransposed = false;
};

/// For a sweep that has no other phase.
class ProductLowering {
public:
  explicit ProductLowering(const SweepInfo &info)
      : info(info), product(*info.product), sweep(info.sweep),
        b(sweep.getLoc(), sweep), sizes(toSizes(b, sweep.getDomain())) {}

  LogicalResult run();

private:
  SmallVector<Size> getSizes(ArrayRef<int64_t> dims) const {
    return llvm::map_to_vector(dims, [&](int64_t dim) { return sizes[dim]; });
  }
  Value count(ArrayRef<int64_t> dims) {
    return scull::product(getSizes(dims)).toValue(b);
  }
  SweepOperand allocate(ArrayRef<int64_t> dims) {
    return {allocateTemporary(b, getSizes(dims), b.getF32Type(),
                              sweep.getCondition()),
            llvm::to_vector(dims)};
  }
  bool isDense(const TileBuffer &buffer, ArrayRef<int64_t> dims);
  /// Copies a factor unless it already is matrices of `rows` and `columns`.
  Matrices takeFactor(size_t side, ArrayRef<int64_t> rows,
                      ArrayRef<int64_t> columns);

  const SweepInfo &info;
  const Product &product;
  SweepOp sweep;
  ImplicitLocOpBuilder b;
  SmallVector<Size> sizes;
};
} // namespace

bool ProductLowering::isDense(const TileBuffer &buffer,
                              ArrayRef<int64_t> dims) {
  if (ArrayRef(buffer.dims) != dims)
    return false;
  if (cast<MemRefType>(buffer.global.getType()).getLayout().isIdentity())
    return true;
  View view = View::of(b, buffer.global);
  return view.strides.back().is(1) &&
         llvm::all_of(llvm::seq<size_t>(1, dims.size()), [&](size_t dim) {
           return isProductOf(b, view.strides[dim - 1], view.strides[dim],
                              view.sizes[dim]);
         });
}

Matrices ProductLowering::takeFactor(size_t side, ArrayRef<int64_t> rows,
                                     ArrayRef<int64_t> columns) {
  const TileBuffer &factor = info.buffers[product.factors[side]];
  bool isTransposed =
      !factor.dims.empty() && llvm::is_contained(rows, factor.dims.back());
  Dims dims = isTransposed ? join(product.batch, columns, rows)
                           : join(product.batch, rows, columns);
  if (isa<BlockArgument>(product.multiply->getOperand(side)) &&
      isDense(factor, dims))
    return {View::of(b, factor.global), isTransposed};
  SweepOperand copy = allocate(dims);
  buildCopySweep(
      b, sizes, SweepOperand{factor.global, llvm::to_vector(factor.dims)}, copy,
      sweep.getCondition(),
      [&](ImplicitLocOpBuilder &body, ValueRange elements) {
        IRMapping constants;
        for (auto constant : sweep.getOps<arith::ConstantOp>())
          body.clone(*constant, constants);
        return product.buildFactor(body, side, elements.front(), constants);
      });
  return {View::of(b, copy.value), isTransposed};
}

LogicalResult ProductLowering::run() {
  const TileBuffer &result = info.buffers[product.result];
  for (const TileBuffer &buffer : info.buffers)
    if (failed(checkBytes(b, buffer.global, sweep.getCondition())))
      return failure();
  // The factor with the result's columns comes second.
  size_t second = !llvm::is_contained(product.own[0], result.dims.back());
  const Dims &rows = product.own[1 - second], &columns = product.own[second];
  // The terms follow the factor that is likelier to be large.
  const TileBuffer &leading =
      info.buffers[*llvm::max_element(product.factors, [&](size_t x, size_t y) {
        return info.buffers[x].dims.size() < info.buffers[y].dims.size();
      })];
  Dims terms = product.summed;
  llvm::stable_sort(terms, [&](int64_t x, int64_t y) {
    return llvm::find(leading.dims, x) < llvm::find(leading.dims, y);
  });

  Matrices x = takeFactor(1 - second, rows, terms),
           w = takeFactor(second, terms, columns);
  for (const Matrices &factor : {x, w})
    if (failed(checkBytes(
            b, factor.view.base, sweep.getCondition(),
            "copies a factor or its windows into {} bytes, but the XPU's "
            "limit is {}: take a smaller batch")))
      return failure();
  Dims dims = join(product.batch, rows, columns);
  SweepOperand wanted = {result.global, llvm::to_vector(result.dims)};
  SweepOperand y = isDense(result, dims) ? wanted : allocate(dims);
  Value batch =
      zeroUnless(b, sweep.getCondition(), Size(b, count(product.batch)))
          .toValue(b);
  Value m = count(rows), n = count(columns), k = count(terms);
  Value xOffset = x.view.offset.toValue(b), wOffset = w.view.offset.toValue(b);
  MatmulOp::create(b, batch, m, n, k, x.view.base, xOffset, x.isTransposed,
                   w.view.base, wOffset, w.isTransposed, getBase(y.value));
  // The library takes no empty sum.
  if (Size(b, k).getStaticOr(0) == 0)
    buildCopySweep(b, sizes, {}, y,
                   conjoin(b, sweep.getCondition(),
                           compare(b, arith::CmpIPredicate::eq, Size(b, k), 0)),
                   [](ImplicitLocOpBuilder &body, ValueRange) -> Value {
                     return arith::ConstantOp::create(body,
                                                      body.getF32FloatAttr(0));
                   });
  if (y.value != wanted.value)
    buildCopySweep(b, sizes, y, wanted, sweep.getCondition());
  return success();
}

/// It has no integers, and a depthwise convolution would give it only a column.
bool xpu::suitsLibrary(const SweepInfo &info) {
  if (!info.product ||
      !info.buffers[info.product->result].getElementType().isF32())
    return false;
  const Product &product = *info.product;
  return product.batch.empty() ||
         (!product.own[0].empty() && !product.own[1].empty());
}

LogicalResult xpu::checkLibrarySchedule(SweepOp sweep) {
  FailureOr<UserSchedule> schedule = UserSchedule::of(sweep);
  if (failed(schedule) || schedule->getTargetKeys().empty())
    return schedule;
  return refuseSchedule(sweep, schedule->getTargetKeys().front())
         << "the vendor's library runs this sweep's contraction, with tiles of "
            "its own. To schedule what follows it, give it fuse = false";
}

static LogicalResult lowerProduct(SweepOp sweep) {
  FailureOr<SweepInfo> info = SweepInfo::analyze(sweep);
  if (failed(info) || !suitsLibrary(*info))
    return info;
  if (failed(checkLibrarySchedule(sweep)))
    return failure();
  if (info->phases.size() > 1) {
    ImplicitLocOpBuilder b(sweep.getLoc(), sweep);
    for (SweepOp part :
         unfuse(b, *info, toSizes(b, sweep.getDomain()), sweep.getCondition()))
      if (failed(lowerProduct(part)))
        return failure();
  } else if (failed(ProductLowering(*info).run())) {
    return failure();
  }
  sweep.erase();
  return success();
}

namespace {
struct ProductsPass : scull::impl::ScullXPUProductsPassBase<ProductsPass> {
  void runOnOperation() override {
    for (SweepOp sweep : getHostOps<SweepOp>(getOperation()))
      if (failed(lowerProduct(sweep)))
        return signalPassFailure();
  }
};
} // namespace
