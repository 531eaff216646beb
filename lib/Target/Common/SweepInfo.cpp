//===- SweepInfo.cpp - The buffers and phases of a sweep ------------------===//

#include "scull/Target/Common/SweepInfo.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/Contraction.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;
using namespace mlir::scull::device;

const TileBuffer *SweepInfo::find(Value value) const {
  const TileBuffer *found = llvm::find_if(
      buffers, [&](const TileBuffer &buffer) { return buffer.value == value; });
  return found == buffers.end() ? nullptr : found;
}

/// Whether scratch starts as its phase expects: as the identity, for a
/// reduction.
static bool isInitialized(const TileBuffer &scratch) {
  auto fills = llvm::map_to_vector(
      llvm::make_filter_range(scratch.value.getUsers(),
                              llvm::IsaPred<linalg::FillOp>),
      llvm::CastTo<linalg::FillOp>);
  if (!scratch.isReduction())
    return fills.empty();
  Attribute initial;
  return fills.size() == 1 &&
         matchPattern(fills.front().value(), m_Constant(&initial)) &&
         initial == getIdentity(scratch.combiner, scratch.getElementType());
}

/// Records that the last phase so far uses `operand`.
static LogicalResult addUse(SweepInfo &info, OpOperand &operand) {
  auto &[phase, phaseDims] = info.phases.back();
  TileBuffer use = {operand.get()};
  AffineMap map = phase.getMatchingIndexingMap(&operand);
  for (unsigned dim : llvm::seq(map.getNumResults()))
    use.dims.push_back(phaseDims[map.getDimPosition(dim)]);
  use.lastUser = info.phases.size() - 1;
  if (phase.isDpsInit(&operand)) {
    FailureOr<Update> update = matchUpdate(phase, operand.getOperandNumber() -
                                                      phase.getNumDpsInputs());
    if (failed(update))
      return phase.emitOpError("must store or accumulate each output");
    use.combiner = update->combiner;
    use.writer = use.lastUser;
  }

  bool agrees = false;
  auto argument = dyn_cast<BlockArgument>(use.value);
  if (const TileBuffer *known = info.find(use.value)) {
    agrees = use.isInput() && known->dims == use.dims;
    info.buffers[known - info.buffers.data()].lastUser = use.lastUser;
  } else if (argument && argument.getOwner() == info.sweep.getBody()) {
    size_t index = argument.getArgNumber();
    SweepOperand stated = info.sweep.getSweepOperands()[index];
    // A slice has all terms of a contraction, and so the finished sum.
    bool isFinished =
        !stated.isReduction() && isInitialized(use) &&
        llvm::all_of(info.cutDims, [&](int64_t dim) { return use.has(dim); });
    agrees = ArrayRef(stated.dims) == ArrayRef(use.dims) &&
             (stated.combiner == use.combiner || isFinished) &&
             use.isInput() == (index < info.sweep.getInputs().size());
    use.global = stated.value;
    info.buffers.push_back(use);
  } else if (auto alloc = use.value.getDefiningOp<memref::AllocOp>()) {
    agrees =
        alloc->getParentOp() == info.sweep && !use.isInput() &&
        isInitialized(use) &&
        llvm::all_of(info.cutDims, [&](int64_t dim) { return use.has(dim); });
    info.buffers.push_back(use);
  }
  if (agrees)
    return success();
  return phase.emitOpError("operand ")
         << operand.getOperandNumber()
         << " must be an operand of the sweep or scratch that starts empty, "
            "with one writer and the same dimensions in every phase";
}

static LogicalResult addPhase(SweepInfo &info, linalg::GenericOp phase) {
  auto attribute = phase->getAttrOfType<DenseI64ArrayAttr>(kPhaseDimsAttr);
  Dims dims(attribute ? attribute.asArrayRef() : ArrayRef<int64_t>());
  auto isOnce = [&](int64_t dim) {
    return dim >= 0 && dim < info.sweep.getRank() &&
           llvm::count(dims, dim) == 1;
  };
  if (!attribute || dims.size() != phase.getNumLoops() ||
      !llvm::all_of(llvm::concat<int64_t>(dims, info.cutDims), isOnce))
    return phase.emitOpError("needs ")
           << kPhaseDimsAttr << ", with a dimension of the sweep for each loop "
           << "and every dimension that is cut";
  if (!llvm::all_of(phase.getIndexingMapsArray(),
                    [](AffineMap map) { return map.isProjectedPermutation(); }))
    return phase.emitOpError("must index its operands by its loops alone");
  if (phase.getNumDpsInits() == 0)
    return phase.emitOpError("must have an output");
  info.phases.push_back({phase, dims});
  for (OpOperand &operand : phase->getOpOperands())
    if ((phase.isDpsInit(&operand) ||
         phase.payloadUsesValueFromOperand(&operand)) &&
        failed(addUse(info, operand)))
      return failure();
  return success();
}

