//===- Dispatcher.h - The call path of a jitted function --------*- C++ -*-===//

#ifndef SCULL_PYTHON_NATIVE_DISPATCHER_H
#define SCULL_PYTHON_NATIVE_DISPATCHER_H

#include "Arrays.h"
#include "scull/Dialect/Plan/Analysis/Donation.h"

#include <functional>

namespace mlir::scull::python {

/// Compiled code for any target. It may run without the GIL.
struct Executable {
  /// As `scullCallInto`, but gives its failure.
  std::function<llvm::Error(llvm::ArrayRef<DLTensor> arguments,
                            const DLTensor *const *destinations,
                            DLManagedTensor **results)>
      call;
  /// As `scullGetResultShapes`. Only code for a GPU needs it.
  std::function<llvm::Error(llvm::ArrayRef<DLTensor> arguments,
                            DLTensor *results)>
      describe;
  /// As `CompiledFunction::renew`. Null if the code keeps nothing.
  std::function<Executable()> renew;
  std::vector<ElementType> results;
  Donations donations;
};

/// Raises `error` as the class of `scull._errors` that is called `kind`, unless
/// its type has a class of its own.
[[noreturn]] void raise(const char *kind, llvm::Error error);

ElementType parseElementType(const std::string &name);

/// A tensor of rank 0, at `place`, that holds a Python number.
DLTensor storeNumber(nb::handle number, ElementType element, int64_t *place);

void bindDispatcher(nb::module_ &module);

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_DISPATCHER_H
