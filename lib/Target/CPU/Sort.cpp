//===- Sort.cpp - The tasks of a sort -------------------------------------===//
//
// Each element becomes one unsigned integer: a key that has its order, and
// below that its index. No two are equal, so any sort of them is stable. This
// one merges, with no branch that depends on an element.
//
//===----------------------------------------------------------------------===//

#include "LineKernels.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"
#include "scull/Support/Limits.h"
#include "scull/Support/Loops.h"
#include "scull/Target/Common/LineArithmetic.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::plan;
using arith::CmpIPredicate;

constexpr unsigned kIndexBits = 32;
static_assert(kMaxSortedLength < int64_t(1) << kIndexBits);
/// The candidates that are collected before the best of them are picked.
constexpr int64_t kLeastCandidates = 32;
/// What an element costs, beside one of a simple map: to look at, and to sort.
constexpr int64_t kReadWork = 8, kSortWork = 64;
/// Neighbouring lines whose indices fill a cache line.
constexpr int64_t kLineGrain = 8;

namespace {
class SortBuilder {
public:
  SortBuilder(ImplicitLocOpBuilder &builder, SortOp op)
      : b(builder), op(op), lines(Lines::of(b, op)), count(b, op.getCount()),
        capacity(min(lines.length, max(count * 2, kLeastCandidates))),
        scratchSize(capacity * 2),
        packed(b.getIntegerType(
            getElementTypeOrSelf(op.getX()).getIntOrFloatBitWidth() > 32
                ? 128
                : 64)) {}

  void run(const Hardware &target);

private:
  Value pack(Value element, Size index);
  void sortLine(const LineGroup &group, Size column);
  /// Sorts `size` entries at `from`, which is the start of one half of the
  /// scratch. Gives the start of the half in which they end up.
  Size mergeSort(Size from, Size size);
  void merge(Size from, Size middle, Size end, Size to);

  Size wrap(Value value) { return {b, value}; }
  Value number(Type type, const APInt &bits) {
    return arith::ConstantIntOp::create(b, type, bits);
  }
  Value load(Size at) {
    return memref::LoadOp::create(b, scratch, at.toValue(b));
  }
  void store(Value entry, Size at) {
    memref::StoreOp::create(b, entry, scratch, at.toValue(b));
  }
  /// 1 or 0.
  Size isLess(Value x, Value y) {
    Value mask = arith::CmpIOp::create(b, CmpIPredicate::ult, x, y);
    return wrap(arith::IndexCastUIOp::create(b, b.getIndexType(), mask));
  }
  template <typename Op>
  Size shift(Size size, Size bits) {
    Value left = size.toValue(b);
    return wrap(Op::create(b, left, bits.toValue(b)));
  }

  ImplicitLocOpBuilder &b;
  SortOp op;
  Lines lines;
  Size count, capacity, scratchSize;
  IntegerType packed;
  Value scratch;
};
} // namespace

Value SortBuilder::pack(Value element, Size index) {
  Value key = arith::ExtUIOp::create(
      b, packed,
      lines::getSortKey(b, element, op.getIsUnsigned(), op.getDescending()));
  key = arith::ShLIOp::create(
      b, key, number(packed, APInt(packed.getWidth(), kIndexBits)));
  return arith::OrIOp::create(
      b, key, arith::IndexCastUIOp::create(b, packed, index.toValue(b)));
}

/// The lengths of the two runs differ by 1 at most. So half of the entries can
/// be taken from each end, at once and without running out of either.
void SortBuilder::merge(Size from, Size middle, Size end, Size to) {
  Size size = end - from, half = size / 2;
  Carried heads = {from.toValue(b), middle.toValue(b), (middle - 1).toValue(b),
                   (end - 1).toValue(b)};
  heads = buildLoop(b, 0, half, 1, heads, [&](Size step, Carried at) {
    Value left = load(wrap(at[0])), right = load(wrap(at[1]));
    Value lastLeft = load(wrap(at[2])), lastRight = load(wrap(at[3]));
    store(arith::MinUIOp::create(b, left, right), to + step);
    store(arith::MaxUIOp::create(b, lastLeft, lastRight), to + size - 1 - step);
    Size front = isLess(left, right), back = isLess(lastLeft, lastRight);
    return Carried{
        (wrap(at[0]) + front).toValue(b), (wrap(at[1]) + 1 - front).toValue(b),
        (wrap(at[2]) - 1 + back).toValue(b), (wrap(at[3]) - back).toValue(b)};
  });
  buildIf(b, compare(b, CmpIPredicate::ne, size % 2, 0), [&] {
    Value isLeft =
        arith::CmpIOp::create(b, CmpIPredicate::sle, heads[0], heads[2]);
    store(load(wrap(arith::SelectOp::create(b, isLeft, heads[0], heads[1]))),
          to + half);
  });
}

