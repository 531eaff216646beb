//===- Pieces.cpp - Cut a phase where its masks change --------------------===//

#include "Pieces.h"

#include "Schedule.h"
#include "Strided.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Support/DeadOps.h"

#include <set>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::plan;

/// Bound the code that one phase becomes. A join has a piece for each part.
constexpr size_t kMaxPieces = 9;
constexpr size_t kMaxOps = 2048;
/// Less work than this does not repay compiling the pieces.
constexpr int64_t kLeastElements = 256;
/// Rows of a multiple of this leave no lane idle.
constexpr int64_t kWholeVectors = 16;

namespace {
/// An index as `base` + `constant` + the sum of each loop's index times its
/// stride. `base` is what is known only at run time.
struct Linear {
  bool isInvariant() const {
    return llvm::all_of(strides, [](Size stride) { return stride.is(0); });
  }
  Linear times(Size factor) const;

  SmallVector<Size, 4> strides;
  Size base;
  int64_t constant = 0;
};

/// A condition that holds in a range of the domain along one loop.
struct Window {
  Value condition;
  size_t loop;
  int64_t begin, end;
};

class Splitter {
public:
  explicit Splitter(linalg::GenericOp phase)
      : phase(phase), b(phase.getLoc(), phase), loops(getLoopSizes(b, phase)) {}

  void run(ArrayRef<Size> origin, ArrayRef<Size> domain);

private:
  /// With an `origin`, the loops count from the start of the sweep's domain.
  std::optional<Linear> analyze(Value index, ArrayRef<Size> origin = {});
  SmallVector<Window> findWindows(ArrayRef<Size> origin);
  /// Builds the part of the phase that lies from `begins` to `ends`.
  void buildPiece(ArrayRef<Size> origin, ArrayRef<Window> windows,
                  ArrayRef<int64_t> begins, ArrayRef<int64_t> ends);
  /// Folds the body, and makes inputs of the reads that need no mask.
  void simplify();
  Value readPlainly(ReadOp read);

  linalg::GenericOp phase;
  ImplicitLocOpBuilder b;
  SmallVector<Size> loops;
};
} // namespace

Linear Linear::times(Size factor) const {
  Linear result = {llvm::map_to_vector<4>(strides, [&](Size stride) {
    return stride.is(0) ? 0 : stride * factor;
  })};
  if (factor.isStatic())
    result.constant = (constant * factor).getStatic();
  Size rest = base + (factor.isStatic() ? 0 : constant);
  result.base = rest.is(0) ? 0 : rest * factor;
  return result;
}

/// The loop whose index `op` adds to its `origin`.
static std::optional<uint64_t> matchPosition(Operation *op,
                                             ArrayRef<Size> origin) {
  if (origin.empty() || !isa_and_nonnull<arith::AddIOp>(op))
    return std::nullopt;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  for (unsigned side : {0, 1})
    if (auto loop = op->getOperand(side).getDefiningOp<linalg::IndexOp>();
        loop &&
        origin[loop.getDim()].isSameAs(Size(b, op->getOperand(1 - side))))
      return loop.getDim();
  return std::nullopt;
}

