//===- SweepBuilder.cpp - Write a kernel as a plan.sweep ------------------===//

#include "SweepBuilder.h"

#include "SizeTable.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/RareSums.h"
#include "scull/Dialect/Plan/IR/Schedule.h"
#include "scull/Support/DeadOps.h"

#include <map>
#include <set>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

using Member = Domain::Member;

static Loops withoutNoLoop(ArrayRef<int> loops) {
  return llvm::filter_to_vector<4>(loops,
                                   [](int loop) { return loop != kNoLoop; });
}

static Loops sorted(ArrayRef<int> loops) {
  Loops dims = withoutNoLoop(loops);
  llvm::sort(dims);
  return dims;
}

//===----------------------------------------------------------------------===//
// Merging dimensions
//===----------------------------------------------------------------------===//

/// Whether `access` walks `outer` and the next dimension as if they were one.
static bool walksAsOne(ImplicitLocOpBuilder &b, const Access &access,
                       int outer) {
  Loops dims = withoutNoLoop(access.loops);
  const int *found = llvm::find(dims, outer);
  if (found == dims.end())
    return !llvm::is_contained(dims, outer + 1);
  if (found + 1 == dims.end() || found[1] != outer + 1)
    return false;
  auto view = access.tensor.getDefiningOp<ViewOp>();
  if (!view || view.getReshape())
    return true;
  Layout layout = Layout::of(b, view);
  auto dimOf = [&](int loop) {
    return llvm::find(access.loops, loop) - access.loops.begin();
  };
  SizeTable table;
  return table.get(layout.strides[dimOf(outer)], b) ==
         table.get(layout.strides[dimOf(outer + 1)], b) *
             table.get(layout.sizes[dimOf(outer + 1)], b);
}

/// The same for a read at a computed index.
static bool walksAsOne(ArrayRef<Walk> walks, const Domain &domain,
                       const Member &member, int outer) {
  auto getStride = [&](int dim) {
    Size stride = 0;
    for (const Walk &walk : walks)
      stride = stride + (member.dims[walk.loop] == dim ? walk.stride : 0);
    return stride;
  };
  Size inner = getStride(outer + 1), size = domain.sizes[outer + 1];
  return inner.is(0)
             ? getStride(outer).is(0)
             : size.isStatic() && getStride(outer).isSameAs(inner * size);
}

/// A contraction sums in the order of its loops, whichever sweep it is in.
static bool keepsOrderOfSum(const Anchor &anchor, const Member &member,
                            int outer) {
  Loops kept = anchor.write.renamed(member.dims).loops;
  Loops summed = withoutNoLoop(member.dims);
  llvm::erase_if(summed,
                 [&](int dim) { return llvm::is_contained(kept, dim); });
  const int *found = llvm::find(summed, outer);
  return !anchor.isProduct || found == summed.end() ||
         (found + 1 != summed.end() && found[1] == outer + 1);
}

static bool canMerge(ImplicitLocOpBuilder &b, const Graph &graph,
                     const Domain &domain, int outer) {
  if ((domain.slice[outer] == SweepOp::kWhole) !=
      (domain.slice[outer + 1] == SweepOp::kWhole))
    return false;
  return llvm::all_of(domain.members, [&](const Member &member) {
    const Anchor &anchor = graph[member.anchor];
    Loops indexed = Access{{}, anchor.indexedLoops}.renamed(member.dims).loops;
    auto isFine = [&](const Access &access) {
      return walksAsOne(b, access.renamed(member.dims), outer);
    };
    return llvm::is_contained(member.dims, outer) ==
               llvm::is_contained(member.dims, outer + 1) &&
           !llvm::is_contained(indexed, outer) &&
           !llvm::is_contained(indexed, outer + 1) && isFine(anchor.write) &&
           llvm::all_of(anchor.reads, isFine) &&
           llvm::all_of(anchor.gatherWalks,
                        [&](ArrayRef<Walk> walks) {
                          return walksAsOne(walks, domain, member, outer);
                        }) &&
           keepsOrderOfSum(anchor, member, outer);
  });
}

