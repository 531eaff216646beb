//===- Distribute.cpp - Write each sweep as the code of one thread --------===//

#include "scull/Target/GPU/Passes.h"

#include "Product.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/RareSums.h"
#include "scull/Support/HostOps.h"
#include "scull/Target/GPU/Hardware.h"

#include <map>

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLGPUDISTRIBUTEPASS
#include "scull/Target/GPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;
using namespace mlir::scull::simt;

namespace {
class Distributor {
public:
  Distributor(const SweepInfo &info, const Tiling &tiling,
              const Hardware &target)
      : info(info), sweep(info.sweep), tiling(tiling), target(target),
        b(sweep.getLoc(), sweep), sizes(toSizes(b, sweep.getDomain())),
        grid(info, tiling, sizes), partials(sweep.getCondition()) {}

  void run();

private:
  /// `memref`, which belongs to the host, as a kernel sees it.
  View share(Value memref);
  void shareOperands();
  Size countBlocks();
  void buildKernel(gpu::LaunchOp launch, int64_t threads);
  void load(const TileBuffer *input, Value isWanted = {});
  /// Whether any of this thread's slices needs a rare sum. Null for any other
  /// phase.
  Value testRareMask(linalg::GenericOp phase);
  /// This thread's part of each output, one after the other.
  SmallVector<Value> computeOwn(const PhaseInfo &phase,
                                ArrayRef<const TileBuffer *> outputs);
  void buildPhase(const PhaseInfo &phase);
  void multiply(const Product &product);
  /// Gives the new element of each output.
  SmallVector<Value> buildElement(const PhaseInfo &phase,
                                  const Position &position, IRMapping values);
  /// Finishes the reductions among `outputs`, and stores what leaves the
  /// kernel.
  void finish(ArrayRef<const TileBuffer *> outputs);
  Value getIdentity(const TileBuffer &sum) {
    return arith::ConstantOp::create(
        b, plan::getIdentity(sum.combiner, sum.getElementType()));
  }
  /// Whether a thread adds to it in each step of the serial loop.
  bool isCarried(const TileBuffer &buffer) const {
    return buffer.isReduction() && tiling.serial >= 0 &&
           !buffer.has(tiling.serial);
  }

  const SweepInfo &info;
  SweepOp sweep;
  const Tiling &tiling;
  const Hardware &target;
  ImplicitLocOpBuilder b;
  SmallVector<Size> sizes;
  Grid grid;
  PartialResults partials;
  /// The flat version of each of the host's buffers.
  DenseMap<Value, Value> shared;
  DenseMap<const TileBuffer *, View> views;

  std::optional<ThreadBlock> block;
  std::optional<ThreadTile> tile;
  /// The block's place along each dimension.
  SmallVector<Size> coordinates;
  /// What the phases use of the sweep's body.
  IRMapping outer;
  DenseMap<const TileBuffer *, SmallVector<Value>> registers;
};
} // namespace

View Distributor::share(Value memref) {
  View view = View::of(b, memref);
  Value &flat = shared[view.base];
  if (!flat)
    flat = viewAsGlobal(b, view.base);
  // A step of a loop has its row of a larger buffer, and a shared sweep may.
  if (view.base.getDefiningOp<memref::ViewOp>() ||
      sweep->getParentOp()->hasAttr(rt::kSweepAttr))
    view.alignment =
        getKnownDivisor(countElements(b, view.base).toFoldResult(b));
  view.base = flat;
  return view;
}

void Distributor::shareOperands() {
  for (const TileBuffer &buffer : info.buffers) {
    if (!buffer.global)
      continue;
    Size rows = grid.countPartials(buffer);
    if (rows.is(1)) {
      views[&buffer] = share(buffer.global);
      continue;
    }
    View all =
        share(partials.add(b, getBase(buffer.global), rows, buffer.combiner));
    views[&buffer] = View::dense(all.base, 0, getSizes(b, buffer.global));
  }
  sweep.walk([&](ReadOp read) {
    outer.map(read.getSource(), share(read.getSource()).base);
  });
}

/// None if there is nothing to write, however large the other dimensions are.
Size Distributor::countBlocks() {
  Size written = 0;
  for (Value output : sweep.getOutputs())
    written = max(written, product(getSizes(b, output)));
  return zeroUnless(b, sweep.getCondition(),
                    product(grid.blocks) * min(written, 1));
}

