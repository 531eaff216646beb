//===- Diagnostics.h - Keep messages short ----------------------*- C++ -*-===//

#ifndef SCULL_SUPPORT_DIAGNOSTICS_H
#define SCULL_SUPPORT_DIAGNOSTICS_H

#include "llvm/Support/SourceMgr.h"

namespace mlir::scull {

/// `text`, with the middle of each very long line left out.
std::string abridge(llvm::StringRef text);

/// Whether a line of `source` is too long for a diagnostic to quote whole.
bool hasLongLine(llvm::StringRef source);

/// Makes `sources` print to `out`, quoting of a long line only the part around
/// the place.
void printAbridged(llvm::SourceMgr &sources, llvm::raw_ostream &out);

} // namespace mlir::scull

#endif // SCULL_SUPPORT_DIAGNOSTICS_H
