//===- ScalarKernels.cpp - Line ops for devices with many threads ---------===//

#include "scull/Target/Common/ScalarKernels.h"

#include "scull/Dialect/Plan/IR/Requirements.h"
#include "scull/Support/HostOps.h"
#include "scull/Support/Limits.h"
#include "scull/Target/Common/LineArithmetic.h"
#include "scull/Target/Common/View.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::device;
using namespace mlir::scull::lines;
using namespace mlir::scull::plan;
using arith::CmpIPredicate;

/// One thread goes through so many elements faster than another kernel starts.
constexpr int64_t kShortLine = 32;
/// A long line is summed in up to so many parts, unless there are so many lines
/// that each thread can have its own.
constexpr int64_t kMostParts = 4096, kManyLines = 16384;

/// No line is so long.
constexpr double kHeadroom = 0x1p50;

namespace {
/// One of the lines of an array of [outer, any length, inner].
struct Line {
  Size locate(Size length, Size index) const {
    return (outer * length + index) * inner + column;
  }

  Size outer, column, inner;
};

/// The indices of the elements of each line, in sorted order.
struct Order {
  Value buffer;
  Size start;
};

/// Where a line's indices are, and how they compare.
struct SortedArray {
  Value buffer;
  Lines lines;
  bool isUnsigned = false, isDescending = false;
};

class LineBuilder {
public:
  LineBuilder(Operation *op, ScalarDevice &device)
      : b(op->getLoc(), op), device(device), lines(Lines::of(b, op)) {}

  void build(ScanOp op);
  void build(SortOp op);
  void build(ScatterOp op);

private:
  /// Launches a thread for each of `count` places in each line of `shape`.
  void forEach(const Lines &shape, Size count,
               function_ref<void(const Line &, Size)> body);
  Value load(Value buffer, Size index) {
    return device.load(b, getBase(buffer), index);
  }
  void store(Value element, Value buffer, Size index) {
    device.store(b, element, getBase(buffer), index);
  }
  Value allocate(Size count, Type element) {
    return memref::AllocOp::create(b, toFoldResults(b, count), element);
  }
  Size wrap(Value value) { return {b, value}; }

  /// A running sum of floats is its value and what its additions have lost, and
  /// the same of scaled terms, for when the value has overflowed on the way.
  Carried addTerm(Carried sum, Value term);
  Carried addSums(Carried sum, ArrayRef<Value> other);
  Value scale(Value x, double factor) {
    return arith::MulFOp::create(
        b, x,
        arith::ConstantOp::create(b, b.getFloatAttr(x.getType(), factor)));
  }
  Value getTotal(const Carried &sum);

  Order sort(const SortedArray &array);
  Size loadIndex(const Order &order, Size at) {
    return wrap(arith::IndexCastUIOp::create(
        b, b.getIndexType(), load(order.buffer, order.start + at)));
  }
  void storeIndex(Size index, const Order &order, Size at) {
    store(arith::IndexCastUIOp::create(b, b.getI32Type(), index.toValue(b)),
          order.buffer, order.start + at);
  }
  Value loadKey(const SortedArray &array, const Line &line, Size index) {
    return getSortKey(
        b, load(array.buffer, line.locate(array.lines.length, index)),
        array.isUnsigned, array.isDescending);
  }
  /// Of two equal keys, the one with the lesser index comes first.
  Value precedes(Value key, Size index, Value otherKey, Size otherIndex);
  void mergeRuns(const SortedArray &array, Size width, const Order &from,
                 const Order &to);

  ImplicitLocOpBuilder b;
  ScalarDevice &device;
  Lines lines;
};
} // namespace

void LineBuilder::forEach(const Lines &shape, Size count,
                          function_ref<void(const Line &, Size)> body) {
  if (shape.outer.is(0) || count.is(0) || shape.inner.is(0))
    return;
  device.launch(b, shape.outer * count * shape.inner, [&](Size thread) {
    Size column = thread % shape.inner, row = thread / shape.inner;
    body({row / count, column, shape.inner}, row % count);
  });
}

//===----------------------------------------------------------------------===//
// Running sums
//===----------------------------------------------------------------------===//

