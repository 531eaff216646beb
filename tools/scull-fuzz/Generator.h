//===- Generator.h - Seeded random programs ---------------------*- C++ -*-===//

#ifndef SCULL_TOOLS_SCULL_FUZZ_GENERATOR_H
#define SCULL_TOOLS_SCULL_FUZZ_GENERATOR_H

#include "mlir/IR/BuiltinOps.h"
#include "scull/Compiler/Pipelines.h"
#include "scull/TensorIO/Tensor.h"

namespace mlir::scull::fuzz {

/// Everything that a program follows from. Fewer steps give a prefix of it.
struct Recipe {
  uint64_t seed;
  int steps;
  /// How many times @main is differentiated.
  int order;
  /// Whether the arguments have `?` sizes, and one kernel serves them all.
  bool isSizeGeneric;
  /// Keeps every step alive, on small f32 tensors, to time the compiler.
  bool isLarge = false;
  Pipeline pipeline{getDefaultTarget()};

  bool hasF64() const { return pipeline.getTarget().hasF64; }
  bool hasAdvancedOps() const { return pipeline.getTarget().hasAdvancedOps; }
};

struct Sample {
  /// Has @main. If the order is above 0, @main gives the gradients of @loss by
  /// each float argument.
  OwningOpRef<ModuleOp> module;
  SmallVector<TensorSpec> arguments;
  /// Whether it is all f64 and stops no gradient, as finite differences need.
  bool hasExactDerivatives;
};

Sample generate(MLIRContext &context, const Recipe &recipe);

} // namespace mlir::scull::fuzz

#endif // SCULL_TOOLS_SCULL_FUZZ_GENERATOR_H