/// Whether the schedule of `domain` has an extent for each of its dimensions.
static bool isScheduledAsItIs(const Domain &domain) {
  return domain.schedule &&
         llvm::any_of(ArrayRef{kSliceKey, kTileKey}, [&](StringRef key) {
           auto extents = domain.schedule.getAs<ArrayAttr>(key);
           return extents && extents.size() == domain.sizes.size();
         });
}

/// Merges neighbouring dimensions that everything treats alike. The innermost
/// of a run stands for all of it, since its stride is that of the whole run.
static void mergeDims(ImplicitLocOpBuilder &b, const Graph &graph,
                      Domain &domain) {
  int rank = static_cast<int>(domain.sizes.size());
  Loops names;
  SmallVector<Size> sizes;
  SmallVector<int64_t> slice;
  Size size = 1;
  for (int dim : llvm::seq(rank)) {
    size = size * domain.sizes[dim];
    if (dim + 1 < rank && canMerge(b, graph, domain, dim)) {
      names.push_back(kNoLoop);
      continue;
    }
    names.push_back(static_cast<int>(sizes.size()));
    sizes.push_back(std::exchange(size, 1));
    slice.push_back(domain.slice[dim]);
  }
  domain.sizes = std::move(sizes);
  domain.slice = std::move(slice);
  for (Member &member : domain.members)
    member.dims = Access{{}, member.dims}.renamed(names).loops;
}

//===----------------------------------------------------------------------===//
// Choosing phases
//===----------------------------------------------------------------------===//

/// Names the phase of a member that does not share the ordinary one. For a
/// contraction that is its own anchor, and for a rare sum that of its mask.
static std::optional<int> findOwnPhase(const Graph &graph, const Domain &domain,
                                       const Member &member) {
  const Anchor &anchor = graph[member.anchor];
  if (anchor.isProduct)
    return member.anchor;
  linalg::GenericOp sum = anchor.op;
  bool needsOwnLevel = llvm::any_of(anchor.reads, [&](const Access &read) {
    const Member *producer = domain.findMember(graph.findAnchor(read.tensor));
    return producer && producer->level == member.level;
  });
  if (needsOwnLevel || anchor.combiner != Combiner::addf ||
      sum.getNumDpsInputs() != 1 || !graph.isInlined(sum.getInputs().front()))
    return std::nullopt;
  auto terms = sum.getInputs().front().getDefiningOp<linalg::GenericOp>();
  OpOperand *mask = getUnlikelyMask(terms, matchUpdate(terms, 0)->element);
  return mask ? graph.findAnchor(mask->get()) : std::nullopt;
}

/// A phase that no other one waits for joins the last of its dimensions, which
/// saves a pass over the slice. Members with phases of their own stay.
static void delayIdlePhases(const Graph &graph, Domain &domain,
                            ArrayRef<std::optional<int>> ownPhases) {
  std::map<Loops, int> lastLevels;
  std::set<std::pair<Loops, int>> awaited;
  for (auto [member, ownPhase] : llvm::zip_equal(domain.members, ownPhases)) {
    if (ownPhase)
      continue;
    int &last = lastLevels[sorted(member.dims)];
    last = std::max(last, member.level);
    if (llvm::any_of(graph[member.anchor].users,
                     [&](int user) { return domain.findMember(user); }))
      awaited.insert({sorted(member.dims), member.level});
  }
  for (auto [member, ownPhase] : llvm::zip_equal(domain.members, ownPhases))
    if (Loops dims = sorted(member.dims);
        !ownPhase && !awaited.contains({dims, member.level}))
      member.level = lastLevels[dims];
}