Carried LineBuilder::addSums(Carried sum, ArrayRef<Value> other) {
  for (size_t at = 0; at < sum.size(); at += 2) {
    if (at + 1 < sum.size()) {
      Value lost = add(b, sum[at + 1], getLoss(b, sum[at], other[at]));
      sum[at + 1] = other[at + 1] ? add(b, lost, other[at + 1]) : lost;
    }
    sum[at] = add(b, sum[at], other[at]);
  }
  return sum;
}

Carried LineBuilder::addTerm(Carried sum, Value term) {
  if (sum.size() == 1)
    return addSums(std::move(sum), term);
  return addSums(std::move(sum),
                 {term, Value(), scale(term, 1 / kHeadroom), Value()});
}

Value LineBuilder::getTotal(const Carried &sum) {
  if (sum.size() == 1)
    return sum[0];
  Value plain = add(b, sum[0], getCorrection(b, sum[1]));
  Value scaled = scale(add(b, sum[2], getCorrection(b, sum[3])), kHeadroom);
  Value isFinite = arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ,
                                         arith::SubFOp::create(b, plain, plain),
                                         getZero(b, plain.getType()));
  return arith::SelectOp::create(b, isFinite, plain, scaled);
}

/// Sums each part of a line, then those sums, and then each part again.
void LineBuilder::build(ScanOp op) {
  Type element = getElementTypeOrSelf(op.getX());
  Size step = max(ceilDiv(lines.length, kMostParts), 2 * kShortLine);
  if ((lines.outer * lines.inner).getStaticOr(0) >= kManyLines)
    step = max(lines.length, 1);
  Size parts = ceilDiv(lines.length, step);
  size_t words = element.isInteger() ? 1 : 4;
  auto getZeros = [&] { return Carried(words, getZero(b, element)); };
  auto sumPart = [&](const Line &line, Size part, const Carried &start,
                     bool stores) {
    Size first = part * step, end = min(first + step, lines.length);
    return buildLoop(
        b, first, end, 1, start, [&](Size done, const Carried &before) {
          Size at = line.locate(
              lines.length, op.getReverse() ? lines.length - 1 - done : done);
          Carried after = addTerm(before, load(op.getX(), at));
          if (stores)
            store(getTotal(op.getExclusive() ? before : after), op.getOutput(),
                  at);
          return after;
        });
  };
  if (parts.getStaticOr(2) <= 1)
    return forEach(lines, parts, [&](const Line &line, Size) {
      sumPart(line, 0, getZeros(), /*stores=*/true);
    });

  SmallVector<Value> totals(words);
  for (Value &buffer : totals)
    buffer = allocate(lines.outer * parts * lines.inner, element);
  auto loadSum = [&](Size at) {
    return llvm::to_vector_of<Value>(llvm::map_range(
        totals, [&](Value buffer) { return load(buffer, at); }));
  };
  auto storeSum = [&](const Carried &sum, Size at) {
    for (auto [value, buffer] : llvm::zip_equal(sum, totals))
      store(value, buffer, at);
  };
  forEach(lines, parts, [&](const Line &line, Size part) {
    Carried sum = sumPart(line, part, getZeros(), /*stores=*/false);
    storeSum(sum, line.locate(parts, part));
  });
  forEach(lines, 1, [&](const Line &line, Size) {
    buildLoop(b, 0, parts, 1, getZeros(), [&](Size part, Carried sum) {
      Size at = line.locate(parts, part);
      Carried own = loadSum(at);
      storeSum(sum, at);
      return addSums(std::move(sum), own);
    });
  });
  forEach(lines, parts, [&](const Line &line, Size part) {
    sumPart(line, part, loadSum(line.locate(parts, part)), /*stores=*/true);
  });
}

//===----------------------------------------------------------------------===//
// Sorts
//===----------------------------------------------------------------------===//