SmallVector<Value> Distributor::buildElement(const PhaseInfo &phase,
                                             const Position &position,
                                             IRMapping values) {
  linalg::GenericOp op = phase.op;
  for (OpOperand *input : op.getDpsInputOperands()) {
    const TileBuffer *buffer = info.find(input->get());
    if (op.payloadUsesValueFromOperand(input))
      values.map(op.getMatchingBlockArgument(input),
                 registers[buffer][tile->getNumber(buffer->dims, position)]);
  }
  for (Operation &inner : op.getBody()->without_terminator()) {
    if (auto index = dyn_cast<linalg::IndexOp>(inner)) {
      values.map(
          index.getResult(),
          tile->getIndex(phase.dims[index.getDim()], position).toValue(b));
    } else if (auto read = dyn_cast<ReadOp>(inner)) {
      Value inside = tile->isInside(phase.dims, position);
      values.map(read.getResult(),
                 tile->loadIf(
                     conjoin(b, inside, values.lookupOrDefault(read.getMask())),
                     read.getType(), values.lookup(read.getSource()),
                     values.lookupOrDefault(read.getIndex())));
    } else if (!isAccumulation(inner)) {
      b.clone(inner, values);
    }
  }
  return llvm::map_to_vector(
      llvm::seq<unsigned>(op.getNumDpsInits()), [&](unsigned output) {
        return values.lookupOrDefault(matchUpdate(op, output)->element);
      });
}

void Distributor::load(const TileBuffer *input, Value isWanted) {
  // What other slices read too is in the cache, and not worth its registers.
  if (input->isInput() &&
      (registers[input].empty() || input->dims.size() < sizes.size()))
    registers[input] = tile->load(*input, views.at(input), isWanted);
}

Value Distributor::testRareMask(linalg::GenericOp phase) {
  OpOperand *rare = getRareMask(phase);
  if (!rare)
    return {};
  const TileBuffer *mask = info.find(rare->get());
  load(mask);
  Value bits = combinePairwise(b, Combiner::ori, registers[mask]);
  return arith::CmpIOp::create(
      b, arith::CmpIPredicate::ne, bits,
      arith::ConstantIntOp::create(b, bits.getType(), 0));
}

SmallVector<Value>
Distributor::computeOwn(const PhaseInfo &phase,
                        ArrayRef<const TileBuffer *> outputs) {
  SmallVector<SmallVector<SmallVector<Value>, 0>> terms;
  for (const TileBuffer *output : outputs)
    terms.emplace_back(tiling.countOwn(output->dims));
  for (const Position &position : tile->listPositions(phase.dims)) {
    for (auto [output, element, lists] : llvm::zip_equal(
             outputs, buildElement(phase, position, outer), terms)) {
      Dims reduced = llvm::filter_to_vector<4>(phase.dims, [&](int64_t dim) {
        return output->isReduction() && !output->has(dim);
      });
      if (Value inside = tile->isInside(reduced, position))
        element =
            arith::SelectOp::create(b, inside, element, getIdentity(*output));
      lists[tile->getNumber(output->dims, position)].push_back(element);
    }
  }
  SmallVector<Value> own;
  for (auto [output, lists] : llvm::zip_equal(outputs, terms))
    for (ArrayRef<Value> list : lists)
      own.push_back(output->isReduction()
                        ? combinePairwise(b, output->combiner, list)
                        : list.front());
  return own;
}

void Distributor::multiply(const Product &product) {
  auto factors = llvm::map_to_vector(product.factors, [&](size_t factor) {
    return views.at(&info.buffers[factor]);
  });
  const TileBuffer *result = &info.buffers[product.result];
  int64_t split = product.summed.front();
  registers[result] = buildProduct(b, info, *tile, factors, outer,
                                   coordinates[split], grid.blocks[split]);
  finish(result);
}

void Distributor::buildPhase(const PhaseInfo &phase) {
  linalg::GenericOp op = phase.op;
  if (info.product && &phase == &info.phases[info.product->phase])
    return multiply(*info.product);
  Value isWanted = testRareMask(op);
  SetVector<const TileBuffer *> inputs;
  for (OpOperand *input : op.getDpsInputOperands())
    if (op.payloadUsesValueFromOperand(input))
      inputs.insert(info.find(input->get()));
  // A later phase cannot use what was loaded only where it was wanted.
  auto borrowed = llvm::filter_to_vector(inputs, [&](const TileBuffer *input) {
    return isWanted && registers[input].empty();
  });
  for (const TileBuffer *input : inputs)
    load(input, isWanted);

  auto outputs = llvm::map_to_vector(
      op.getOutputs(), [&](Value each) { return info.find(each); });
  SmallVector<Value> own;
  if (isWanted) {
    for (const TileBuffer *output : outputs)
      own.append(tiling.countOwn(output->dims), getIdentity(*output));
    auto branch = scf::IfOp::create(b, ValueRange(own).getTypes(), isWanted,
                                    /*withElseRegion=*/true);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b, own);
    b.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(b, computeOwn(phase, outputs));
    own = branch.getResults();
  } else {
    own = computeOwn(phase, outputs);
  }
  for (const TileBuffer *input : borrowed)
    registers[input].clear();

  const Value *next = own.begin();
  for (const TileBuffer *output : outputs) {
    SmallVector<Value> &values = registers[output];
    values.resize(tiling.countOwn(output->dims));
    for (Value &value : values)
      value = isCarried(*output)
                  ? combinePairwise(b, output->combiner, {value, *next++})
                  : *next++;
  }
  llvm::erase_if(outputs,
                 [&](const TileBuffer *output) { return isCarried(*output); });
  finish(outputs);
}

