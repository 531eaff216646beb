//===- Scan.cpp - The tasks of running sums -------------------------------===//
//
// Every sum along the way is a result, so they cannot be blocked as other sums
// are. Instead those of f32 are kept in f64, and those of f64 keep what each
// addition has lost.
//
//===----------------------------------------------------------------------===//

#include "LineKernels.h"

#include "Shuffles.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Support/Loops.h"
#include "scull/Target/Common/LineArithmetic.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::lines;
using namespace mlir::scull::plan;

/// The elements of a row that are summed as a tree. It is the same on every
/// CPU, so that the bits are.
constexpr int64_t kLanes = 8;
/// A task takes this many columns, whose sums stay in the first-level cache.
constexpr int64_t kColumnGrain = 256;
/// So few keep their sums in registers.
constexpr int64_t kFewColumns = 16;
/// What an element costs, beside one of a simple map.
constexpr int64_t kScanWork = 2;

/// `type`, which may be a vector, with other elements.
static Type withElements(Type type, Type element) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(element) : element;
}

namespace {
class ScanBuilder {
public:
  ScanBuilder(ImplicitLocOpBuilder &builder, ScanOp op)
      : b(builder), op(op), lines(Lines::of(b, op)),
        element(getElementTypeOrSelf(op.getX())),
        sumType(element.isInteger() ? element : b.getF64Type()),
        keepsLosses(element.isF64()) {}

  void buildRow(const LineGroup &group);
  void buildFewColumns(const LineGroup &group);
  void buildColumns(const LineGroup &group);

private:
  Value widen(ImplicitLocOpBuilder &at, Value x) const {
    return element == sumType ? x
                              : arith::ExtFOp::create(
                                    at, withElements(x.getType(), sumType), x);
  }
  /// The result for a `state` of a sum and perhaps its losses, with `term`
  /// added unless that is null.
  Value finish(ImplicitLocOpBuilder &at, ValueRange state, Value term) const;
  Carried advance(Carried state, Value term);
  /// Where the `count` elements start that come after the first `done`.
  Size getStart(Size done, Size count) {
    return op.getReverse() ? lines.length - done - count : done;
  }
  /// Moves each lane on by `distance`, and fills up with zeros.
  Value shift(Value lanes, int64_t distance);

  ImplicitLocOpBuilder &b;
  ScanOp op;
  Lines lines;
  Type element, sumType;
  bool keepsLosses;
};
} // namespace

Value ScanBuilder::finish(ImplicitLocOpBuilder &at, ValueRange state,
                          Value term) const {
  if (keepsLosses) {
    Value correction = getCorrection(at, state[1]);
    term = term ? add(at, term, correction) : correction;
  }
  Value sum = term ? add(at, state[0], term) : state[0];
  return element == sumType
             ? sum
             : arith::TruncFOp::create(at, withElements(sum.getType(), element),
                                       sum);
}

Carried ScanBuilder::advance(Carried state, Value term) {
  if (keepsLosses)
    state[1] = add(b, state[1], getLoss(b, state[0], term));
  state[0] = add(b, state[0], term);
  return state;
}

Value ScanBuilder::shift(Value lanes, int64_t distance) {
  // With +0 LLVM picks an instruction that on AMD's cores waits for the last
  // value of its destination.
  Value zeros = getZero(b, lanes.getType());
  if (!element.isInteger())
    zeros = arith::NegFOp::create(b, zeros);
  return shuffle(b, lanes, zeros, kLanes, [&](int64_t lane) {
    lane += op.getReverse() ? distance : -distance;
    return lane >= 0 && lane < kLanes ? lane : kLanes;
  });
}

