// Passes of the CPU target.

#ifndef SCULL_TARGET_CPU_PASSES_TD
#define SCULL_TARGET_CPU_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar CPUDialects = [
  "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
  "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
  "::mlir::vector::VectorDialect", "::mlir::scull::rt::RTDialect"];

defvar IsaOption = Option<"isaName", "isa", "std::string", "\"host\"",
                          "The vector unit: host, sse, avx2, avx512 or neon">;

class CPUPass<string name, string anchor = "::mlir::func::FuncOp">
    : Pass<name, anchor> {
  let options = [IsaOption];
  let dependentDialects = CPUDialects;
}

def ScullCPULineKernelsPass : CPUPass<"scull-cpu-line-kernels"> {
  let summary = "Write scatters, scans and sorts as tasks";
  let description = [{
    Each task takes whole lines, and goes through them in order, so there are no
    atomics and no bit depends on the threads. A scatter of long rows may also be
    shared out by the index of the row that is written. Before it comes a sweep
    that copies its operand, unless the output is the same memory.
  }];
}

def ScullCPUSplitPhasesPass
    : Pass<"scull-cpu-split-stages", "::mlir::func::FuncOp"> {
  let summary = "Compute math functions in phases of their own";
  let description = [{
    A function such as `tanh` is a long chain of dependent instructions with
    many constants. Alone in a loop it leaves the registers to run several
    chains at once. Its results reach the rest of the phase through scratch
    memory, which stays in the first-level cache.
  }];
  let dependentDialects = [
    "::mlir::linalg::LinalgDialect", "::mlir::memref::MemRefDialect"];
}

def ScullCPUPackWeightsPass : CPUPass<"scull-cpu-pack-weights"> {
  let summary = "Lay out the operands of contractions for all tasks";
  let description = [{
    An operand that is the same on every call is copied into panels by the first
    call, and kept. Each panel is then one contiguous stream. 16-bit and 8-bit
    weights keep their type. A changing operand is packed into a temporary if
    each of many tasks would copy all of it.
  }];
}

def ScullCPUTilePass : CPUPass<"scull-cpu-tile"> {
  let summary = "Cut each sweep into tasks, and each task into slices";
  let description = [{
    Where a sum spans tasks, the partition depends on the shapes alone. Each
    task has partial results of its own, and a second parallel loop adds those
    pairwise, so neither the number of threads nor their timing can change a
    bit. In a sweep that exceeds
    a core's own cache, each slice prefetches the next. In one that exceeds the
    shared cache too, results are marked to be written around it. A phase that
    pads or concatenates is cut into pieces that need no masks.
  }];
  let options = [
    IsaOption,
    Option<"cores", "cores", "unsigned", "0",
           "How many cores contractions are cut for. 0 is the host's, or 16 "
           "with another isa">
  ];
}

def ScullCPULowerProductsPass : CPUPass<"scull-cpu-lower-products"> {
  let summary = "Write each contraction as loops of register tiles";
  let description = [{
    A tile is a few rows of the result, each a few vectors long, and is summed
    with fused multiply-adds. The operand that is loaded as vectors is copied a
    panel at a time into scratch memory, which also transposes and widens it.
    With few rows it is read in place, as the other usually is. The terms are
    summed in order, in blocks of 64, groups of 512 and sections of 32768,
    whatever the other sizes are. A sum of fewer than 128 terms has blocks
    of 32.
  }];
  let dependentDialects = !listconcat(CPUDialects, ["::mlir::math::MathDialect"]);
}

def ScullCPUBlockSumsPass : CPUPass<"scull-cpu-block-sums"> {
  let summary = "Split long sums into blocks";
  let description = [{
    No accumulator takes more than about 16 additions before it is added to
    the next level, so the rounding error of a sum grows with the logarithm of
    its length. Where the height of a slice is not known, a branch skips the
    blocks if it has only a few rows.
  }];
}

def ScullOutlineKernelsPass
    : Pass<"scull-outline-kernels", "::mlir::ModuleOp"> {
  let summary = "Turn each rt.tasks into a kernel and its launch";
  let description = [{
    The buffers that a task allocates become parts of its scratch memory.
    Kernels of the same structure are kept, and so compiled, once.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scull::rt::RTDialect"];
}

def ScullCPUVectorizePass : CPUPass<"scull-cpu-vectorize"> {
  let summary = "Write each phase as loops over vectors";
  let description = [{
    A phase may store maps and accumulate along and across its rows at once.
    Main loops use full vectors, with one masked tail, and keep several
    accumulators in registers. Column sums take several rows at a time.
    Transposed operands go through register tiles, and short rows are
    vectorised across.
  }];
}

def ScullCPUSplitMasksPass : CPUPass<"scull-cpu-split-masks", /*anchor=*/""> {
  let summary = "Split comparisons and selects into single registers";
  let description = [{
    A main loop works on vectors that fill several registers, which LLVM splits
    well, except that it packs a mask of so many lanes into bytes and unpacks it
    again for each use.
  }];
}

def ScullCPUToLLVMPass : Pass<"scull-cpu-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Convert to the LLVM dialect and to calls of the runtime";
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect", "::mlir::ub::UBDialect",
    "::mlir::vector::VectorDialect"];
}

#endif // SCULL_TARGET_CPU_PASSES_TD