void Distributor::finish(ArrayRef<const TileBuffer *> outputs) {
  // Those that cross the same threads share the barriers.
  std::map<int64_t, SmallVector<Term>> terms;
  for (const TileBuffer *output : outputs)
    if (output->isReduction())
      for (Value &value : registers.find(output)->second)
        terms[tile->getBits(info.phases[*output->writer].dims) &
              ~tile->getBits(output->dims)]
            .push_back({&value, output->combiner});
  for (auto &[bits, group] : terms)
    block->allReduce(group, bits);

  for (const TileBuffer *output : outputs) {
    if (!output->global)
      continue;
    View view = views.at(output);
    Size row = 0;
    for (auto [dim, blocks] : llvm::enumerate(grid.blocks))
      if (output->isReduction() && !output->has(dim) && !blocks.is(1))
        row = row.is(0) ? coordinates[dim] : row * blocks + coordinates[dim];
    if (!row.is(0))
      view.offset = row * product(view.sizes);
    // It may overwrite an argument, which other threads too have had to load.
    auto isAlike = [&](const TileBuffer &input) {
      return input.isInput() && input.dims == output->dims;
    };
    if (!output->isReduction() && llvm::any_of(info.buffers, isAlike) &&
        tile->getBits(output->dims) + 1 != llvm::product_of(tiling.threads))
      gpu::BarrierOp::create(b);
    tile->store(*output, view, registers[output]);
  }
}

void Distributor::buildKernel(gpu::LaunchOp launch, int64_t threads) {
  block.emplace(b, launch, threads, target.warp);
  tile.emplace(b, *block, tiling, sizes);
  for (Operation &op : *sweep.getBody()) {
    if (isa<arith::ConstantOp>(op))
      b.clone(op, outer);
    else if (isa<SliceOffsetOp>(op))
      outer.map(op.getResult(0), Size(0).toValue(b));
  }
  // Neighbouring blocks take neighbouring tiles.
  Size rest(b, launch.getBlockIds().x);
  coordinates.resize(sizes.size());
  for (int64_t dim : llvm::reverse(llvm::seq(sweep.getRank()))) {
    Size blocks = grid.blocks[dim];
    coordinates[dim] = blocks.is(1) ? 0 : rest % blocks;
    rest = rest / blocks;
    if (dim != tiling.serial)
      tile->moveTo(dim, coordinates[dim] * tiling.getTile(dim),
                   blocks * tiling.getTile(dim));
  }

  SmallVector<const TileBuffer *> sums;
  Carried carried;
  for (const TileBuffer &buffer : info.buffers) {
    if (!isCarried(buffer))
      continue;
    sums.push_back(&buffer);
    carried.append(tiling.countOwn(buffer.dims), getIdentity(buffer));
  }
  auto unpack = [&](ArrayRef<Value> values) {
    for (const TileBuffer *sum : sums) {
      registers[sum] =
          llvm::to_vector(values.take_front(tiling.countOwn(sum->dims)));
      values = values.drop_front(registers[sum].size());
    }
  };
  unpack(
      buildLoop(b, 0, grid.steps, 1, carried, [&](Size step, Carried current) {
        if (int64_t dim = tiling.serial; dim >= 0)
          tile->moveTo(
              dim, (coordinates[dim] * grid.steps + step) * tiling.getTile(dim),
              grid.blocks[dim] * grid.steps * tiling.getTile(dim));
        unpack(current);
        for (const PhaseInfo &phase : info.phases)
          buildPhase(phase);
        current.clear();
        for (const TileBuffer *sum : sums)
          llvm::append_range(current, registers[sum]);
        return current;
      }));
  finish(sums);
}

void Distributor::run() {
  Size blocks = countBlocks();
  if (blocks.is(0))
    return;
  shareOperands();
  // All threads of a warp must take part in a shuffle.
  int64_t threads = std::max(llvm::product_of(tiling.threads), target.warp);
  gpu::LaunchOp launch = buildLaunch(b, blocks, threads);
  buildKernel(launch, threads);
  b.setInsertionPointAfter(launch);
  partials.combine(b);
}

namespace {
struct DistributePass
    : scull::impl::ScullGPUDistributePassBase<DistributePass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Hardware> target = Hardware::get(arch, getOperation().getLoc());
    if (failed(target))
      return signalPassFailure();
    for (SweepOp sweep : getHostOps<SweepOp>(getOperation())) {
      FailureOr<SweepInfo> info = SweepInfo::analyze(sweep);
      FailureOr<Tiling> tiling =
          succeeded(info) ? Tiling::of(*info) : FailureOr<Tiling>();
      if (failed(tiling))
        return signalPassFailure();
      Distributor(*info, *tiling, *target).run();
      sweep.erase();
    }
  }
};
} // namespace
