//===- PackWeights.cpp - Lay out factors in panels for all tasks ----------===//

#include "scull/Target/CPU/Passes.h"

#include "ProductSchedule.h"
#include "Requests.h"
#include "Schedule.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/Weights.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/HostOps.h"

#include <map>

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLCPUPACKWEIGHTSPASS
#include "scull/Target/CPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::plan;

namespace {
/// A part of a buffer, with a stride for each dimension of some domain.
struct Box {
  Value base;
  int64_t offset;
  SmallVector<int64_t> strides;
};

/// A weight as [outer loops..., panels, summed loops..., width].
struct Panels {
  SmallVector<int64_t> sizes;
  Box source;
  size_t panelDim;
  /// How many columns there are. The last panel is padded with zeros.
  int64_t columns;
};

class Packer {
public:
  explicit Packer(const Hardware &target) : target(target) {}
  void pack(SweepOp sweep);

private:
  /// Gives the weight's place in the sweep once it is packed.
  SweepOperand pack(SweepOp sweep, linalg::GenericOp phase,
                    const ProductSchedule &schedule);
  Value keep(SweepOp sweep, Location location, MemRefType type,
             const Panels &panels);

  const Hardware &target;
  /// A weight that several contractions read alike is kept once.
  std::map<std::pair<void *, SmallVector<int64_t>>, Value> kept;
};
} // namespace

/// `box` as an operand of a sweep, with its dimensions in the order of memory.
static SweepOperand toOperand(ImplicitLocOpBuilder &b, const Box &box,
                              ArrayRef<int64_t> sizes) {
  auto dims = llvm::to_vector(llvm::seq(std::ssize(sizes)));
  llvm::stable_sort(dims, [&](int64_t x, int64_t y) {
    return std::abs(box.strides[x]) > std::abs(box.strides[y]);
  });
  auto reorder = [&](ArrayRef<int64_t> list) {
    return getAsIndexOpFoldResult(b.getContext(), applyPermutation(list, dims));
  };
  return {
      memref::ReinterpretCastOp::create(b, box.base, b.getIndexAttr(box.offset),
                                        reorder(sizes), reorder(box.strides)),
      dims};
}

/// Copies `from` to `to`, or zeros if there is no `from`.
static void copyIf(ImplicitLocOpBuilder &b, Value condition,
                   ArrayRef<int64_t> sizes, const std::optional<Box> &from,
                   const Box &to) {
  if (llvm::is_contained(sizes, 0))
    return;
  SmallVector<SweepOperand, 1> inputs;
  if (from)
    inputs.push_back(toOperand(b, *from, sizes));
  SweepOperand output = toOperand(b, to, sizes);
  auto sweep = SweepOp::create(b, getAsIndexOpFoldResult(b.getContext(), sizes),
                               SmallVector<int64_t>(sizes.size(), 1), inputs,
                               output, condition);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(sweep.getBody());
  SmallVector<Indexed> slices;
  for (auto [slice, operand] :
       llvm::zip(sweep.getBody()->getArguments(), sweep.getSweepOperands()))
    slices.push_back(
        {slice, AffineMap::getMultiDimMapWithTargets(
                    sizes.size(), llvm::to_vector_of<unsigned>(operand.dims),
                    b.getContext())});
  buildPhase(b, ArrayRef(slices).drop_back(), slices.back(), Combiner::assign,
             [&](ImplicitLocOpBuilder &body, ValueRange elements) -> Value {
               return from ? elements.front()
                           : arith::ConstantOp::create(
                                 body,
                                 b.getZeroAttr(getElementTypeOrSelf(to.base)));
             })
      ->setAttr(kPhaseDimsAttr, b.getDenseI64ArrayAttr(llvm::to_vector(
                                    llvm::seq(std::ssize(sizes)))));
  YieldOp::create(b);
}

static Value fill(ImplicitLocOpBuilder &b, Value buffer, Panels panels,
                  Value condition) {
  auto &[sizes, from, panelDim, columns] = panels;
  Box to = {buffer, 0, computeSuffixProduct(sizes)};
  int64_t width = sizes.back(), full = columns / width, rest = columns % width;
  sizes[panelDim] = full;
  copyIf(b, condition, sizes, from, to);
  if (rest == 0)
    return buffer;
  from.offset += full * from.strides[panelDim];
  to.offset += full * to.strides[panelDim];
  sizes[panelDim] = 1;
  sizes.back() = rest;
  copyIf(b, condition, sizes, from, to);
  to.offset += rest;
  sizes.back() = width - rest;
  copyIf(b, condition, sizes, std::nullopt, to);
  return buffer;
}

Value Packer::keep(SweepOp sweep, Location location, MemRefType type,
                   const Panels &panels) {
  SmallVector<int64_t> key = {panels.source.offset, panels.columns};
  key.append(panels.sizes);
  key.append(panels.source.strides);
  Value &buffer = kept[{panels.source.base.getAsOpaquePointer(), key}];
  if (!buffer) {
    // The first call packs, whichever regions it runs.
    Block &entry = sweep->getParentOfType<func::FuncOp>().front();
    ImplicitLocOpBuilder b(location, entry.findAncestorOpInBlock(*sweep));
    buffer = rt::KeepOp::create(b, type);
    fill(b, buffer, panels, rt::FirstOp::create(b));
  }
  return buffer;
}

