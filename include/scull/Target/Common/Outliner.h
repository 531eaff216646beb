//===- Outliner.h - Separate kernels from their launches --------*- C++ -*-===//

#ifndef SCULL_TARGET_COMMON_OUTLINER_H
#define SCULL_TARGET_COMMON_OUTLINER_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace mlir::scull {

/// Keeps one of each symbol that differs in more than its name and locations.
class SymbolPool {
public:
  /// Gives the equal of `symbol` that came first, which may be itself.
  Operation *intern(Operation *symbol);
  int64_t size() const { return count; }

private:
  DenseMap<llvm::hash_code, SmallVector<Operation *, 1>> symbols;
  int64_t count = 0;
};

/// Turns each parallel op of a module into a kernel and its launch. Constants
/// are copied into the kernel, and the other values that it uses become its
/// arguments. Equal kernels are kept once, and the launches of a function of
/// `scull-outline-sweeps` take the place of each call. A target says only which
/// ops stand for these things.
class Outliner {
public:
  /// The kernels go in `home`, which is a symbol table.
  explicit Outliner(Operation *home) : symbols(home) {}
  virtual ~Outliner() = default;

  LogicalResult run(ModuleOp module);

protected:
  /// Whether the one region of `op` is the code of a kernel.
  virtual bool isParallel(Operation *op) const = 0;
  /// The last chance to change what that region uses.
  virtual LogicalResult prepare(Operation *op) { return success(); }
  /// Gives a symbol that is in no block, or null after a diagnostic. Kernels
  /// are numbered in the order of their first launches.
  virtual OwningOpRef<Operation *>
  buildKernel(Operation *op, ArrayRef<Value> arguments, int64_t number) = 0;
  virtual void buildLaunch(ImplicitLocOpBuilder &b, Operation *op,
                           Operation *kernel, ArrayRef<Value> arguments) = 0;

  /// Moves the region of `op` to `body`, which takes `arguments` after its own.
  static void moveBody(Operation *op, Region &body, ArrayRef<Value> arguments);

private:
  LogicalResult outline(Operation *op);
  LogicalResult outlineIn(func::FuncOp function);

  SymbolTable symbols;
  SymbolPool kernels;
  DenseMap<StringRef, func::FuncOp> sweeps;
};

} // namespace mlir::scull

#endif // SCULL_TARGET_COMMON_OUTLINER_H
