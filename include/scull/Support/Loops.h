//===- Loops.h - Loops and branches that vanish where they can --*- C++ -*-===//

#ifndef SCULL_SUPPORT_LOOPS_H
#define SCULL_SUPPORT_LOOPS_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "scull/Support/Size.h"

namespace mlir::scull {

using Carried = SmallVector<Value>;

/// Builds an scf.for, unless it is known to run once or never. `body` builds
/// through `b`.
inline Carried buildLoop(ImplicitLocOpBuilder &b, Size begin, Size end,
                         Size step, Carried carried,
                         function_ref<Carried(Size, Carried)> body) {
  if (begin.isSameAs(end))
    return carried;
  if (begin.isStatic() && end.isStatic() && step.isStatic() &&
      end.getStatic() - begin.getStatic() <= step.getStatic())
    return body(begin, std::move(carried));
  Value lower = begin.toValue(b), upper = end.toValue(b);
  auto loop = scf::ForOp::create(b, lower, upper, step.toValue(b), carried);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  Carried next =
      body(Size(b, loop.getInductionVar()), Carried(loop.getRegionIterArgs()));
  if (!next.empty())
    scf::YieldOp::create(b, next);
  return loop.getResults();
}

inline void buildLoop(ImplicitLocOpBuilder &b, Size begin, Size end, Size step,
                      function_ref<void(Size)> body) {
  buildLoop(b, begin, end, step, {}, [&](Size index, const Carried &) {
    body(index);
    return Carried();
  });
}

inline Carried buildWhile(ImplicitLocOpBuilder &b, const Carried &start,
                          function_ref<Value(ValueRange)> goesOn,
                          function_ref<Carried(ValueRange)> body) {
  auto nothing = [](OpBuilder &, Location, ValueRange) {};
  auto loop = scf::WhileOp::create(b, ValueRange(start).getTypes(), start,
                                   nothing, nothing);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBeforeBody());
  scf::ConditionOp::create(b, goesOn(loop.getBeforeArguments()),
                           loop.getBeforeArguments());
  b.setInsertionPointToStart(loop.getAfterBody());
  scf::YieldOp::create(b, body(loop.getAfterArguments()));
  return loop.getResults();
}

/// How much of `size` is a multiple of `step`.
inline Size roundDown(ImplicitLocOpBuilder &b, Size size, int64_t step) {
  if (getKnownDivisor(size.toFoldResult(b)) % step == 0)
    return size;
  if (getKnownBound(size.toFoldResult(b)).value_or(step) < step)
    return 0;
  return size / step * step;
}

/// The extent of the tile of `step` that starts at `offset` of `size`.
inline Size getTileExtent(ImplicitLocOpBuilder &b, Size size, Size offset,
                          Size step) {
  if (step.isStatic() && step.getStatic() > 0 &&
      getKnownDivisor(size.toFoldResult(b)) % step.getStatic() == 0)
    return step;
  return min(step, size - offset);
}

/// Runs `body` with the offset and the extent of each tile of `size`.
inline Carried buildTileLoop(ImplicitLocOpBuilder &b, Size size, Size step,
                             Carried carried,
                             function_ref<Carried(Size, Size, Carried)> body) {
  std::optional<int64_t> bound = getKnownBound(size.toFoldResult(b));
  if (size.isSameAs(step) ||
      (bound && step.isStatic() && *bound <= step.getStatic()))
    return body(0, size, std::move(carried));
  return buildLoop(b, 0, size, step, std::move(carried),
                   [&](Size offset, Carried current) {
                     return body(offset, getTileExtent(b, size, offset, step),
                                 std::move(current));
                   });
}

inline void buildTileLoop(ImplicitLocOpBuilder &b, Size size, Size step,
                          function_ref<void(Size, Size)> body) {
  buildTileLoop(b, size, step, {},
                [&](Size offset, Size extent, const Carried &) {
                  body(offset, extent);
                  return Carried();
                });
}

inline Value compare(ImplicitLocOpBuilder &b, arith::CmpIPredicate predicate,
                     Size x, Size y) {
  Value left = x.toValue(b);
  return b.createOrFold<arith::CmpIOp>(predicate, left, y.toValue(b));
}

/// Either condition may be null, which stands for true.
inline Value conjoin(ImplicitLocOpBuilder &b, Value first, Value second) {
  return first && second ? b.createOrFold<arith::AndIOp>(first, second)
         : first         ? first
                         : second;
}

/// Builds an scf.if, unless the condition is null or known.
inline void buildIf(ImplicitLocOpBuilder &b, Value condition,
                    function_ref<void()> body) {
  if (condition && matchPattern(condition, m_Zero()))
    return;
  OpBuilder::InsertionGuard guard(b);
  if (condition && !matchPattern(condition, m_One()))
    b.setInsertionPointToStart(scf::IfOp::create(b, condition).thenBlock());
  body();
}

/// The same with two branches. A null condition stands for true.
inline void buildIfElse(ImplicitLocOpBuilder &b, Value condition,
                        function_ref<void()> then,
                        function_ref<void()> otherwise) {
  if (!condition || matchPattern(condition, m_One()))
    return then();
  if (matchPattern(condition, m_Zero()))
    return otherwise();
  auto branch = scf::IfOp::create(b, condition, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  then();
  b.setInsertionPointToStart(branch.elseBlock());
  otherwise();
}

} // namespace mlir::scull

#endif // SCULL_SUPPORT_LOOPS_H
