//===- Builders.h - Building the linalg ops of a plan -----------*- C++ -*-===//

#ifndef SCULL_DIALECT_PLAN_IR_BUILDERS_H
#define SCULL_DIALECT_PLAN_IR_BUILDERS_H

#include "scull/Dialect/Plan/IR/Phase.h"

namespace mlir::scull::plan {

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

/// The dimensions whose sizes are not known to be 1.
SmallVector<size_t> findDimsBesidesOnes(ArrayRef<Size> sizes);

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

/// The part of `buffer` at `offsets`, which are given for each loop of `map`.
Value sliceBuffer(ImplicitLocOpBuilder &builder, Indexed buffer,
                  ArrayRef<Size> offsets, ArrayRef<Size> sizes);

} // namespace mlir::scull::plan

#endif // SCULL_DIALECT_PLAN_IR_BUILDERS_H
