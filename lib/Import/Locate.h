//===- Locate.h - Find the main file of a model -----------------*- C++ -*-===//

#ifndef SCULL_LIB_IMPORT_LOCATE_H
#define SCULL_LIB_IMPORT_LOCATE_H

#include "scull/Import/Model.h"

namespace mlir::scull::importer {

/// `path` is that file, its folder, one of Paddle's other files or their
/// prefix. Throws a `Refusal`.
std::pair<std::string, ModelFormat> locateModel(StringRef path);

} // namespace mlir::scull::importer

#endif // SCULL_LIB_IMPORT_LOCATE_H