std::optional<Linear> Splitter::analyze(Value index, ArrayRef<Size> origin) {
  Linear result = {SmallVector<Size, 4>(loops.size(), 0)};
  Operation *op = index.getDefiningOp();
  if (!index.getType().isIndex())
    return std::nullopt;
  if (std::optional<int64_t> constant = getConstantIntValue(index)) {
    result.constant = *constant;
  } else if (index.getParentBlock() != phase.getBody()) {
    result.base = Size(b, index);
  } else if (auto loop = dyn_cast_if_present<linalg::IndexOp>(op)) {
    result.strides[loop.getDim()] = 1;
    if (!origin.empty() && origin[loop.getDim()].isStatic())
      result.constant = -origin[loop.getDim()].getStatic();
    else if (!origin.empty())
      return std::nullopt;
  } else if (std::optional<uint64_t> dim = matchPosition(op, origin)) {
    result.strides[*dim] = 1;
  } else {
    if (!isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
      return std::nullopt;
    std::optional<Linear> x = analyze(op->getOperand(0), origin);
    std::optional<Linear> y = analyze(op->getOperand(1), origin);
    if (!x || !y || (isa<arith::MulIOp>(op) && !y->isInvariant()))
      return std::nullopt;
    if (isa<arith::MulIOp>(op))
      return x->times(y->base + y->constant);
    Linear term = y->times(isa<arith::SubIOp>(op) ? -1 : 1);
    for (size_t loop : llvm::seq(loops.size()))
      result.strides[loop] = x->strides[loop] + term.strides[loop];
    result.base = x->base + term.base;
    result.constant = (Size(x->constant) + term.constant).getStatic();
  }
  return result;
}

SmallVector<Window> Splitter::findWindows(ArrayRef<Size> origin) {
  // Sums and differences of such numbers cannot overflow.
  constexpr int kSafeBits = 60;
  SmallVector<Window> windows;
  for (auto test : phase.getOps<arith::CmpIOp>()) {
    std::optional<int64_t> size = getConstantIntValue(test.getRhs());
    if (test.getPredicate() != arith::CmpIPredicate::ult || !size ||
        !llvm::isUInt<kSafeBits>(*size))
      continue;
    std::optional<Linear> index = analyze(test.getLhs(), origin);
    if (!index || !llvm::isInt<kSafeBits>(index->constant))
      continue;
    Size *unit = llvm::find_if(
        index->strides, [](Size each) { return each.is(1) || each.is(-1); });
    if (unit == index->strides.end())
      continue;
    size_t loop = unit - index->strides.begin();
    int64_t begin =
        unit->is(1) ? -index->constant : index->constant - *size + 1;
    *unit = 0;
    if (index->isInvariant() && index->base.is(0))
      windows.push_back({test, loop, begin, begin + *size});
  }
  return windows;
}

Value Splitter::readPlainly(ReadOp read) {
  if (matchPattern(read.getMask(), m_Zero())) {
    OpBuilder inside(read);
    return arith::ConstantOp::create(inside, read.getLoc(),
                                     b.getZeroAttr(read.getType()));
  }
  std::optional<Linear> index = matchPattern(read.getMask(), m_One())
                                    ? analyze(read.getIndex())
                                    : std::nullopt;
  if (!index)
    return {};
  auto used = llvm::filter_to_vector(
      llvm::seq<unsigned>(loops.size()),
      [&](unsigned loop) { return !index->strides[loop].is(0); });
  // A transposed read is known by its contiguous dimension, which comes last.
  std::stable_partition(used.begin(), used.end(), [&](unsigned loop) {
    return !index->strides[loop].is(1);
  });
  SmallVector<Size> sizes, strides;
  for (unsigned loop : used) {
    sizes.push_back(loops[loop]);
    strides.push_back(index->strides[loop]);
  }
  Value view = memref::ReinterpretCastOp::create(
      b, read.getSource(), (index->base + index->constant).toFoldResult(b),
      toFoldResults(b, sizes), toFoldResults(b, strides));
  return appendInput(phase, {view, AffineMap::getMultiDimMapWithTargets(
                                       loops.size(), used, b.getContext())});
}

void Splitter::simplify() {
  for (Operation &op : llvm::make_early_inc_range(*phase.getBody())) {
    SmallVector<Value> results;
    OpBuilder inside(&op);
    // Folding could rewrite an accumulation past recognition.
    if (auto read = dyn_cast<ReadOp>(op))
      results = {readPlainly(read)};
    else if (isa<arith::AndIOp, arith::SelectOp>(op) && !isAccumulation(op))
      (void)inside.tryFold(&op, results);
    if (!results.empty() && results.front())
      op.replaceAllUsesWith(results);
  }
  eraseDeadOps(*phase.getBody());
}

/// Makes one loop of the last two of `piece`, if rows that do not fill their
/// last vector follow each other in every operand. Only a mask kept them apart.
static void joinRows(linalg::GenericOp piece) {
  unsigned rank = piece.getNumLoops();
  int64_t length = rank < 2 ? 0 : piece.getStaticLoopRanges().back();
  auto isRowIndex = [&](linalg::IndexOp index) {
    return index.getDim() + 2 >= rank;
  };
  if (length <= 0 || length % kWholeVectors == 0 ||
      piece.getNumReductionLoops() > 0 ||
      llvm::any_of(piece.getOps<linalg::IndexOp>(), isRowIndex))
    return;
  auto operands =
      llvm::map_to_vector(piece->getOpOperands(), [&](OpOperand &operand) {
        return Indexed{operand.get(), piece.getMatchingIndexingMap(&operand)};
      });
  for (const Indexed &operand : operands)
    if (std::optional<int64_t> step = getStride(operand, rank - 1);
        !step || getStride(operand, rank - 2) != *step * length)
      return;

  ImplicitLocOpBuilder b(piece.getLoc(), piece);
  SmallVector<Size> loops = getLoopSizes(b, piece);
  loops[rank - 1] = loops[rank - 2] * length;
  SmallVector<AffineMap> maps;
  for (auto [number, operand] : llvm::enumerate(operands)) {
    Strided memory = Strided::of(b, operand);
    SmallVector<Size> sizes, strides;
    SmallVector<unsigned> own;
    for (AffineExpr index : operand.map.getResults()) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (!loop || loop.getPosition() == rank - 2)
        continue;
      sizes.push_back(loops[loop.getPosition()]);
      strides.push_back(memory.strides[loop.getPosition()]);
      own.push_back(std::min(loop.getPosition(), rank - 2));
    }
    piece->setOperand(number, memory.view(b, 0, sizes, strides));
    maps.push_back(
        AffineMap::getMultiDimMapWithTargets(rank - 1, own, b.getContext()));
  }
  piece.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
  piece.setIteratorTypesAttr(
      b.getArrayAttr(piece.getIteratorTypes().getValue().drop_back()));
}