namespace {
/// A tensor inside the sweep, and the dimensions of the domain that it has.
struct Slice {
  Value value;
  Loops dims;
};

/// Builds the one linalg.generic of members with equal levels and dimensions.
class PhaseBuilder {
public:
  /// `getSlice` finds the inputs of the sweep, and what earlier phases left.
  PhaseBuilder(ImplicitLocOpBuilder &sweep, const Graph &graph, Loops dims,
               function_ref<Slice(const Access &)> getSlice)
      : sweep(sweep), b(sweep.getLoc(), sweep.getContext()), graph(graph),
        dims(std::move(dims)), getSlice(getSlice) {
    b.setInsertionPointToEnd(&body.emplaceBlock());
  }

  /// Computes `member`, and stores or accumulates it in each of `targets`.
  void add(const Member &member, ArrayRef<Slice> targets);
  /// Gives the new value of each target, in order.
  ValueRange finish(ArrayRef<Size> sliceSizes);

private:
  Value getElement(const Access &access);
  Value inlineBody(linalg::GenericOp op, ArrayRef<int> loops);
  Value getIndex(int dim);
  AffineMap getMap(ArrayRef<int> operandDims);

  ImplicitLocOpBuilder &sweep;
  ImplicitLocOpBuilder b;
  const Graph &graph;
  Loops dims;
  function_ref<Slice(const Access &)> getSlice;
  Region body;
  SmallVector<Indexed> inputs, outputs;
  SmallVector<Update> updates;
  DenseMap<Value, SmallVector<std::pair<Loops, Value>, 1>> elements;
};

class SweepBuilder {
public:
  SweepBuilder(ImplicitLocOpBuilder &builder, const Graph &graph, Domain domain,
               IRMapping &results)
      : b(builder), graph(graph), domain(std::move(domain)), results(results) {}

  SweepOp build(Value condition);

private:
  void addInputs(const Member &member);
  void addOutput(const Member &member);
  void buildPhase(ArrayRef<const Member *> members);
  Slice getSlice(const Access &access);
  bool isReadByLaterPhase(const Member &member) const;
  bool isReadReshaped(const Anchor &anchor) const;
  Value createEmpty(ArrayRef<int> dims, ArrayRef<Size> sizes, Type type);

  ImplicitLocOpBuilder &b;
  const Graph &graph;
  Domain domain;
  IRMapping &results;

  SmallVector<Access> reads;
  SmallVector<SweepOperand> inputs, outputs;
  /// The position in `outputs` of each anchor that leaves the sweep.
  DenseMap<int, size_t> outputOf;
  SweepOp sweep;
  SmallVector<Size> sliceSizes;
  SmallVector<Value> yielded;
  DenseMap<Value, Slice> handedOn;
};
} // namespace

//===----------------------------------------------------------------------===//
// PhaseBuilder
//===----------------------------------------------------------------------===//

AffineMap PhaseBuilder::getMap(ArrayRef<int> operandDims) {
  auto indices = llvm::map_to_vector(operandDims, [&](int dim) {
    const int *loop = llvm::find(dims, dim);
    return loop == dims.end() ? b.getAffineConstantExpr(0)
                              : b.getAffineDimExpr(loop - dims.begin());
  });
  return AffineMap::get(dims.size(), 0, indices, b.getContext());
}

Value PhaseBuilder::getIndex(int dim) {
  if (dim == kNoLoop)
    return arith::ConstantIndexOp::create(b, 0);
  Value within =
      linalg::IndexOp::create(b, llvm::find(dims, dim) - dims.begin());
  return arith::AddIOp::create(b, SliceOffsetOp::create(sweep, dim), within);
}

Value PhaseBuilder::inlineBody(linalg::GenericOp op, ArrayRef<int> loops) {
  IRMapping values;
  for (OpOperand *input : op.getDpsInputOperands())
    if (op.payloadUsesValueFromOperand(input))
      values.map(op.getMatchingBlockArgument(input),
                 getElement(getAccess(op, *input, loops)));
  Value old = op.getRegionOutputArgs().front();
  for (Operation &inner : op.getBody()->without_terminator()) {
    if (auto index = dyn_cast<linalg::IndexOp>(inner))
      values.map(index.getResult(), getIndex(loops[index.getDim()]));
    else if (!llvm::is_contained(inner.getOperands(), old))
      b.clone(inner, values);
  }
  return values.lookupOrDefault(matchUpdate(op, 0)->element);
}