Value LineBuilder::precedes(Value key, Size index, Value otherKey,
                            Size otherIndex) {
  Value isLess = arith::CmpIOp::create(b, CmpIPredicate::ult, key, otherKey);
  Value isTied = arith::CmpIOp::create(b, CmpIPredicate::eq, key, otherKey);
  Value isEarlier = compare(b, CmpIPredicate::ult, index, otherIndex);
  return arith::OrIOp::create(b, isLess, conjoin(b, isTied, isEarlier));
}

/// Each entry searches the other run of its pair for its place in both.
void LineBuilder::mergeRuns(const SortedArray &array, Size width,
                            const Order &from, const Order &to) {
  Size length = array.lines.length;
  forEach(array.lines, length, [&](const Line &line, Size place) {
    Size index = loadIndex(from, line.locate(length, place));
    Value key = loadKey(array, line, index);
    Size own = place / width * width;
    Size pair = place / (width * 2) * (width * 2);
    Size other = min(pair * 2 + width - own, length);
    Carried range = {other.toValue(b), min(other + width, length).toValue(b)};
    range = buildWhile(
        b, range,
        [&](ValueRange ends) {
          return compare(b, CmpIPredicate::ult, wrap(ends[0]), wrap(ends[1]));
        },
        [&](ValueRange ends) -> Carried {
          Size middle = (wrap(ends[0]) + wrap(ends[1])) / 2;
          Size rival = loadIndex(from, line.locate(length, middle));
          Value isAfter =
              precedes(loadKey(array, line, rival), rival, key, index);
          Value low = arith::SelectOp::create(b, isAfter,
                                              (middle + 1).toValue(b), ends[0]);
          return {low, arith::SelectOp::create(b, isAfter, ends[1],
                                               middle.toValue(b))};
        });
    Size merged = pair + (place - own) + (wrap(range[0]) - other);
    storeIndex(index, to, line.locate(length, merged));
  });
}

/// Short runs are sorted by counting, and then merged between the two halves of
/// a buffer.
Order LineBuilder::sort(const SortedArray &array) {
  Size length = array.lines.length;
  Size half = array.lines.outer * length * array.lines.inner;
  bool isShort = length.getStaticOr(INT64_MAX) <= kShortLine;
  Order order = {allocate(half * (isShort ? 1 : 2), b.getI32Type()), 0};
  forEach(array.lines, length, [&](const Line &line, Size index) {
    Value key = loadKey(array, line, index);
    Size first = index / kShortLine * kShortLine;
    Size end = min(first + kShortLine, length);
    Carried place = buildLoop(
        b, first, end, 1, {first.toValue(b)}, [&](Size rival, Carried count) {
          Value isAfter =
              precedes(loadKey(array, line, rival), rival, key, index);
          Value next = (wrap(count[0]) + 1).toValue(b);
          return Carried{arith::SelectOp::create(b, isAfter, next, count[0])};
        });
    storeIndex(index, order, line.locate(length, wrap(place[0])));
  });
  if (isShort)
    return order;
  Carried state = {Size(kShortLine).toValue(b), Size(0).toValue(b)};
  state = buildWhile(
      b, state,
      [&](ValueRange now) {
        return compare(b, CmpIPredicate::slt, wrap(now[0]),
                       min(length, kMaxSortedLength));
      },
      [&](ValueRange now) -> Carried {
        Size width = wrap(now[0]), from = wrap(now[1]), to = half - from;
        mergeRuns(array, width, {order.buffer, from}, {order.buffer, to});
        return {(width * 2).toValue(b), to.toValue(b)};
      });
  return {order.buffer, wrap(state[1])};
}

void LineBuilder::build(SortOp op) {
  Order order =
      sort({op.getX(), lines, op.getIsUnsigned(), op.getDescending()});
  Size count(b, op.getCount());
  forEach(lines, count, [&](const Line &line, Size place) {
    Size index = loadIndex(order, line.locate(lines.length, place));
    store(arith::IndexCastOp::create(b, b.getI64Type(), index.toValue(b)),
          op.getOutput(), line.locate(count, place));
  });
}

//===----------------------------------------------------------------------===//
// Scatters
//===----------------------------------------------------------------------===//

