//===- Signature.h - What decides which trace serves a call -----*- C++ -*-===//
//
// Python runs only on a miss. It walks the arguments in the same order: each
// positional one, then each keyword, and containers depth first.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_PYTHON_NATIVE_SIGNATURE_H
#define SCULL_PYTHON_NATIVE_SIGNATURE_H

#include "Arrays.h"

namespace mlir::scull::python {

/// An array or a number among the arguments, or an array that the function
/// closes over.
struct Leaf {
  nb::object object;
  Array array;
};

struct Signature {
  enum Token : int8_t {
    None,
    Tuple,
    List,
    Dict,
    Float,
    Int,
    Bool,
    Object,
    ArrayLeaf
  };
  /// What stands for itself, and is not passed at run time.
  enum class Fixed : uint8_t { Nothing, AllButArrays, Everything };

  void add(nb::handle tree, Fixed fixed);
  void addObject(nb::handle object);
  void addNumber(nb::handle number, Token kind, Fixed fixed);
  bool addArray(nb::handle object);
  /// What an instance of a container's subclass has besides its items.
  void addSubclass(nb::handle container);
  /// A dataclass or an instance of a registered class. All else is refused.
  void addNode(nb::handle node);

  llvm::SmallVector<int64_t, 48> words;
  /// Compared by `==`. Their types and hashes are among the words.
  llvm::SmallVector<nb::object, 4> objects;
  llvm::SmallVector<Leaf, 4> leaves;
};

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_SIGNATURE_H