Value PhaseBuilder::getElement(const Access &access) {
  for (auto &[loops, element] : elements[access.tensor])
    if (loops == access.loops)
      return element;
  Value element;
  if (graph.isInlined(access.tensor)) {
    element = inlineBody(access.tensor.getDefiningOp<linalg::GenericOp>(),
                         getInlinedLoops(access));
  } else {
    Slice slice = getSlice(access);
    inputs.push_back({slice.value, getMap(slice.dims)});
    element = body.addArgument(getElementTypeOrSelf(slice.value), b.getLoc());
  }
  elements[access.tensor].emplace_back(access.loops, element);
  return element;
}

void PhaseBuilder::add(const Member &member, ArrayRef<Slice> targets) {
  const Anchor &anchor = graph[member.anchor];
  Value element = inlineBody(anchor.op, member.dims);
  Access write = anchor.write.renamed(member.dims);
  elements[write.tensor].emplace_back(write.loops, element);
  for (const Slice &target : targets) {
    outputs.push_back({target.value, getMap(target.dims)});
    updates.push_back({element, anchor.combiner});
  }
}

ValueRange PhaseBuilder::finish(ArrayRef<Size> sliceSizes) {
  auto outputMaps = llvm::map_to_vector(outputs, std::mem_fn(&Indexed::map));
  coverLoops(
      sweep, inputs, concatAffineMaps(outputMaps, b.getContext()),
      llvm::map_to_vector(dims, [&](int dim) { return sliceSizes[dim]; }));
  for (const Indexed &unread : llvm::drop_begin(inputs, body.getNumArguments()))
    body.addArgument(getElementTypeOrSelf(unread.value), b.getLoc());

  SmallVector<Value> yielded;
  for (auto [element, combiner] : updates) {
    Value old = body.addArgument(element.getType(), b.getLoc());
    yielded.push_back(
        combiner == Combiner::assign
            ? element
            : arith::getReductionOp(combiner, b, b.getLoc(), old, element));
  }
  linalg::YieldOp::create(b, yielded);

  auto maps = llvm::map_to_vector(inputs, std::mem_fn(&Indexed::map));
  llvm::append_range(maps, outputMaps);
  auto inits = llvm::map_to_vector(outputs, std::mem_fn(&Indexed::value));
  auto phase = linalg::GenericOp::create(
      sweep, ValueRange(inits).getTypes(),
      llvm::map_to_vector(inputs, std::mem_fn(&Indexed::value)), inits, maps,
      getIteratorTypes(outputMaps));
  phase->setAttr(kPhaseDimsAttr,
                 b.getDenseI64ArrayAttr(llvm::to_vector_of<int64_t>(dims)));
  phase.getRegion().takeBody(body);
  return phase.getResults();
}

//===----------------------------------------------------------------------===//
// SweepBuilder
//===----------------------------------------------------------------------===//

Value SweepBuilder::createEmpty(ArrayRef<int> dims, ArrayRef<Size> sizes,
                                Type type) {
  auto shape = llvm::map_to_vector(
      dims, [&](int dim) { return sizes[dim].toFoldResult(b); });
  return tensor::EmptyOp::create(b, shape, getElementTypeOrSelf(type));
}

void SweepBuilder::addInputs(const Member &member) {
  for (const Access &own : graph[member.anchor].reads) {
    Access read = own.renamed(member.dims);
    if (domain.findMember(graph.findAnchor(getViewBase(read.tensor))) ||
        llvm::is_contained(reads, read))
      continue;
    Layout full = Layout::of(b, read.tensor);
    Layout layout = {results.lookupOrDefault(full.base), full.offset};
    layout.isReshape = full.isReshape;
    SweepOperand &input = inputs.emplace_back();
    for (auto [dim, stride] : llvm::zip_equal(read.loops, full.strides)) {
      if (dim == kNoLoop)
        continue;
      input.dims.push_back(dim);
      layout.sizes.push_back(domain.sizes[dim]);
      layout.strides.push_back(stride);
    }
    if (layout.isReshape)
      layout = Layout::reshaped(layout.base, layout.sizes);
    input.value = layout.materialize(b);
    reads.push_back(std::move(read));
  }
}

