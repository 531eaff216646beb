//===- Splitting.cpp - Make several sweeps of one -------------------------===//

#include "scull/Target/Common/Splitting.h"

#include "scull/Target/Common/View.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::device;
using namespace mlir::scull::plan;

/// Builds a sweep with no phases yet over `dims` of `sizes`, each of which may
/// be cut anywhere.
static SweepOp buildCutSweep(ImplicitLocOpBuilder &b, ArrayRef<Size> sizes,
                             ArrayRef<int64_t> dims,
                             ArrayRef<SweepOperand> inputs,
                             ArrayRef<SweepOperand> outputs, Value condition) {
  auto domain = llvm::map_to_vector(
      dims, [&](int64_t dim) { return sizes[dim].toFoldResult(b); });
  return SweepOp::create(b, domain, SmallVector<int64_t>(dims.size(), 1),
                         inputs, outputs, condition);
}

/// Builds a sweep of `phase` alone, in which every dimension may be cut.
/// `globals` has a buffer in global memory for each that the phase uses.
static SweepOp isolate(ImplicitLocOpBuilder &b, const SweepInfo &info,
                       PhaseInfo phase, ArrayRef<Size> sizes,
                       const IRMapping &globals, Value condition) {
  auto rename = [&](int64_t dim) -> int64_t {
    return llvm::find(phase.dims, dim) - phase.dims.begin();
  };
  SmallVector<SweepOperand> inputs, outputs;
  SetVector<Value> used;
  for (OpOperand &operand : phase.op->getOpOperands()) {
    const TileBuffer *buffer = info.find(operand.get());
    bool isOutput = phase.op.isDpsInit(&operand);
    if ((isOutput || phase.op.payloadUsesValueFromOperand(&operand)) &&
        used.insert(operand.get()))
      (isOutput ? outputs : inputs)
          .push_back({globals.lookup(operand.get()),
                      llvm::map_to_vector(buffer->dims, rename),
                      isOutput ? buffer->combiner : Combiner::assign});
  }
  SweepOp sweep =
      buildCutSweep(b, sizes, phase.dims, inputs, outputs, condition);

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(sweep.getBody());
  IRMapping values;
  values.map(used, sweep.getBody()->getArguments());
  for (Operation &op : *phase.op->getBlock()) {
    auto offset = dyn_cast<SliceOffsetOp>(op);
    if (offset && llvm::is_contained(phase.dims, offset.getDim()))
      values.map(offset.getResult(),
                 SliceOffsetOp::create(b, rename(offset.getDim())));
    else if (auto size = dyn_cast<SliceSizeOp>(op);
             size && llvm::is_contained(phase.dims, size.getDim()))
      values.map(size.getResult(),
                 SliceSizeOp::create(b, rename(size.getDim())));
    else if (isa<arith::ConstantOp>(op))
      b.clone(op, values);
  }
  auto clone = cast<linalg::GenericOp>(b.clone(*phase.op, values));
  clone->setAttr(kPhaseDimsAttr, b.getDenseI64ArrayAttr(
                                     llvm::map_to_vector(phase.dims, rename)));
  // What is left only gives the phase its extents.
  for (OpOperand *input : clone.getDpsInputOperands()) {
    if (input->get().getParentBlock() == sweep.getBody())
      continue;
    b.setInsertionPoint(clone);
    SmallVector<OpFoldResult> extents;
    AffineMap map = clone.getMatchingIndexingMap(input);
    for (unsigned dim : llvm::seq(map.getNumResults()))
      extents.push_back(
          SliceSizeOp::create(b, map.getDimPosition(dim)).getResult());
    input->set(memref::AllocOp::create(b, extents,
                                       getElementTypeOrSelf(input->get())));
  }
  b.setInsertionPointToEnd(sweep.getBody());
  YieldOp::create(b);
  return sweep;
}

SmallVector<SweepOp> device::unfuse(ImplicitLocOpBuilder &b,
                                    const SweepInfo &info, ArrayRef<Size> sizes,
                                    Value condition) {
  IRMapping globals;
  for (const TileBuffer &buffer : info.buffers) {
    Value global = buffer.global;
    if (!global)
      global = allocateTemporary(
          b, llvm::map_to_vector(buffer.dims, [&](auto d) { return sizes[d]; }),
          buffer.getElementType(), condition);
    globals.map(buffer.value, global);
  }
  return llvm::map_to_vector(info.phases, [&](const PhaseInfo &phase) {
    return isolate(b, info, phase, sizes, globals, condition);
  });
}

void device::buildCopySweep(ImplicitLocOpBuilder &b, ArrayRef<Size> sizes,
                            ArrayRef<SweepOperand> from, const SweepOperand &to,
                            Value condition, ElementFn convert) {
  auto rename = [&](SweepOperand operand) {
    for (int64_t &dim : operand.dims)
      dim = llvm::find(to.dims, dim) - to.dims.begin();
    return operand;
  };
  auto inputs = llvm::map_to_vector(from, rename);
  SweepOperand output = rename(to);
  SweepOp sweep = buildCutSweep(b, sizes, to.dims, inputs, output, condition);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(sweep.getBody());
  AffineMap all = b.getMultiDimIdentityMap(to.dims.size());
  SmallVector<Indexed> slices;
  for (auto [slice, input] : llvm::zip(sweep.getBody()->getArguments(), inputs))
    slices.push_back(
        {slice, all.getSubMap(llvm::to_vector_of<unsigned>(input.dims))});
  buildPhase(b, slices, {sweep.getBody()->getArguments().back(), all},
             Combiner::assign, convert)
      ->setAttr(kPhaseDimsAttr, b.getDenseI64ArrayAttr(output.dims));
  YieldOp::create(b);
}

Value PartialResults::add(ImplicitLocOpBuilder &b, Value result, Size rows,
                          Combiner combiner) {
  // Sharing saves launches, but each result takes a part of the fast memory.
  constexpr size_t kMaxResultsInOneLaunch = 8;
  Size length = countElements(b, result);
  Value buffer = allocateTemporary(b, {rows, length},
                                   getElementTypeOrSelf(result), condition);
  Group *group = llvm::find_if(groups, [&](const Group &other) {
    return other.rows.isSameAs(rows) && other.length.isSameAs(length) &&
           other.outputs.size() < kMaxResultsInOneLaunch;
  });
  if (group == groups.end())
    group = &groups.emplace_back(Group{rows, length});
  group->inputs.push_back({buffer, {0, 1}});
  group->outputs.push_back(
      {View::dense(result, 0, length).materialize(b), {1}, combiner});
  return buffer;
}

void PartialResults::combine(ImplicitLocOpBuilder &b) const {
  for (const Group &group : groups) {
    auto sweep = SweepOp::create(
        b, toFoldResults(b, {group.rows, group.length}),
        ArrayRef<int64_t>{1, 1}, group.inputs, group.outputs, condition);
    sweep->setAttr(kFinalAttr, b.getUnitAttr());
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(sweep.getBody());
    auto slices = sweep.getBody()->getArguments();
    for (auto [index, output] : llvm::enumerate(group.outputs))
      buildUpdate(b, slices[index], slices[group.inputs.size() + index],
                  output.combiner)
          ->setAttr(kPhaseDimsAttr, b.getDenseI64ArrayAttr({0, 1}));
    YieldOp::create(b);
  }
}
