//===- Parts.h - The steps that make a Paddle operator ----------*- C++ -*-===//

#ifndef SCULL_LIB_COMPILER_PADDLEOP_PARTS_H
#define SCULL_LIB_COMPILER_PADDLEOP_PARTS_H

#include "scull/Compiler/Program.h"
#include "scull/Support/SourceFile.h"

namespace mlir::scull::paddle {

/// With more inputs that have gradients, a call always computes them all.
constexpr size_t kMostOptionalGradients = 8;

/// The positions of the floats.
SmallVector<int64_t> findFloats(ArrayRef<TensorSpec> specs);

/// A program that takes the arguments of `program` and a cotangent for each of
/// its float results, and gives the gradients of the arguments at `wrt`.
FailureOr<Program> pullBack(const Program &program, ArrayRef<int64_t> wrt);

/// The sets of so many gradients that get code of their own, as bits. The
/// smallest come first, and the last has them all.
SmallVector<int> listGradientSets(size_t count);

/// What the generated sources say of an operator.
struct Operator {
  /// The C names of the programs for one set of gradients. An order that has
  /// none is empty.
  struct Gradients {
    int wanted;
    std::string first, second;
  };
  /// A dimension of a result that is always that of an input.
  struct SharedSize {
    int64_t result, dim, input, inputDim;
  };

  std::string name, device;
  SmallVector<TensorSpec> inputs, results;
  SmallVector<SharedSize> sharedSizes;
  std::string forward;
  std::vector<Gradients> gradients;
  /// Why an order is missing.
  std::string refusal;
  /// What the compiler has written that is linked as it is, and the Makefiles
  /// that each build an archive of their own name.
  std::vector<std::string> objects, makefiles;
};

/// How each file that a person might also have starts.
constexpr StringLiteral kPythonMark = "# Written by Scull";

/// The header that connects Paddle's tensors with the programs for `device`, if
/// there is one.
std::optional<SourceFile> findDeviceHeader(StringRef device);
/// All of the package but its programs.
std::vector<SourceFile> writeSources(const Operator &op);

} // namespace mlir::scull::paddle

#endif // SCULL_LIB_COMPILER_PADDLEOP_PARTS_H