void SweepBuilder::addOutput(const Member &member) {
  const Anchor &anchor = graph[member.anchor];
  if (!domain.exports(anchor))
    return;
  Loops dims = withoutNoLoop(anchor.write.renamed(member.dims).loops);
  outputOf[member.anchor] = outputs.size();
  Value init = results.lookupOrNull(anchor.write.tensor);
  if (init)
    init = Layout::reshaped(
               init, llvm::map_to_vector(
                         dims, [&](int dim) { return domain.sizes[dim]; }))
               .materialize(b);
  else
    init = createEmpty(dims, domain.sizes, anchor.write.tensor.getType());
  // A slice has all terms of a contraction, so nothing is left to combine.
  outputs.push_back({init, llvm::to_vector_of<int64_t>(dims),
                     anchor.isProduct ? Combiner::assign : anchor.combiner});
}

Slice SweepBuilder::getSlice(const Access &access) {
  if (auto found = handedOn.find(access.tensor); found != handedOn.end())
    return found->second;
  Loops dims = withoutNoLoop(access.loops);
  if (Value source = handedOn.lookup(getViewBase(access.tensor)).value) {
    auto sizes =
        llvm::map_to_vector(dims, [&](int dim) { return sliceSizes[dim]; });
    return {Layout::reshaped(source, sizes).materialize(b), dims};
  }
  size_t position = llvm::find(reads, access) - reads.begin();
  return {sweep->getRegion(0).getArgument(position), dims};
}

bool SweepBuilder::isReadReshaped(const Anchor &anchor) const {
  return llvm::any_of(anchor.users, [&](int user) {
    return domain.findMember(user) &&
           llvm::any_of(graph[user].reads, [&](const Access &read) {
             auto view = read.tensor.getDefiningOp<ViewOp>();
             return view && view.getSource() == anchor.write.tensor;
           });
  });
}

bool SweepBuilder::isReadByLaterPhase(const Member &member) const {
  return llvm::any_of(graph[member.anchor].users, [&](int user) {
    const Member *reader = domain.findMember(user);
    return reader && reader->level > member.level;
  });
}

void SweepBuilder::buildPhase(ArrayRef<const Member *> members) {
  auto lookUp = [&](const Access &access) { return getSlice(access); };
  const Member &first = *members.front();
  PhaseBuilder phase(b, graph,
                     graph[first.anchor].isProduct ? withoutNoLoop(first.dims)
                                                   : sorted(first.dims),
                     lookUp);
  // Where each of the phase's results goes.
  SmallVector<std::pair<Value *, Value>> destinations;
  for (const Member *member : members) {
    const Anchor &anchor = graph[member->anchor];
    Access write = anchor.write.renamed(member->dims);
    bool isKept = isReadByLaterPhase(*member);
    SmallVector<Slice, 2> targets;
    if (auto output = outputOf.find(member->anchor); output != outputOf.end()) {
      Value &slot = yielded[output->second];
      if (anchor.isProduct)
        slot = fillWithIdentity(b, slot, anchor.combiner);
      targets.push_back({slot, withoutNoLoop(write.loops)});
      destinations.emplace_back(&slot, Value());
    }
    // A map's result has scratch of its own, so that it can bypass the cache.
    // A reshape needs scratch that is dense, and in the tensor's order.
    bool isReshaped = isReadReshaped(anchor);
    if (isKept && (targets.empty() || anchor.combiner == Combiner::assign ||
                   isReshaped)) {
      // Among contractions, no one order of the dimensions suits all values.
      Loops dims = domain.hasProducts || isReshaped ? withoutNoLoop(write.loops)
                                                    : sorted(write.loops);
      Value scratch = createEmpty(dims, sliceSizes, write.tensor.getType());
      if (anchor.combiner != Combiner::assign)
        scratch = fillWithIdentity(b, scratch, anchor.combiner);
      targets.push_back({scratch, dims});
      destinations.emplace_back(nullptr, Value());
    }
    if (isKept) {
      destinations.back().second = write.tensor;
      handedOn[write.tensor].dims = targets.back().dims;
    }
    phase.add(*member, targets);
  }
  for (auto [result, destination] :
       llvm::zip_equal(phase.finish(sliceSizes), destinations)) {
    auto [slot, tensor] = destination;
    if (slot)
      *slot = result;
    if (tensor)
      handedOn[tensor].value = result;
  }
}

