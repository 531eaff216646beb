//===- Traced.h - The ops of a Paddle program that is traced ----*- C++ -*-===//
//
// Paddle is there to run what Scull refuses, so these go one op at a time. The
// rules are those of a saved program, and a few more for training.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_IMPORT_PIR_TRACED_H
#define SCULL_IMPORT_PIR_TRACED_H

#include "mlir/IR/Builders.h"
#include "scull/Import/Common/Graph.h"
#include "llvm/ADT/StringSet.h"

#include <variant>

namespace mlir::scull::importer::pir {

/// An operand or a result: a tensor, which may be null, or a list of them.
using Slot = std::variant<Value, std::vector<Value>>;

std::vector<std::string> listTracedOps();

/// `node` has no names for its inputs. The error is the reason alone.
llvm::Expected<std::vector<Slot>>
buildTraced(ImplicitLocOpBuilder &builder, Node node, ArrayRef<Slot> operands);

/// The elements of a small tensor that depends on no argument.
std::optional<Tensor> findElements(ImplicitLocOpBuilder &builder, Value tensor);

/// Gives `graph` with one node in the place of the last one of each norm that
/// Paddle writes as a formula. The `stopped` values have no gradient.
Graph withNorms(Graph graph, llvm::StringSet<> stopped);

} // namespace mlir::scull::importer::pir

#endif // SCULL_IMPORT_PIR_TRACED_H
