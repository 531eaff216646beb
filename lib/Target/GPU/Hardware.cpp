//===- Hardware.cpp - What code generation knows of a GPU -----------------===//

#include "scull/Target/GPU/Hardware.h"

#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::simt;

std::vector<StringRef> Hardware::getArchs(Api api) {
  if (api == Api::OpenCL)
    return {"opencl", "opencl-warp32"};
  return {"sm_75", "sm_80",  "sm_86",  "sm_87", "sm_89",
          "sm_90", "sm_100", "sm_103", "sm_120"};
}

llvm::Expected<Hardware> Hardware::get(StringRef arch) {
  if (llvm::is_contained(getArchs(Api::CUDA), arch))
    return Hardware{Api::CUDA, 32};
  // Intel's and AMD's GPUs allow no more.
  constexpr int64_t kOpenCLThreads = 256;
  if (llvm::is_contained(getArchs(Api::OpenCL), arch))
    return Hardware{Api::OpenCL, arch == "opencl" ? 1 : 32, kOpenCLThreads};
  return makeError(
      "unknown arch '{0}': CUDA has {1}, and OpenCL has opencl and "
      "opencl-warp32",
      arch, llvm::join(getArchs(Api::CUDA), ", "));
}

FailureOr<Hardware> Hardware::get(StringRef arch, Location loc) {
  llvm::Expected<Hardware> target = get(arch);
  if (!target)
    return emitError(loc, llvm::toString(target.takeError()));
  return *target;
}