SweepOp SweepBuilder::build(Value condition) {
  if (!isScheduledAsItIs(domain))
    mergeDims(b, graph, domain);
  auto ownPhases =
      llvm::map_to_vector(domain.members, [&](const Member &member) {
        return findOwnPhase(graph, domain, member);
      });
  delayIdlePhases(graph, domain, ownPhases);
  std::map<std::tuple<int, Loops, std::optional<int>>,
           SmallVector<const Member *>>
      phases;
  for (auto [member, ownPhase] : llvm::zip_equal(domain.members, ownPhases)) {
    addInputs(member);
    addOutput(member);
    phases[{member.level, sorted(member.dims), ownPhase}].push_back(&member);
  }
  sweep = SweepOp::create(b, toFoldResults(b, domain.sizes), domain.slice,
                          inputs, outputs, condition);
  // With no keys, it still tells that the sweep has followed a `fuse`.
  if (llvm::any_of(domain.members, [&](const Member &member) {
        return graph[member.anchor].schedule;
      }))
    sweep->setAttr(kScheduleAttr,
                   domain.schedule ? domain.schedule : b.getDictionaryAttr({}));
  for (auto [anchor, position] : outputOf)
    results.map(graph[anchor].write.tensor, sweep.getResult(position));

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(sweep.getBody());
  for (auto [dim, size] : llvm::enumerate(domain.sizes))
    sliceSizes.push_back(
        sweep.isWhole(dim) && size.isStatic()
            ? size
            : Size(b, SliceSizeOp::create(b, dim).getResult()));
  llvm::append_range(yielded,
                     sweep.getBody()->getArguments().take_back(outputs.size()));
  for (const auto &members : llvm::make_second_range(phases))
    buildPhase(members);
  YieldOp::create(b, yielded);
  eraseDeadOps(*sweep.getBody());
  sweep.walk([&](ReadOp read) {
    read.getSourceMutable().assign(results.lookupOrDefault(read.getSource()));
  });

  // For --explain: every op that has a part in the sweep. Equal constants have
  // been merged, so one may come from any other layer.
  SetVector<Location> places;
  for (const Member &member : domain.members) {
    const Anchor &anchor = graph[member.anchor];
    auto ops =
        llvm::filter_to_vector(anchor.computed, [&](linalg::GenericOp op) {
          return op == anchor.op || op.getNumDpsInputs() > 0;
        });
    llvm::sort(ops, [](Operation *early, Operation *late) {
      return early->isBeforeInBlock(late);
    });
    for (Operation *op : ops)
      places.insert(op->getLoc());
  }
  sweep.walk([&](Operation *op) {
    if (!op->hasTrait<OpTrait::ConstantLike>())
      places.insert(op->getLoc());
  });
  sweep->setLoc(b.getFusedLoc(places.getArrayRef()));
  return sweep;
}

SweepOp plan::buildSweep(ImplicitLocOpBuilder &builder, const Graph &graph,
                         Domain domain, IRMapping &results, Value condition) {
  return SweepBuilder(builder, graph, std::move(domain), results)
      .build(condition);
}
