//===- Reader.h - Read an ONNX file -----------------------------*- C++ -*-===//

#ifndef SCULL_IMPORT_ONNX_READER_H
#define SCULL_IMPORT_ONNX_READER_H

#include "scull/Import/Common/Graph.h"

namespace mlir::scull::importer {

/// The versions of ONNX's standard set of ops that Scull knows.
constexpr int64_t kOldestOpset = 7, kNewestOpset = 29;

/// External data lies in the folder of `file`, if that has a path. Throws a
/// `Refusal`.
Contents readONNX(const FileBytes &file);

const Rules &getONNXRules();

} // namespace mlir::scull::importer

#endif // SCULL_IMPORT_ONNX_READER_H
