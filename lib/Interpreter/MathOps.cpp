//===- MathOps.cpp - The reference for rounding and math functions --------===//

#include "Evaluator.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

// The tangent has no case: its poles need the bounds of its decomposition.
Results evaluateMath(const Evaluator &e) {
  // Each of these is a function of the result of another.
  auto map = [&](double (*function)(double),
                 double roundings = 2 * kFunctionRoundings) {
    return Results{e.generateReals([&](Index at) {
      return apply(function, e.getReal(e.op->getOperand(0), at), roundings);
    })};
  };
  return TypeSwitch<Operation *, Results>(e.op)
      .Case([&](CeilOp) { return map(std::ceil, 0); })
      .Case([&](TruncOp) { return map(std::trunc, 0); })
      .Case([&](RoundOp) { return map(std::nearbyint, 0); })
      .Case([&](AsinOp) { return map(std::asin); })
      .Case([&](AcosOp) { return map(std::acos); })
      .Case([&](AtanOp) { return map(std::atan); })
      .Case([&](SinhOp) { return map(std::sinh); })
      .Case([&](CoshOp) { return map(std::cosh); })
      .Case([&](AsinhOp) { return map(std::asinh); })
      .Case([&](AcoshOp) { return map(std::acosh); })
      .Case([&](AtanhOp) { return map(std::atanh); })
      .Default(Results());
}

} // namespace mlir::scull::reference