/// What `factor` is computed from inside `body`, each after its own operands.
static void collectSources(Value factor, Block *body, SetVector<Value> &found) {
  if (factor.getParentBlock() != body || found.contains(factor))
    return;
  if (Operation *op = factor.getDefiningOp())
    for (Value operand : op->getOperands())
      collectSources(operand, body, found);
  found.insert(factor);
}

Value Product::buildFactor(OpBuilder &builder, size_t side, Value element,
                           IRMapping outer) const {
  SetVector<Value> sources;
  collectSources(multiply->getOperand(side), multiply->getBlock(), sources);
  for (Value source : sources)
    if (Operation *op = source.getDefiningOp())
      builder.clone(*op, outer);
    else
      outer.map(source, element);
  return outer.lookup(multiply->getOperand(side));
}

Size Product::countTerms(ArrayRef<Size> sizes) const {
  return product(
      llvm::map_to_vector(summed, [&](int64_t dim) { return sizes[dim]; }));
}

/// Unlike `matchContraction` this allows any formula of one element for a
/// factor, since conversions of 16-bit floats may have become arithmetic.
static std::optional<Product> matchProduct(const SweepInfo &info,
                                           size_t index) {
  auto [op, dims] = info.phases[index];
  const TileBuffer *result = info.find(op.getOutputs().front());
  Operation *multiply = matchUpdate(op, 0)->element.getDefiningOp();
  if (op.getNumDpsInits() != 1 || !result->isReduction() || !multiply ||
      !multiply->hasAttr(kProductAttr) || op.hasIndexSemantics() ||
      !op.getOps<ReadOp>().empty())
    return std::nullopt;
  auto locate = [&](const TileBuffer *buffer) -> size_t {
    return buffer - info.buffers.data();
  };
  Product product = {index, {}, locate(result), dims, multiply};
  llvm::erase_if(product.summed, [&](int64_t dim) { return result->has(dim); });
  for (auto [side, factor] : llvm::enumerate(product.factors)) {
    SetVector<Value> sources;
    collectSources(multiply->getOperand(side), op.getBody(), sources);
    auto elements =
        llvm::filter_to_vector(sources, llvm::IsaPred<BlockArgument>);
    if (elements.size() != 1)
      return std::nullopt;
    const TileBuffer *input = info.find(
        op.getMatchingOpOperand(cast<BlockArgument>(elements.front()))->get());
    if (!input->isInput())
      return std::nullopt;
    factor = locate(input);
  }
  for (int64_t dim : result->dims) {
    bool first = info.buffers[product.factors[0]].has(dim),
         second = info.buffers[product.factors[1]].has(dim);
    (first == second ? product.batch : product.own[second]).push_back(dim);
  }
  auto followsResult = [&](const PhaseInfo &other) {
    return other.op == info.phases[index].op ||
           std::ranges::is_permutation(other.dims, result->dims);
  };
  if (product.summed.empty() || result->dims.empty() ||
      std::ssize(dims) != plan::SweepOp(info.sweep).getRank() ||
      llvm::any_of(info.wholeDims,
                   [&](int64_t dim) { return result->has(dim); }) ||
      !llvm::all_of(info.phases, followsResult))
    return std::nullopt;
  return product;
}

FailureOr<SweepInfo> SweepInfo::analyze(SweepOp sweep) {
  if (!sweep.hasPureBufferSemantics())
    return sweep.emitOpError("must work on buffers: run scull-bufferize first");
  SweepInfo info = {sweep};
  for (int64_t dim : llvm::seq(sweep.getRank()))
    (sweep.isWhole(dim) ? info.wholeDims : info.cutDims).push_back(dim);
  for (Operation &op : sweep.getBody()->without_terminator()) {
    if (auto phase = dyn_cast<linalg::GenericOp>(op)) {
      if (failed(addPhase(info, phase)))
        return failure();
    } else if (!isa<arith::ConstantOp, memref::AllocOp, linalg::FillOp,
                    SliceSizeOp, SliceOffsetOp>(op)) {
      return op.emitOpError("must be inside a phase");
    }
  }
  for (Value output :
       sweep.getBody()->getArguments().drop_front(sweep.getInputs().size()))
    if (!info.find(output))
      return sweep.emitOpError("has an output that no phase writes");
  for (size_t phase = 0; phase < info.phases.size() && !info.product; ++phase)
    info.product = matchProduct(info, phase);
  return info;
}
