//===- Phase.h - Building and reading the linalg ops of a plan --*- C++ -*-===//

#ifndef SCULL_DIALECT_PLAN_IR_PHASE_H
#define SCULL_DIALECT_PLAN_IR_PHASE_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "scull/Dialect/Plan/IR/Plan.h"

namespace mlir::scull::plan {

/// On a phase: the dimension of the sweep that each of its loops runs along.
constexpr StringLiteral kPhaseDimsAttr = "plan.dims";

/// The value of that attribute, or nothing.
ArrayRef<int64_t> getPhaseDims(linalg::GenericOp phase);

/// A tensor or buffer, and its indices in terms of an op's loops.
struct Indexed {
  Value value;
  AffineMap map;
};

/// Computes one element from one element of each input.
using ElementFn = function_ref<Value(ImplicitLocOpBuilder &, ValueRange)>;
inline Value firstElement(ImplicitLocOpBuilder &, ValueRange elements) {
  return elements.front();
}

/// Builds a linalg.generic that writes to `output`, or accumulates onto it.
linalg::GenericOp buildPhase(ImplicitLocOpBuilder &builder,
                             ArrayRef<Indexed> inputs, Indexed output,
                             Combiner combiner, ElementFn element);

/// Builds a new tensor: a map, or a reduction from the combiner's identity.
Value buildTensor(ImplicitLocOpBuilder &builder, ArrayRef<Indexed> inputs,
                  AffineMap outputMap, ArrayRef<Size> sizes, Type elementType,
                  Combiner combiner, ElementFn element);

/// Builds a tensor with an element for each of `input`, which has the loops.
Value buildMap(ImplicitLocOpBuilder &builder, Value input, Type elementType,
               ElementFn element);

/// Builds a tensor of one value.
Value buildSplat(ImplicitLocOpBuilder &builder, ArrayRef<Size> sizes,
                 TypedAttr value);

/// `source` with other `sizes`. Where only 1s come and go this is a map, which
/// fuses like any other; otherwise it is a view.
Value buildReshape(ImplicitLocOpBuilder &builder, Value source,
                   ArrayRef<Size> sizes);

/// Sets all of `target` to the combiner's identity. Gives null for a buffer.
Value fillWithIdentity(ImplicitLocOpBuilder &builder, Value target,
                       Combiner combiner);
TypedAttr getIdentity(Combiner combiner, Type elementType);

/// A loop is parallel if every output runs along it.
SmallVector<utils::IteratorType> getIteratorTypes(ArrayRef<AffineMap> outputs);

/// linalg takes the extent of a loop from an operand, so this adds an input
/// that is never read for each loop that no other input, nor `covered`, runs
/// along.
void coverLoops(ImplicitLocOpBuilder &builder, SmallVectorImpl<Indexed> &inputs,
                AffineMap covered, ArrayRef<Size> loops);

/// Gives `phase` one more input, and returns its element.
Value appendInput(linalg::GenericOp phase, Indexed input);

/// Clones `phase`, which is on buffers, over a box of its loops. `values`
/// receives the clones of its body's values.
linalg::GenericOp clonePart(ImplicitLocOpBuilder &builder,
                            linalg::GenericOp phase, ArrayRef<Size> offsets,
                            ArrayRef<Size> extents, IRMapping &values);

/// Whether `op` becomes a polynomial, as `exp` does.
bool isMathFunction(Operation &op);

/// Roughly how many simple instructions an op of a phase's body takes.
int estimateInstructions(Operation &op);

/// Whether every index of `op` is a loop that the operand has once, or 0.
bool hasPlainIndexing(linalg::GenericOp op);

/// What a linalg.generic does to one of its outputs.
struct Update {
  /// The value that is stored, or that is combined with the old one.
  Value element;
  Combiner combiner;
};
/// Fails if the output's old value is used in any other way.
FailureOr<Update> matchUpdate(linalg::GenericOp op, unsigned output);

/// Whether `op`, of a phase's body, uses the old value of an output.
bool isAccumulation(Operation &op);

/// The extent of each loop, static wherever an operand says so.
SmallVector<Size> getLoopSizes(ImplicitLocOpBuilder &builder,
                               linalg::GenericOp op);

/// The part of `buffer` at `offsets`, which are given for each loop of `map`.
Value sliceBuffer(ImplicitLocOpBuilder &builder, Indexed buffer,
                  ArrayRef<Size> offsets, ArrayRef<Size> sizes);

/// Makes the call fail unless `a` equals `b`. The message has a {} for each.
void requireEqual(ImplicitLocOpBuilder &builder, Size a, Size b,
                  const Twine &message);
/// Makes the call fail unless `a` is at most `b`.
void requireAtMost(ImplicitLocOpBuilder &builder, Size a, Size b,
                   const Twine &message);

/// Makes the call fail unless `sizes` could be those of a tensor, so that no
/// product of them wraps.
void requireShape(ImplicitLocOpBuilder &builder, ArrayRef<Size> sizes);

/// Makes the call fail unless all of the mask `holds` is set. The message has a
/// {} for the largest of the integers `x` where it is not, and one for each
/// size.
void requireAll(ImplicitLocOpBuilder &builder, Value x, Value holds,
                const Twine &message, ValueRange sizes);

/// Whether `function` is on tensors and has no sweeps yet.
bool needsPlanning(FunctionOpInterface function);

/// Erases the ops of `block` that nothing needs.
void eraseDeadOps(Block &block);

} // namespace mlir::scull::plan

#endif // SCULL_DIALECT_PLAN_IR_PHASE_H