/// One thread makes all updates of an element, in order. Many updates are first
/// sorted by their indices, so that the thread of the first finds the others.
void LineBuilder::build(ScatterOp op) {
  if (op.getX() != op.getOutput()) {
    Size bytes = lines.outer * lines.length * lines.inner *
                 getElementBytes(op.getX().getType());
    rt::CopyOp::create(b, bytes.toValue(b), op.getX(), op.getOutput());
  }
  Size count(b, op.getCount());
  Lines indices = {op.getSharedOuter() ? 1 : lines.outer, count,
                   op.getSharedInner() ? 1 : lines.inner};
  auto locate = [&](const Line &line, Size update) {
    return Line{op.getSharedOuter() ? 0 : line.outer,
                op.getSharedInner() ? 0 : line.column, indices.inner}
        .locate(count, update);
  };
  // An index may have fewer bits than the array's, so one outside becomes -1.
  // As an unsigned number that is too large, as every negative one is.
  Type word = b.getI64Type();
  Value length =
      b.createOrFold<arith::IndexCastOp>(word, lines.length.toValue(b));
  auto getTarget = [&](const Line &line, Size update) {
    Value target = load(op.getIndex(), locate(line, update));
    if (target.getType() != word)
      target = arith::ExtSIOp::create(b, word, target);
    Value exists = arith::CmpIOp::create(b, CmpIPredicate::ult, target, length);
    target = arith::IndexCastOp::create(b, b.getIndexType(), target);
    return wrap(
        arith::SelectOp::create(b, exists, target, Size(-1).toValue(b)));
  };
  auto isInside = [&](Size target) {
    return compare(b, CmpIPredicate::sge, target, 0);
  };
  auto apply = [&](const Line &line, Size update, Size target) {
    Value element = load(op.getUpdates(), line.locate(count, update));
    Size at = line.locate(lines.length, target);
    if (op.getCombiner() != Combiner::assign)
      element = arith::getReductionOp(op.getCombiner(), b, b.getLoc(),
                                      load(op.getOutput(), at), element);
    store(element, op.getOutput(), at);
  };
  if (count.getStaticOr(INT64_MAX) <= kShortLine)
    return forEach(lines, min(count, 1), [&](const Line &line, Size) {
      buildLoop(b, 0, count, 1, [&](Size update) {
        Size target = getTarget(line, update);
        buildIf(b, isInside(target), [&] { apply(line, update, target); });
      });
    });

  requireAtMost(b, count, kMaxSortedLength,
                "scatters {} updates along an axis, but the limit is {}");
  Order order = sort({op.getIndex(), indices});
  forEach(lines, count, [&](const Line &line, Size first) {
    auto getUpdate = [&](Size place) {
      return loadIndex(order, locate(line, place));
    };
    auto isAimedAt = [&](Size place, Size target) {
      Value exists = compare(b, CmpIPredicate::ult, place, count);
      Size own = getTarget(line, getUpdate(min(max(place, 0), count - 1)));
      return conjoin(b, exists, compare(b, CmpIPredicate::eq, own, target));
    };
    Size target = getTarget(line, getUpdate(first));
    Value follows = isAimedAt(first - 1, target);
    Value leads = arith::XOrIOp::create(b, follows,
                                        arith::ConstantIntOp::create(b, 1, 1));
    buildIf(b, conjoin(b, leads, isInside(target)), [&] {
      buildWhile(
          b, {first.toValue(b)},
          [&](ValueRange place) { return isAimedAt(wrap(place[0]), target); },
          [&](ValueRange place) {
            apply(line, getUpdate(wrap(place[0])), target);
            return Carried{(wrap(place[0]) + 1).toValue(b)};
          });
    });
  });
}

LogicalResult device::lowerLineOps(Operation *function, ScalarDevice &device) {
  for (Operation *op : getHostOps(function)) {
    if (!isLineOp(op))
      continue;
    if (!cast<DestinationStyleOpInterface>(op).hasPureBufferSemantics())
      return op->emitOpError("must work on buffers: run scull-bufferize first");
    TypeSwitch<Operation *>(op).Case<ScanOp, SortOp, ScatterOp>(
        [&](auto own) { LineBuilder(op, device).build(own); });
    op->erase();
  }
  return success();
}
