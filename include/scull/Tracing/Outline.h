//===- Outline.h - The sizes and numbers of a trace -------------*- C++ -*-===//
//
// Each size or number of a finished trace that could be known only at run time
// is a *slot*. Traces that differ in nothing else can share their code.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_TRACING_OUTLINE_H
#define SCULL_TRACING_OUTLINE_H

#include "mlir/IR/Builders.h"

namespace mlir::scull {

struct Outline {
  /// In a model even the length of short rows is a slot.
  Outline(Block &body, bool isOfModel);

  /// Of all but the slots.
  llvm::hash_code hash = 0;
  /// For each slot: an integer or the bits of a double, which of the two, and
  /// where it was traced.
  std::vector<int64_t> values;
  std::vector<bool> reals;
  std::vector<Location> places;

private:
  void add(int64_t value, bool isReal);
  void addSizes(Value tensor);

  bool isOfModel;
};

/// Replaces some slots by values, and gives `?` to the types that follow.
class SizeOpener {
public:
  SizeOpener(Block &body, bool isOfModel)
      : body(body), b(ImplicitLocOpBuilder::atBlockBegin(
                        body.getParentOp()->getLoc(), &body)),
        isOfModel(isOfModel) {}
  virtual ~SizeOpener() = default;

  void run();

protected:
  virtual bool varies(size_t slot, bool isIndex) const = 0;
  /// The slot is that size of an argument. These come before all others.
  virtual void noteOpened(size_t slot, BlockArgument argument, int64_t dim) = 0;
  virtual Value getSize(size_t slot) = 0;
  virtual Value getNumber(size_t slot, RankedTensorType type) = 0;

  Block &body;
  ImplicitLocOpBuilder b;

private:
  void visit(Operation *op);
  void visitAll(Block &block);
  void visitFlow(Operation *op);

  size_t next = 0;
  bool isOfModel;
};

} // namespace mlir::scull

#endif // SCULL_TRACING_OUTLINE_H
