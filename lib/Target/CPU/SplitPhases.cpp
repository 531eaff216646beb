//===- SplitPhases.cpp - Give math functions phases of their own ----------===//

#include "scull/Target/CPU/Passes.h"

#include "Tile.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/RareSums.h"
#include "scull/Planner/CostModel.h"
#include "scull/Support/DeadOps.h"
#include "scull/Support/HostOps.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLCPUSPLITPHASESPASS
#include "scull/Target/CPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

/// A phase is split only if this many instructions follow the function.
constexpr int kLeastRest = 12;
/// Bound the scratch memory of a slice.
constexpr int kMaxSplits = 4;
constexpr int64_t kMaxSliceElements = 16384;

/// The ops of the body that `roots` need, leaving out `cut` and what only it
/// needs.
static SetVector<Operation *> findNeeded(Block &body, ValueRange roots,
                                         Operation *cut = nullptr) {
  SetVector<Operation *> needed;
  auto add = [&](ValueRange values) {
    for (Value value : values)
      if (Operation *op = value.getDefiningOp();
          op && op != cut && op->getBlock() == &body)
        needed.insert(op);
  };
  add(roots);
  for (size_t next = 0; next < needed.size(); ++next)
    add(needed[next]->getOperands());
  return needed;
}

/// The first math function of `phase`, if enough follows it.
static Operation *findCut(linalg::GenericOp phase) {
  Block &body = *phase.getBody();
  auto function = llvm::find_if(body, isMathFunction);
  if (function == body.end() || !phase.getOps<ReadOp>().empty() ||
      function->getResult(0).getType().getIntOrFloatBitWidth() < 32)
    return nullptr;
  int rest = 0;
  for (Operation *op :
       findNeeded(body, body.getTerminator()->getOperands(), &*function))
    rest += estimateInstructions(*op);
  return rest >= kLeastRest ? &*function : nullptr;
}

static void split(SweepOp sweep, linalg::GenericOp phase, Operation *cut) {
  ImplicitLocOpBuilder b(cut->getLoc(), phase);
  Block &body = *phase.getBody();
  SmallVector<OpFoldResult> sizes;
  for (auto [dim, size] : llvm::enumerate(sweep.getStaticDomain()))
    sizes.push_back(sweep.isWhole(dim)
                        ? OpFoldResult(b.getIndexAttr(size))
                        : SliceSizeOp::create(b, dim).getResult());
  Value result = cut->getResult(0);
  Indexed scratch = {memref::AllocOp::create(b, sizes, result.getType()),
                     b.getMultiDimIdentityMap(sizes.size())};

  SmallVector<Indexed> inputs;
  for (OpOperand *input : phase.getDpsInputOperands())
    inputs.push_back({input->get(), phase.getMatchingIndexingMap(input)});
  SetVector<Operation *> needed = findNeeded(body, result);
  buildPhase(b, inputs, scratch, Combiner::assign,
             [&](ImplicitLocOpBuilder &inner, ValueRange elements) {
               IRMapping values;
               values.map(phase.getRegionInputArgs(), elements);
               for (Operation &op : body)
                 if (needed.contains(&op))
                   inner.clone(op, values);
               return values.lookup(result);
             })
      ->setDiscardableAttrs(phase->getDiscardableAttrDictionary());
  result.replaceAllUsesWith(appendInput(phase, scratch));
  eraseDeadOps(body);
}

/// A transposed operand needs tiles of another shape than a slice has.
static bool hasSmallPlainSlices(SweepOp sweep) {
  int64_t elements = 1;
  for (auto [dim, size] : llvm::enumerate(sweep.getStaticDomain())) {
    int64_t extent = sweep.isWhole(dim) ? size : sweep.getSlice()[dim];
    if (ShapedType::isDynamic(extent) || extent > kMaxSliceElements ||
        elements * extent > kMaxSliceElements)
      return false;
    elements *= extent;
  }
  return llvm::all_of(sweep.getSweepOperands(), [](const SweepOperand &each) {
    return llvm::is_sorted(each.dims);
  });
}

void cpu::splitPhases(SweepOp sweep) {
  if (!sweep.hasPureBufferSemantics() || sweep.getRank() == 0 ||
      !hasSmallPlainSlices(sweep))
    return;
  int splits = 0;
  for (auto phase : sweep.getOps<linalg::GenericOp>()) {
    if (!llvm::equal(getPhaseDims(phase), llvm::seq(sweep.getRank())) ||
        getRareMask(phase))
      continue;
    for (Operation *cut; splits < kMaxSplits && (cut = findCut(phase));
         ++splits)
      split(sweep, phase, cut);
  }
}

namespace {
struct SplitPhasesPass
    : scull::impl::ScullCPUSplitPhasesPassBase<SplitPhasesPass> {
  void runOnOperation() override {
    for (auto sweep : getHostOps<SweepOp>(getOperation()))
      cpu::splitPhases(sweep);
  }
};
} // namespace
