//===- Linkage.cpp - How this copy of Scull was linked --------------------===//
//
// The one file that the wheel compiles differently from libScull.so.
//
//===----------------------------------------------------------------------===//

#include "scull/Support/Linkage.h"

bool mlir::scull::sharesLLVM() { return SCULL_SHARES_LLVM; }