SweepOperand Packer::pack(SweepOp sweep, linalg::GenericOp phase,
                          const ProductSchedule &schedule) {
  ImplicitLocOpBuilder b(phase.getLoc(), sweep);
  Indexed slice = schedule.panel.getIndexed();
  SweepOperand weight =
      sweep.getSweepOperands()[cast<BlockArgument>(slice.value).getArgNumber()];
  auto type = cast<MemRefType>(weight.value.getType());
  auto view = weight.value.getDefiningOp<memref::ReinterpretCastOp>();
  auto getDim = [&](unsigned loop) {
    return *slice.map.getResultPosition(b.getAffineDimExpr(loop));
  };

  int64_t width = schedule.getWidth();
  int64_t columnStride = *getStride(slice, schedule.columnLoops.back());
  Panels panels = {.source = {view ? view.getSource() : weight.value,
                              type.getStridesAndOffset().second},
                   .panelDim = schedule.outerLoops.size(),
                   .columns = 1};
  for (unsigned loop : schedule.columnLoops)
    panels.columns *= type.getDimSize(getDim(loop));
  auto append = [&](int64_t size, int64_t stride) {
    panels.sizes.push_back(size);
    panels.source.strides.push_back(stride);
  };
  for (unsigned loop : schedule.outerLoops)
    append(type.getDimSize(getDim(loop)), *getStride(slice, loop));
  append(llvm::divideCeilSigned(panels.columns, width), width * columnStride);
  for (unsigned loop : schedule.summedLoops)
    append(type.getDimSize(getDim(loop)), *getStride(slice, loop));
  append(width, columnStride);

  auto packed = MemRefType::get(panels.sizes, type.getElementType());
  Value buffer = isFixed(weight.value)
                     ? keep(sweep, b.getLoc(), packed, panels)
                     : fill(b, memref::AllocOp::create(b, packed), panels,
                            sweep.getCondition());

  SmallVector<int64_t> dense = computeSuffixProduct(panels.sizes);
  SmallVector<int64_t> strides(type.getRank(), 0);
  for (auto [position, loop] : llvm::enumerate(schedule.outerLoops))
    strides[getDim(loop)] = dense[position];
  for (auto [position, loop] : llvm::enumerate(schedule.summedLoops))
    strides[getDim(loop)] = dense[panels.panelDim + 1 + position];
  int64_t stride = dense[panels.panelDim] / width;
  for (unsigned loop : llvm::reverse(schedule.columnLoops))
    strides[getDim(loop)] =
        std::exchange(stride, stride * type.getDimSize(getDim(loop)));
  weight.value = memref::ReinterpretCastOp::create(
      b, buffer, b.getIndexAttr(0),
      getAsIndexOpFoldResult(b.getContext(), type.getShape()),
      getAsIndexOpFoldResult(b.getContext(), strides));
  schedule.markAsPacked(phase);
  return weight;
}

void Packer::pack(SweepOp sweep) {
  SmallVector<SweepOperand> inputs;
  SmallVector<OpOperand *> readers;
  for (auto phase : sweep.getOps<linalg::GenericOp>()) {
    std::optional<Factors> factors = matchContraction(phase);
    if (!factors || phase->hasAttr(kPanelsAttr))
      continue;
    ProductSchedule schedule(phase, *factors, target);
    if (schedule.source != ProductSchedule::Source::Packed)
      continue;
    inputs.push_back(pack(sweep, phase, schedule));
    readers.push_back(schedule.panel.input);
  }
  if (readers.empty())
    return;

  // The old inputs stay as far as anything else reads them.
  SmallVector<SweepOperand> operands = sweep.getSweepOperands();
  SmallVector<Value> slices;
  size_t numInputs = sweep.getInputs().size();
  for (BlockArgument slice : sweep.getBody()->getArguments()) {
    bool isInput = slice.getArgNumber() < numInputs;
    if (isInput && llvm::all_of(slice.getUses(), [&](OpOperand &use) {
          return llvm::is_contained(readers, &use);
        }))
      continue;
    slices.push_back(slice);
    if (isInput)
      inputs.push_back(operands[slice.getArgNumber()]);
  }
  ImplicitLocOpBuilder b(sweep.getLoc(), sweep);
  auto packed = SweepOp::create(b, sweep.getDomain(), sweep.getSlice(), inputs,
                                ArrayRef(operands).drop_front(numInputs),
                                sweep.getCondition());
  packed.setSplitsAttr(sweep.getSplitsAttr());
  copySchedule(sweep, packed);
  Block *body = packed.getBody();
  body->getOperations().splice(body->end(), sweep.getBody()->getOperations());
  for (auto [reader, slice] : llvm::zip(readers, body->getArguments()))
    reader->set(slice);
  for (auto [old, slice] :
       llvm::zip_equal(slices, body->getArguments().drop_front(readers.size())))
    old.replaceAllUsesWith(slice);
  sweep.erase();
}

namespace {
struct PackWeightsPass
    : scull::impl::ScullCPUPackWeightsPassBase<PackWeightsPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    FailureOr<Hardware> target = Hardware::get(isaName, function.getLoc());
    if (failed(target))
      return signalPassFailure();
    if (!function->hasAttr(rt::kSignatureAttr) ||
        !function.getBody().hasOneBlock())
      return;
    Packer packer(*target);
    for (SweepOp sweep : getHostOps<SweepOp>(function)) {
      if (failed(checkSchedule(sweep, *target)))
        return signalPassFailure();
      packer.pack(sweep);
    }
    releaseUnneededKept(function.front());
  }
};
} // namespace