Size SortBuilder::mergeSort(Size from, Size size) {
  Size levels = wrap(buildWhile(
      b, {Size(0).toValue(b)},
      [&](ValueRange level) {
        return compare(b, CmpIPredicate::slt,
                       shift<arith::ShLIOp>(1, wrap(level[0])), size);
      },
      [&](ValueRange level) {
        return Carried{(wrap(level[0]) + 1).toValue(b)};
      })[0]);
  return wrap(buildLoop(
      b, 0, levels, 1, {from.toValue(b)}, [&](Size done, Carried half) {
        Size source = wrap(half[0]), other = capacity - source;
        Size level = levels - done;
        // The entries are in 2^level runs of about one length.
        auto getStart = [&](Size run) {
          return shift<arith::ShRUIOp>(run * size, level);
        };
        buildLoop(b, 0, shift<arith::ShLIOp>(1, level), 2, [&](Size run) {
          Size start = getStart(run), middle = getStart(run + 1),
               end = getStart(run + 2);
          Size first = source + start, second = source + middle,
               last = source + end;
          merge(first, second, last, other + start);
        });
        return Carried{other.toValue(b)};
      })[0]);
}

/// Collects the entries that beat the worst of the best so far, and sorts them
/// whenever there is no room for more. If all are wanted that happens once.
void SortBuilder::sortLine(const LineGroup &group, Size column) {
  Value x = viewFlat(b, op.getX()), output = viewFlat(b, op.getOutput());
  auto hasMore = [&](ValueRange state) {
    return compare(b, CmpIPredicate::slt, wrap(state[0]), lines.length);
  };
  auto collect = [&](ValueRange state) -> Carried {
    Size half = wrap(state[2]);
    Carried filled = buildWhile(
        b, {state[0], state[1]},
        [&](ValueRange now) {
          Value more = hasMore(now);
          return conjoin(
              b, more, compare(b, CmpIPredicate::slt, wrap(now[1]), capacity));
        },
        [&](ValueRange now) -> Carried {
          Size index = wrap(now[0]), size = wrap(now[1]);
          Size at = group.locate(lines.length, index) + column;
          Value entry =
              pack(memref::LoadOp::create(b, x, at.toValue(b)), index);
          store(entry, half + size);
          return {(index + 1).toValue(b),
                  (size + isLess(entry, state[3])).toValue(b)};
        });
    half = mergeSort(half, wrap(filled[1]));
    return {filled[0], count.toValue(b), half.toValue(b),
            load(half + max(count - 1, 0))};
  };
  // The next index, the number of entries, their half, and the entry to beat.
  Value zero = Size(0).toValue(b);
  Carried start = {zero, zero, zero,
                   number(packed, APInt::getAllOnes(packed.getWidth()))};
  Size half = wrap(buildWhile(b, start, hasMore, collect)[2]);
  buildLoop(b, 0, count, 1, [&](Size place) {
    Value index = arith::TruncIOp::create(b, b.getIntegerType(kIndexBits),
                                          load(half + place));
    index = arith::ExtUIOp::create(b, b.getI64Type(), index);
    memref::StoreOp::create(b, index, output,
                            (group.locate(count, place) + column).toValue(b));
  });
}

void SortBuilder::run(const Hardware &target) {
  Size work = lines.length * kReadWork + capacity * kSortWork;
  buildLineTasks(
      b, lines, {work, kLineGrain}, target, [&](const LineGroup &group) {
        scratch =
            memref::AllocOp::create(b, toFoldResults(b, scratchSize), packed);
        buildLoop(b, 0, group.width, 1,
                  [&](Size column) { sortLine(group, column); });
      });
}

void cpu::buildSort(ImplicitLocOpBuilder &b, SortOp op,
                    const Hardware &target) {
  SortBuilder(b, op).run(target);
}
