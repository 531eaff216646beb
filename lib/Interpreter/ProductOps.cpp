//===- ProductOps.cpp - The reference for contractions --------------------===//
//
// A model has billions of products, so their error bounds are summed in plain
// loops over doubles, and not through `Real`.
//
//===----------------------------------------------------------------------===//

#include "Products.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::scull::reference {

/// The most roundings that a term of a blocked sum of products goes through.
constexpr int64_t kMaxProductDepth = 256;
/// Terms are added in doubles in blocks of so many, and those in long doubles.
constexpr int64_t kBlockLength = 64;
/// How many columns are computed together, so that their terms stay in cache.
constexpr int64_t kPanelWidth = 16;

namespace {
/// What the bound of a sum of products needs of some lines of a matrix. The
/// lines are interleaved.
struct Panel {
  Panel(const Matrices &source, int64_t matrix, int64_t first, int64_t width);

  /// A magnitude is 0 for a value that is not finite.
  std::vector<double> values, magnitudes, bounds;
  /// For each line: whether it has only exact integers, and whether it has an
  /// element whose sign is not certain.
  SmallVector<bool, kPanelWidth> isIntegral, mayChangeSign;
};
} // namespace

static Matrices toMatrices(const Array &array, ArrayRef<int64_t> batchAxes,
                           ArrayRef<int64_t> summedAxes) {
  ArrayRef<int64_t> shape = array.spec.shape;
  SmallVector<int64_t> strides = computeSuffixProduct(shape),
                       free = llvm::to_vector(llvm::seq(std::ssize(shape)));
  auto locate = [&](const SmallVector<int64_t> &axes) {
    std::vector<int64_t> offsets;
    SmallVector<int64_t> sizes;
    for (int64_t axis : axes)
      sizes.push_back(shape[axis]);
    forEachIndex(sizes, [&](Index index) {
      int64_t &offset = offsets.emplace_back();
      for (auto [axis, position] : llvm::zip_equal(axes, index))
        offset += position * strides[axis];
    });
    llvm::erase_if(
        free, [&](int64_t axis) { return llvm::is_contained(axes, axis); });
    return offsets;
  };
  auto batch = locate(wrapAxes(batchAxes, std::ssize(shape)));
  auto terms = locate(wrapAxes(summedAxes, std::ssize(shape)));
  auto lines = locate(SmallVector<int64_t>(free));
  return {std::ssize(batch), std::ssize(lines), std::ssize(terms),
          [=](int64_t matrix, int64_t line, int64_t term) {
            return array[batch[matrix] + lines[line] + terms[term]];
          }};
}

Panel::Panel(const Matrices &source, int64_t matrix, int64_t first,
             int64_t width)
    : values(source.terms * width), magnitudes(values), bounds(values),
      isIntegral(width, true), mayChangeSign(width, false) {
  for (int64_t line : llvm::seq(std::min(width, source.lines - first)))
    for (int64_t term : llvm::seq(source.terms)) {
      Element x = source.get(matrix, first + line, term);
      int64_t at = term * width + line;
      values[at] = x.real;
      magnitudes[at] = std::isfinite(x.real) ? std::abs(x.real) : 0;
      bounds[at] = x.bound;
      isIntegral[line] &= x.bound == 0 && x.real == std::floor(x.real);
      mayChangeSign[line] |= x.bound > 0 && !(std::abs(x.real) > x.bound);
    }
}

/// The products of one row with a panel of columns. The bounds hold whether or
/// not a product is rounded before it is added.
static std::array<Element, kPanelWidth>
multiplyReals(const Panel &row, const Panel &columns,
              const Precision &precision) {
  int64_t length = std::ssize(row.values);
  std::array<long double, kPanelWidth> totals = {};
  std::array<double, kPanelWidth> magnitudes = {}, inherited = {};
  for (int64_t start = 0; start < length; start += kBlockLength) {
    std::array<double, kPanelWidth> block = {};
    for (int64_t term :
         llvm::seq(start, std::min(start + kBlockLength, length))) {
      double value = row.values[term], magnitude = row.magnitudes[term],
             bound = row.bounds[term];
      for (int64_t column = 0; column < kPanelWidth; ++column) {
        int64_t at = term * kPanelWidth + column;
        block[column] += value * columns.values[at];
        magnitudes[column] += magnitude * columns.magnitudes[at];
        inherited[column] += (magnitude + bound) * columns.bounds[at] +
                             bound * columns.magnitudes[at];
      }
    }
    for (auto [total, part] : llvm::zip_equal(totals, block))
      total += part;
  }

  std::array<Element, kPanelWidth> results;
  auto depth = static_cast<double>(std::min(length, kMaxProductDepth));
  for (auto [column, result] : llvm::enumerate(results)) {
    auto value = static_cast<double>(totals[column]);
    double size = magnitudes[column] + inherited[column];
    double bound = inherited[column] + depth * precision.unit * size +
                   static_cast<double>(length) * precision.smallest;
    bool isExact =
        size == 0 || (row.isIntegral[0] && columns.isIntegral[column] &&
                      size * precision.unit <= 1);
    // Some order of addition may overflow, or an operand is undecided.
    if (!(size + bound <= precision.largest))
      bound = INFINITY;
    else if (!std::isfinite(value))
      bound =
          row.mayChangeSign[0] || columns.mayChangeSign[column] ? INFINITY : 0;
    else if (isExact)
      bound = 0;
    result = {{.real = value}, bound};
  }
  return results;
}

std::vector<Element> multiply(const Matrices &lhs, const Matrices &rhs,
                              ElementType type) {
  int64_t height = lhs.lines, width = rhs.lines;
  std::vector<Element> out(lhs.count * height * width);
  if (!isFloat(type)) {
    for (auto [at, element] : llvm::enumerate(out)) {
      auto position = static_cast<int64_t>(at);
      int64_t matrix = position / width / height;
      uint64_t total = 0;
      double bound = 0;
      for (int64_t term : llvm::seq(lhs.terms)) {
        Element x = lhs.get(matrix, position / width % height, term),
                y = rhs.get(matrix, position % width, term);
        total += uint64_t(x.integer) * uint64_t(y.integer);
        bound += x.bound + y.bound;
      }
      element = makeInteger(total, type, bound);
    }
    return out;
  }
  for (int64_t matrix : llvm::seq(lhs.count)) {
    std::vector<Panel> rows;
    for (int64_t row : llvm::seq(height))
      rows.emplace_back(lhs, matrix, row, 1);
    for (int64_t first = 0; first < width; first += kPanelWidth) {
      Panel columns(rhs, matrix, first, kPanelWidth);
      for (int64_t row : llvm::seq(height))
        std::copy_n(
            multiplyReals(rows[row], columns, Precision::of(type)).begin(),
            std::min(kPanelWidth, width - first),
            &out[(matrix * height + row) * width + first]);
    }
  }
  return out;
}

Results evaluateProduct(const Evaluator &e) {
  auto op = dyn_cast<ContractOp>(e.op);
  if (!op)
    return {};
  TensorSpec spec = e.getResultSpec();
  if (spec.getNumElements() == 0)
    return {Array(spec, {})};
  return {Array(
      spec,
      multiply(toMatrices(e[op.getLhs()], op.getLhsBatch(), op.getLhsSummed()),
               toMatrices(e[op.getRhs()], op.getRhsBatch(), op.getRhsSummed()),
               spec.element))};
}

} // namespace mlir::scull::reference
