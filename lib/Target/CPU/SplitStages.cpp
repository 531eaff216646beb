//===- SplitStages.cpp - Give math functions stages of their own ----------===//

#include "scull/Target/CPU/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scull/Dialect/Plan/IR/RareSums.h"
#include "scull/Dialect/Plan/IR/Stage.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLCPUSPLITSTAGESPASS
#include "scull/Target/CPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

/// A stage is split only if this many instructions follow the function.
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

/// The first math function of `stage`, if enough follows it.
static Operation *findCut(linalg::GenericOp stage) {
  Block &body = *stage.getBody();
  auto function = llvm::find_if(body, isMathFunction);
  if (function == body.end() || !stage.getOps<ReadOp>().empty() ||
      function->getResult(0).getType().getIntOrFloatBitWidth() < 32)
    return nullptr;
  int rest = 0;
  for (Operation *op :
       findNeeded(body, body.getTerminator()->getOperands(), &*function))
    rest += estimateInstructions(*op);
  return rest >= kLeastRest ? &*function : nullptr;
}

static void split(SweepOp sweep, linalg::GenericOp stage, Operation *cut) {
  ImplicitLocOpBuilder b(cut->getLoc(), stage);
  Block &body = *stage.getBody();
  SmallVector<OpFoldResult> sizes;
  for (auto [dim, size] : llvm::enumerate(sweep.getStaticDomain()))
    sizes.push_back(sweep.isWhole(dim)
                        ? OpFoldResult(b.getIndexAttr(size))
                        : SliceSizeOp::create(b, dim).getResult());
  Value result = cut->getResult(0);
  Indexed scratch = {memref::AllocOp::create(b, sizes, result.getType()),
                     b.getMultiDimIdentityMap(sizes.size())};

  SmallVector<Indexed> inputs;
  for (OpOperand *input : stage.getDpsInputOperands())
    inputs.push_back({input->get(), stage.getMatchingIndexingMap(input)});
  SetVector<Operation *> needed = findNeeded(body, result);
  buildStage(b, inputs, scratch, Combiner::assign,
             [&](ImplicitLocOpBuilder &inner, ValueRange elements) {
               IRMapping values;
               values.map(stage.getRegionInputArgs(), elements);
               for (Operation &op : body)
                 if (needed.contains(&op))
                   inner.clone(op, values);
               return values.lookup(result);
             })
      ->setDiscardableAttrs(stage->getDiscardableAttrDictionary());
  result.replaceAllUsesWith(appendInput(stage, scratch));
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

namespace {
struct SplitStagesPass
    : scull::impl::ScullCPUSplitStagesPassBase<SplitStagesPass> {
  void runOnOperation() override {
    for (auto sweep : getOperation().getOps<SweepOp>()) {
      if (!sweep.hasPureBufferSemantics() || sweep.getRank() == 0 ||
          !hasSmallPlainSlices(sweep))
        continue;
      int splits = 0;
      for (auto stage : sweep.getOps<linalg::GenericOp>()) {
        if (!llvm::equal(getStageDims(stage), llvm::seq(sweep.getRank())) ||
            getRareMask(stage))
          continue;
        for (Operation *cut; splits < kMaxSplits && (cut = findCut(stage));
             ++splits)
          split(sweep, stage, cut);
      }
    }
  }
};
} // namespace