/// Only one addition for each vector waits for the vector before it.
void ScanBuilder::buildRow(const LineGroup &group) {
  Size start = group.locate(lines.length, 0);
  Value x = viewFlat(b, op.getX(), start, lines.length);
  Value output = viewFlat(b, op.getOutput(), start, lines.length);
  Carried state(1 + keepsLosses, getZero(b, VectorType::get(kLanes, sumType)));
  Size end = lines.length / kLanes * kLanes;
  state = buildLoop(b, 0, end, kLanes, state, [&](Size done, Carried state) {
    Value at = getStart(done, kLanes).toValue(b);
    Value sums = widen(
        b, vector::LoadOp::create(b, VectorType::get(kLanes, element), x, at));
    for (int64_t distance = 1; distance < kLanes; distance *= 2)
      sums = add(b, sums, shift(sums, distance));
    vector::StoreOp::create(
        b, finish(b, state, op.getExclusive() ? shift(sums, 1) : sums), output,
        at);
    return advance(std::move(state),
                   shuffle(b, sums, sums, kLanes, [&](int64_t) {
                     return op.getReverse() ? 0 : kLanes - 1;
                   }));
  });
  for (Value &lanes : state)
    lanes = vector::ExtractOp::create(b, lanes, 0);
  buildLoop(b, end, lines.length, 1, state, [&](Size done, Carried state) {
    Value at = getStart(done, 1).toValue(b);
    Value term = widen(b, memref::LoadOp::create(b, x, at));
    memref::StoreOp::create(
        b, finish(b, state, op.getExclusive() ? Value() : term), output, at);
    return advance(std::move(state), term);
  });
}

void ScanBuilder::buildFewColumns(const LineGroup &group) {
  auto row = VectorType::get(lines.inner.getStatic(), element);
  Value first = Size(0).toValue(b);
  Carried state(1 + keepsLosses, getZero(b, row.clone(sumType)));
  buildLoop(
      b, 0, lines.length, 1, state, [&](Size done, const Carried &before) {
        Size start = group.locate(lines.length, getStart(done, 1));
        Value x = viewFlat(b, op.getX(), start, lines.inner);
        Carried after =
            advance(before, widen(b, vector::LoadOp::create(b, row, x, first)));
        Value sums = finish(b, op.getExclusive() ? before : after, Value());
        vector::StoreOp::create(
            b, sums, viewFlat(b, op.getOutput(), start, lines.inner), first);
        return after;
      });
}

void ScanBuilder::buildColumns(const LineGroup &group) {
  AffineMap map = b.getMultiDimIdentityMap(1);
  Combiner adding = element.isInteger() ? Combiner::addi : Combiner::addf;
  SmallVector<Indexed, 2> state;
  for (int count = 1 + keepsLosses; count > 0; --count) {
    state.push_back(
        {memref::AllocOp::create(b, toFoldResults(b, group.width), sumType),
         map});
    fillWithIdentity(b, state.back().value, adding);
  }
  buildLoop(b, 0, lines.length, 1, [&](Size done) {
    Size start = group.locate(lines.length, getStart(done, 1));
    Indexed x = {viewFlat(b, op.getX(), start, group.width), map};
    auto write = [&] {
      buildPhase(b, state,
                 {viewFlat(b, op.getOutput(), start, group.width), map},
                 Combiner::assign,
                 [&](ImplicitLocOpBuilder &body, ValueRange elements) {
                   return finish(body, elements, Value());
                 });
    };
    if (op.getExclusive())
      write();
    if (keepsLosses)
      buildPhase(b, {state[0], x}, state[1], adding,
                 [](ImplicitLocOpBuilder &body, ValueRange elements) {
                   return getLoss(body, elements[0], elements[1]);
                 });
    buildPhase(b, x, state[0], adding,
               [&](ImplicitLocOpBuilder &body, ValueRange elements) {
                 return widen(body, elements[0]);
               });
    if (!op.getExclusive())
      write();
  });
}

void cpu::buildScan(ImplicitLocOpBuilder &b, ScanOp op,
                    const Hardware &target) {
  Lines lines = Lines::of(b, op);
  ScanBuilder scan(b, op);
  buildLineTasks(b, lines, {lines.length * kScanWork, kColumnGrain}, target,
                 [&](const LineGroup &group) {
                   if (lines.inner.is(1))
                     scan.buildRow(group);
                   else if (int64_t few = lines.inner.getStaticOr(0);
                            few > 0 && few <= kFewColumns)
                     scan.buildFewColumns(group);
                   else
                     scan.buildColumns(group);
                 });
}
