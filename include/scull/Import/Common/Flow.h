//===- Flow.h - The branches and loops of a model ---------------*- C++ -*-===//

#ifndef SCULL_IMPORT_COMMON_FLOW_H
#define SCULL_IMPORT_COMMON_FLOW_H

#include "scull/Import/Common/Importer.h"

namespace mlir::scull::importer {

/// How often a loop's body is copied, where no loop can stand for it.
constexpr int64_t kMaxUnrolledSteps = 1024;

/// `condition` has one element. If that is known, only its branch is built.
Items buildIf(Term condition, function_ref<Items()> ifSet,
              function_ref<Items()> otherwise);

/// `body` takes the carried values and a row of each of `inputs`. It gives the
/// next carried values, and then a row of each stacked result.
Terms buildLoop(Importer &importer, Size steps, ArrayRef<Term> carried,
                ArrayRef<Term> inputs,
                function_ref<Terms(ArrayRef<Term>)> body);

/// Runs `body`, which gives the next carried values, for as long as the first
/// of those is set. Gives the last ones.
Terms buildWhile(ArrayRef<Term> carried,
                 function_ref<Terms(ArrayRef<Term>)> body);

/// What the first of `ways` gives that is not refused. If all are, the refusal
/// that counts is the first.
Items tryInTurn(ArrayRef<function_ref<Items()>> ways);

/// Refuses an item that is no tensor.
Terms getTensors(ArrayRef<Item> items);

} // namespace mlir::scull::importer

#endif // SCULL_IMPORT_COMMON_FLOW_H