void Splitter::buildPiece(ArrayRef<Size> origin, ArrayRef<Window> windows,
                          ArrayRef<int64_t> begins, ArrayRef<int64_t> ends) {
  SmallVector<Size> offsets(loops.size(), 0), extents(loops);
  for (size_t loop : llvm::seq(loops.size())) {
    if (begins[loop] == ends[loop])
      continue;
    // Arithmetic goes where the builder of its operands stands.
    Size start(b, origin[loop].toFoldResult(b));
    auto locate = [&](int64_t cut) {
      return min(max(cut - start, 0), loops[loop]);
    };
    offsets[loop] = begins[loop] == 0 ? 0 : locate(begins[loop]);
    // The minimum changes nothing, but shows a bound.
    extents[loop] = min(locate(ends[loop]) - offsets[loop],
                        min(loops[loop], ends[loop] - begins[loop]));
  }
  IRMapping values;
  linalg::GenericOp piece = clonePart(b, phase, offsets, extents, values);
  auto inside = ImplicitLocOpBuilder::atBlockBegin(b.getLoc(), piece.getBody());
  for (auto [condition, loop, begin, end] : windows)
    if (begins[loop] != ends[loop])
      values.lookup(condition).replaceAllUsesWith(arith::ConstantIntOp::create(
          inside, begin <= begins[loop] && ends[loop] <= end, 1));
  Splitter(piece).simplify();
  joinRows(piece);
}

/// Those that are needed outside all windows, and so in every piece.
static size_t countSharedOps(linalg::GenericOp phase,
                             ArrayRef<Window> windows) {
  DenseSet<Value> masks(
      llvm::from_range,
      llvm::map_range(windows, std::mem_fn(&Window::condition)));
  for (auto both : phase.getOps<arith::AndIOp>())
    if (masks.contains(both.getLhs()) || masks.contains(both.getRhs()))
      masks.insert(both);
  SetVector<Operation *> needed;
  needed.insert(phase.getBody()->getTerminator());
  for (size_t next = 0; next < needed.size(); ++next) {
    OperandRange operands = needed[next]->getOperands();
    bool isOutside =
        isa<arith::SelectOp>(needed[next]) && masks.contains(operands.front());
    for (Value operand : isOutside ? operands.take_back() : operands)
      if (Operation *op = operand.getDefiningOp();
          op && op->getBlock() == phase.getBody())
        needed.insert(op);
  }
  return needed.size();
}

void Splitter::run(ArrayRef<Size> origin, ArrayRef<Size> domain) {
  SmallVector<Window> windows = findWindows(origin);
  // What lies under a narrow window is in few of the pieces.
  auto narrow = llvm::filter_to_vector(windows, [&](const Window &window) {
    return window.end - window.begin <= domain[window.loop].getStaticOr(0) / 2;
  });
  size_t affordable = std::min(std::max(kMaxPieces, windows.size() + 2),
                               kMaxOps / countSharedOps(phase, narrow));
  // A loop that is not cut has the one range from 0 to 0.
  SmallVector<SmallVector<int64_t>> cuts(loops.size(), {0, 0});
  bool isCut = false;
  for (size_t loop : llvm::reverse(llvm::seq(loops.size()))) {
    int64_t size = domain[loop].getStaticOr(0);
    std::set<int64_t> places = {0, size};
    for (const Window &window : windows)
      if (window.loop == loop)
        for (int64_t place : {window.begin, window.end})
          places.insert(std::clamp<int64_t>(place, 0, size));
    if (places.size() < 3 || places.size() - 1 > affordable)
      continue;
    affordable /= places.size() - 1;
    cuts[loop].assign(places.begin(), places.end());
    isCut = true;
  }
  if (!isCut)
    return;
  auto counts = llvm::map_to_vector(
      cuts, [](ArrayRef<int64_t> places) { return std::ssize(places) - 1; });
  for (int64_t number : llvm::seq(computeProduct(counts))) {
    SmallVector<int64_t> begins, ends;
    for (auto [places, index] :
         llvm::zip_equal(cuts, delinearize(number, computeStrides(counts)))) {
      begins.push_back(places[index]);
      ends.push_back(places[index + 1]);
    }
    buildPiece(origin, windows, begins, ends);
  }
  phase.erase();
}

void cpu::cutIntoPieces(linalg::GenericOp phase, ArrayRef<Size> origin,
                        ArrayRef<Size> domain) {
  int64_t elements = 1;
  for (Size size : domain)
    elements =
        std::min(elements * size.getStaticOr(kLeastElements), kLeastElements);
  if (!phase.getOps<ReadOp>().empty() && elements >= kLeastElements)
    Splitter(phase).run(origin, domain);
}
