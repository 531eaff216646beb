// Passes of the XPU target, in the order in which they run.

#ifndef SCULL_TARGET_XPU_PASSES_TD
#define SCULL_TARGET_XPU_PASSES_TD

include "mlir/Pass/PassBase.td"

class XPUPass<string name, string op = "::mlir::func::FuncOp">
    : Pass<name, op> {
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::scull::plan::PlanDialect",
    "::mlir::scull::rt::RTDialect", "::mlir::scull::xpu::XPUDialect"];
}

def XPUArchOption : Option<"arch", "arch", "std::string", "\"xpu2\"",
                           "The device: xpu2 or xpu3">;

class XPUArchPass<string name> : XPUPass<name> {
  let options = [XPUArchOption];
}

def ScullXPULegalizePass : XPUPass<"scull-xpu-legalize"> {
  let summary = "Refuse what the device cannot compute";
  let description = [{
    That is f64, integers of unusual widths, and math functions that
    `scull-expand-math` has left. A phase's own arithmetic on indices becomes
    64-bit, unless its range fits the 32 bits that an index has on the device.
  }];
}

def ScullXPUProductsPass : XPUPass<"scull-xpu-products"> {
  let summary = "Hand contractions to the vendor's library";
  let description = [{
    A contraction in f32 becomes an `xpu.matmul`. A factor that is not a batch
    of dense matrices of f32 is copied into one first, as the windows of a
    convolution are. Integer products and depthwise convolutions stay sweeps.
  }];
}

def ScullXPULineKernelsPass : XPUArchPass<"scull-xpu-line-kernels"> {
  let summary = "Write scans, sorts and scatters as grids";
  let description = [{
    They work as `scull-gpu-line-kernels` has them, with cores for threads and a
    transfer for each element. A copy between buffers becomes a sweep.
  }];
}

def ScullXPUTilePass : XPUArchPass<"scull-xpu-tile"> {
  let summary = "Choose the tile that one core holds in local memory";
  let description = [{
    The tile is the one that fits the budget at the least estimated cost, which
    counts transfers, bytes and the work of the busiest core. A whole dimension
    that is longer than the tile is shared by a group of cores. A sweep whose
    slice is too large for a whole cluster becomes one sweep for each phase.
    Where a `?` decides that, both forms are kept and the launcher chooses.
  }];
}

def ScullXPUDistributePass : XPUArchPass<"scull-xpu-distribute"> {
  let summary = "Deal the tiles of each sweep out to clusters and cores";
  let description = [{
    Each sweep becomes an `xpu.grid` in which a core loops over its tiles,
    copies them to local memory and runs the phases there. What the tiles of a
    loop share is loaded, or accumulated, outside it. Long sums carry their
    rounding error along, so it does not grow with their length. Sizes whose
    offsets would not fit in 32 bits are refused.
  }];
}

def ScullXPUReducePass : XPUArchPass<"scull-xpu-reduce"> {
  let summary = "Reduce across cores and clusters";
  let description = [{
    Reductions and broadcasts among the cores of a cluster go through shared
    memory, and neighbours share their barriers. No barrier spans clusters, so a
    reduction across them writes partial results, and a new sweep combines
    those. That sweep is tiled, distributed and reduced in its turn.
  }];
}

def ScullXPUDoubleBufferPass : XPUPass<"scull-xpu-double-buffer"> {
  let summary = "Load the next tile while this one is computed";
  let description = [{
    Each streamed array of a loop becomes two that take turns, and the copy that
    fills it moves one step ahead.
  }];
}

def ScullXPUVectorizePass : XPUPass<"scull-xpu-vectorize"> {
  let summary = "Write each phase as loops over 512-bit vectors";
  let description = [{
    What the vector unit lacks, such as division, runs in scalar loops over the
    16 lanes, which are as few as the dependences allow. Rows of fewer than 8
    elements stay scalar.
  }];
}

def ScullXPUInsertDMAPass : XPUPass<"scull-xpu-insert-dma"> {
  let summary = "Turn copies into the longest possible DMA transfers";
  let description = [{
    A transfer whose length may be 0 is guarded, since the device would fault.
  }];
}

def ScullXPUOutlinePass : XPUPass<"scull-xpu-outline", "::mlir::ModuleOp"> {
  let summary = "Turn each grid into a kernel and its launch";
  let description = [{
    What a grid uses of the host becomes an argument, unless it is a constant.
  }];
}

def ScullXPUAllocatePass
    : XPUPass<"scull-xpu-allocate", "::mlir::scull::xpu::KernelOp"> {
  let summary = "Reuse local memory, and check that a kernel fits";
  let description = [{
    Local arrays of one type whose lives do not overlap become one.
  }];
  let options = [XPUArchOption];
}

def ScullXPUPlaceFencesPass
    : XPUPass<"scull-xpu-place-fences", "::mlir::scull::xpu::KernelOp"> {
  let summary = "Place a fence wherever two units could race on an array";
  let description = [{
    The units are the scalar one, the vector one and DMA. A fence goes as late
    and as far outside loops as it can, but the wait for a tile comes before the
    next one's copy starts. Shared memory is fenced before a barrier, and global
    memory before the kernel ends.
  }];
}

#endif // SCULL_TARGET_XPU_PASSES_TD
