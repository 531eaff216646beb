//===- Tools.h - The tools that the Python package holds --------*- C++ -*-===//
//
// Each is a function, so that the wheel needs one copy of LLVM for all of them.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_TOOLS_TOOLS_H
#define SCULL_TOOLS_TOOLS_H

namespace mlir::scull {

/// Each takes over the process's options and signals, as `main` may.
int compileMain(int argc, char **argv);
int lspServerMain(int argc, char **argv);
int optMain(int argc, char **argv);
int runMain(int argc, char **argv);
int translateMain(int argc, char **argv);

} // namespace mlir::scull

#endif // SCULL_TOOLS_TOOLS_H
