//===- Reader.h - Read a program that Paddle saved --------------*- C++ -*-===//

#ifndef SCULL_IMPORT_PIR_READER_H
#define SCULL_IMPORT_PIR_READER_H

#include "scull/Import/Common/Graph.h"

namespace mlir::scull::importer {

/// Reads the JSON form of a program in PIR, Paddle's IR, and the weights that
/// lie beside it. Throws a `Refusal`.
Contents readPIR(llvm::StringRef path);

} // namespace mlir::scull::importer

#endif // SCULL_IMPORT_PIR_READER_H
