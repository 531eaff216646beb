//===- Rules.h - What the rules for Paddle's ops share ----------*- C++ -*-===//

#ifndef SCULL_LIB_IMPORT_PIR_RULES_H
#define SCULL_LIB_IMPORT_PIR_RULES_H

#include "scull/Import/Common/Idioms.h"

namespace mlir::scull::importer::pir {

/// An op that works in place has the rule of the one that does not. What a rule
/// gives is cast to the type that the file states, which rounds a 16-bit float.
const Rules &getRules();

void addConstantRules(Rules &rules);
void addElementwiseRules(Rules &rules);
void addFlowRules(Rules &rules);
void addImageRules(Rules &rules);
void addIndexRules(Rules &rules);
void addLayerRules(Rules &rules);
void addReductionRules(Rules &rules);
void addResizeRules(Rules &rules);
void addShapeRules(Rules &rules);
/// These are not among `getRules`, since a saved program has no state.
void addTrainingRules(Rules &rules);

/// Gives the result, and the next running mean and variance.
Terms convertBatchNorm(const Call &call);

/// Adds an op that is `scull.TARGET`, with the same `count` operands, and the
/// same attributes `reals`.
void addSame(Rules &rules, StringRef op, StringRef target, size_t count = 1,
             StringRef reals = "");
/// Refuses a node that has not `count` inputs.
const Call &withInputs(const Call &call, size_t count);

/// Of the first result, as the file states it.
ElementType getResultElement(const Call &call);
/// An attribute that lists numbers, as a vector of that type.
Term getListed(const Call &call, StringRef name);
// Paddle passes integers as one tensor, or as a list of tensors with one each.
Sizes toSizes(const Item &item);
Ints toIntegers(const Item &item);
/// A tensor of one element, with rank 0, the type of `like` and no gradient.
Term toScalar(Term number, Term like);
/// `x` with no gradient, or null if it is.
Term freeze(Term x);
/// Each, with the shape that all of them broadcast to.
Terms broadcastAll(ArrayRef<Term> tensors);
/// "NCHW" or "NHWC", which serve every rank.
StringRef getFormat(const Call &call);

} // namespace mlir::scull::importer::pir

#endif // SCULL_LIB_IMPORT_PIR_RULES_H
