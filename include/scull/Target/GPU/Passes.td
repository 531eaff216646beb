// Passes of the GPU target.

#ifndef SCULL_TARGET_GPU_PASSES_TD
#define SCULL_TARGET_GPU_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar GPUArch = Option<"arch", "arch", "std::string", "\"sm_75\"",
    "The device: sm_75 or later, opencl or opencl-warp32">;

defvar GPUDialects = [
  "::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect",
  "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
  "::mlir::memref::MemRefDialect",
  "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect",
  "::mlir::scull::plan::PlanDialect", "::mlir::scull::rt::RTDialect"];

def ScullGPULineKernelsPass
    : Pass<"scull-gpu-line-kernels", "::mlir::func::FuncOp"> {
  let summary = "Write scans, sorts and scatters as launches";
  let description = [{
    A long line is summed in parts, whose sums a second kernel adds up. A sort
    merges runs, with a thread for each element and a launch for each doubling.
    A scatter of many updates sorts their indices first, so that one thread
    makes all updates of an element in order. There are no atomics.
  }];
  let dependentDialects = GPUDialects;
}

def ScullGPUTilePass : Pass<"scull-gpu-tile", "::mlir::func::FuncOp"> {
  let summary = "Choose how the threads of a block share each sweep";
  let description = [{
    Neighbouring threads take neighbouring 128-bit pieces of memory. A short
    slice goes to a warp or less, and a long one to a block, so that all that
    its phases hand on fits in registers. If it does not fit, each phase becomes
    a sweep of its own. A slice of unknown length gets all three versions, and
    the host chooses. A block has up to 512 threads for CUDA, and 256 for OpenCL.

    A contraction gets a tile of up to 128 x 64 results. One with few tiles and
    many terms becomes a sweep of its own, whose blocks share the terms.
  }];
  let options = [GPUArch];
  let dependentDialects = GPUDialects;
}

def ScullGPUDistributePass
    : Pass<"scull-gpu-distribute", "::mlir::func::FuncOp"> {
  let summary = "Write each tiled sweep as the code of one thread";
  let description = [{
    Threads combine their parts of a reduction by shuffles within a warp, and
    through shared memory across warps. Blocks write partial results, which a
    new sweep adds up in a fixed order, so there are no atomics. A transposed
    input goes through a padded tile in shared memory, and so do the factors of
    a contraction.
  }];
  let options = [GPUArch];
  let dependentDialects = GPUDialects;
}

def ScullGPUOutlinePass : Pass<"scull-gpu-outline", "::mlir::ModuleOp"> {
  let summary = "Move all launches' bodies into one module of kernels";
  let description = [{
    Shared memory becomes global variables of that module. The sizes of a launch
    that are constants are kept on its kernel, where they bound its indices.
    Equal kernels are kept once, and constant buffers are uploaded.
  }];
  let dependentDialects = GPUDialects;
}

def ScullGPUNarrowIndicesPass
    : Pass<"scull-gpu-narrow-indices", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Compute in 32 bits the indices that are known to be below 2^31";
  let description = [{
    Upstream's `arith-int-range-narrowing` will not do: it keeps a signed
    comparison of values that fit only as unsigned ones.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def ScullGPUToLLVMPass : Pass<"scull-gpu-to-llvm", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Convert the kernels to the LLVM dialect, for PTX or SPIR-V";
  let description = [{
    Arithmetic becomes instructions, never calls of a math library. An op for
    which a device has no instruction is an error.
  }];
  let options = [GPUArch];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect"];
}

def ScullGPUSerializePass : Pass<"scull-gpu-serialize", "::mlir::ModuleOp"> {
  let summary = "Replace the kernels by their PTX or SPIR-V";
  let description = [{
    Their launches become requests to the runtime, so that what is left is a
    program for the CPU.
  }];
  let options = [GPUArch];
  let dependentDialects = ["::mlir::scull::rt::RTDialect"];
}

#endif // SCULL_TARGET_GPU_PASSES_TD
