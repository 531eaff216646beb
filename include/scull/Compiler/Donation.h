//===- Donation.h - Which results can overwrite an argument -----*- C++ -*-===//

#ifndef SCULL_COMPILER_DONATION_H
#define SCULL_COMPILER_DONATION_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::scull {

struct Donation {
  uint32_t argument, result;
};

/// Each argument of a planned function that no kernel reads once it has written
/// the same element of a result of the same type.
std::vector<Donation> findDonations(func::FuncOp function);

} // namespace mlir::scull

#endif // SCULL_COMPILER_DONATION_H
