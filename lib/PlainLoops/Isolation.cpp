//===- Isolation.cpp - Compute tensors in a process that may crash --------===//

#include "scull/PlainLoops/PlainLoops.h"
#include "scull/Support/ChildProcess.h"
#include "llvm/Support/Endian.h"

using namespace mlir;
using namespace mlir::scull;

/// Each tensor crosses as words for its type, rank and sizes, and its bytes.
llvm::Expected<std::vector<Tensor>>
scull::runIsolated(function_ref<llvm::Expected<std::vector<Tensor>>()> work) {
  llvm::Expected<std::string> reply =
      ChildProcess([&]() -> llvm::Expected<std::string> {
        llvm::Expected<std::vector<Tensor>> tensors = work();
        if (!tensors)
          return tensors.takeError();
        std::string bytes;
        for (const Tensor &tensor : *tensors) {
          const TensorSpec &spec = tensor.getSpec();
          SmallVector<int64_t> words = {static_cast<int64_t>(spec.element),
                                        std::ssize(spec.shape)};
          words.append(spec.shape);
          bytes.append(reinterpret_cast<char *>(words.data()),
                       words.size_in_bytes());
          bytes += tensor.getBytes();
        }
        return bytes;
      }).finish("the program");
  if (!reply)
    return reply.takeError();
  auto owner = std::make_shared<std::string>(std::move(*reply));
  std::vector<Tensor> tensors;
  for (const char *at = owner->data(); at != owner->data() + owner->size();) {
    auto next = [&] {
      return llvm::support::endian::readNext<int64_t, llvm::endianness::native>(
          at);
    };
    TensorSpec spec = {static_cast<ElementType>(next())};
    spec.shape.resize(next());
    std::ranges::generate(spec.shape, next);
    at += tensors.emplace_back(spec, at, owner).getBytes().size();
  }
  return tensors;
}
