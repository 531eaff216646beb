//===- Domain.cpp - Fit a set of anchors into one sweep -------------------===//

#include "Domain.h"

#include "ProductSlices.h"
#include "Reshapes.h"
#include "scull/Dialect/Plan/IR/Schedule.h"
#include "scull/Support/Text.h"
#include "llvm/ADT/IntEqClasses.h"

#include <bitset>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

const Domain::Member *Domain::findMember(std::optional<int> anchor) const {
  if (!anchor)
    return nullptr;
  const Member *found = llvm::partition_point(
      members, [&](const Member &member) { return member.anchor < *anchor; });
  return found != members.end() && found->anchor == *anchor ? found : nullptr;
}

namespace {
/// Sets of loops that run together. No set has two loops of one anchor.
class LoopSets {
public:
  int add(size_t member) {
    owners.emplace_back().set(member);
    classes.grow(owners.size());
    return static_cast<int>(owners.size()) - 1;
  }
  int find(int loop) const {
    return static_cast<int>(classes.findLeader(loop));
  }

  /// Joins the loops along which two accesses walk one tensor, as far as
  /// possible. Returns whether all could be.
  bool join(const Access &a, const Access &b) {
    bool complete = true;
    for (auto [x, y] : llvm::zip_equal(a.loops, b.loops)) {
      if (x == kNoLoop || y == kNoLoop || find(x) == find(y))
        continue;
      // Only for two leaders does `IntEqClasses::join` give the new leader.
      int left = find(x), right = find(y);
      auto first = owners[left], second = owners[right];
      if ((first & second).any())
        complete = false;
      else
        owners[classes.join(left, right)] = first | second;
    }
    return complete;
  }

private:
  llvm::IntEqClasses classes;
  std::vector<std::bitset<kMaxMembers>> owners;
};

class DomainBuilder {
public:
  DomainBuilder(const Graph &graph, const CostModel &costs)
      : graph(graph), costs(costs) {}

  llvm::Expected<Domain> build(ArrayRef<int> anchors);

private:
  llvm::Error joinSchedules();
  llvm::Error joinLoops();
  void orderDims();
  void assignLevels();
  void moveWholeDimsInward();
  void chooseSliceExtents();
  llvm::Error checkCodeSize() const;
  llvm::Error checkSlices();
  llvm::Error checkSlicesOfAnyRows();

  /// Every distinct access in terms of the members' `dims`, the largest first,
  /// and writes before reads.
  SmallVector<Access> getAccesses() const;
  SmallVector<Access> getGathers() const;
  llvm::Error checkStrips() const;
  llvm::Error checkEpilogue() const;
  /// How `producer` writes what `reader` has as `read`, and that read, in terms
  /// of their `dims`. Of a reshape, both have only the dimensions that it
  /// keeps.
  std::pair<Access, Access> lineUp(const Domain::Member &producer,
                                   const Domain::Member &reader,
                                   Access read) const;
  const Domain::Member *findProducer(const Access &read) const {
    return domain.findMember(graph.findAnchor(getViewBase(read.tensor)));
  }
  bool isWhole(int dim) const { return domain.isWhole(dim); }
  bool isUnknownAndWhole(int dim) const {
    return dim != kNoLoop && isWhole(dim) && !domain.sizes[dim].isStatic();
  }
  /// Whether `dim` is cut into pieces that may be longer than it is.
  bool mayBeShort(size_t dim) const {
    return domain.slice[dim] > 1 && !domain.sizes[dim].isStatic();
  }
  int64_t getSliceBytes(const Access &access) const;

  const Graph &graph;
  const CostModel &costs;
  Domain domain;
  LoopSets sets;
  /// The values that one phase leaves for a later one.
  SmallPtrSet<Value, 8> handedOn;
  /// Whether each dimension that may be short is taken to be.
  bool guessesShortRows = false;
};
} // namespace

SmallVector<Access> DomainBuilder::getAccesses() const {
  SmallVector<Access> accesses;
  for (const Domain::Member &member : llvm::reverse(domain.members))
    accesses.push_back(graph[member.anchor].write.renamed(member.dims));
  size_t writes = accesses.size();
  for (const Domain::Member &member : domain.members) {
    for (const Access &read : graph[member.anchor].reads) {
      Access access = read.renamed(member.dims);
      if (!findProducer(read) &&
          !llvm::is_contained(ArrayRef(accesses).drop_front(writes), access))
        accesses.push_back(std::move(access));
    }
  }
  SmallVector<std::pair<int64_t, size_t>, 32> order;
  for (auto [index, access] : llvm::enumerate(accesses))
    order.emplace_back(-estimateBytes(access.tensor) /
                           getElementBytes(access.tensor.getType()),
                       index);
  llvm::sort(order);
  return llvm::map_to_vector(llvm::make_second_range(order), [&](size_t index) {
    return std::move(accesses[index]);
  });
}

/// Reads at computed indices, with the loop that steps along memory last.
SmallVector<Access> DomainBuilder::getGathers() const {
  SmallVector<Access> gathers;
  for (const Domain::Member &member : domain.members) {
    const Anchor &anchor = graph[member.anchor];
    for (auto [base, stride, loop] : anchor.walks) {
      if (stride != 1 || !llvm::is_contained(anchor.gathers, base))
        continue;
      auto loops = llvm::filter_to_vector<4>(
          member.dims, [&, loop](int dim) { return dim != member.dims[loop]; });
      loops.push_back(member.dims[loop]);
      gathers.push_back({base, loops});
    }
  }
  return gathers;
}

std::pair<Access, Access> DomainBuilder::lineUp(const Domain::Member &producer,
                                                const Domain::Member &reader,
                                                Access read) const {
  Access write = graph[producer.anchor].write;
  if (read.tensor != write.tensor) {
    auto getSizes = [&](Access &access, int anchor) {
      llvm::erase(access.loops, kNoLoop);
      return llvm::map_to_vector(
          access.loops, [&](int loop) { return graph[anchor].sizes[loop]; });
    };
    SharedDims shared(getSizes(write, producer.anchor),
                      getSizes(read, reader.anchor));
    for (Loops *loops : {&write.loops, &read.loops})
      loops->erase(loops->begin() + shared.outer, loops->end() - shared.inner);
  }
  return {write.renamed(producer.dims), read.renamed(reader.dims)};
}

llvm::Error DomainBuilder::joinSchedules() {
  NamedAttrList fields;
  for (const Domain::Member &member : domain.members) {
    const Anchor &anchor = graph[member.anchor];
    if (!anchor.schedule)
      continue;
    if (anchor.forbidsFusion() && llvm::any_of(anchor.users, [&](int user) {
          return domain.findMember(user);
        }))
      return makeError("a schedule has fuse = false");
    for (NamedAttribute field : anchor.schedule) {
      if (field.getName() == kFuseKey)
        continue;
      Attribute other = fields.set(field.getName(), field.getValue());
      if (other && other != field.getValue())
        return makeError("their schedules differ in the key '{0}'",
                         field.getName().strref());
      domain.schedule = fields.getDictionary(anchor.schedule.getContext());
    }
  }
  return llvm::Error::success();
}

llvm::Error DomainBuilder::joinLoops() {
  SmallVector<Access> reshaped;
  for (const Domain::Member &member : domain.members) {
    for (Value source : graph[member.anchor].gathers)
      if (domain.findMember(graph.findAnchor(source)))
        return makeError("a result is padded, concatenated or gathered from");
    for (Value source : graph[member.anchor].awaited)
      if (domain.findMember(graph.findAnchor(source)))
        return makeError("a scatter, scan or sort lies between them");
    for (const Access &read : graph[member.anchor].reads) {
      const Domain::Member *producer = findProducer(read);
      if (!producer)
        continue;
      if (auto view = read.tensor.getDefiningOp<ViewOp>();
          view &&
          (!view.getReshape() || !costs.reshapesSlices() || domain.hasProducts))
        return makeError("a result is read through a window or reshape");
      auto [written, own] = lineUp(*producer, member, read);
      for (auto [writerLoop, readerLoop] :
           llvm::zip_equal(written.loops, own.loops))
        if (writerLoop != kNoLoop && readerLoop == kNoLoop)
          return makeError("a size that is not known is read as a size of 1");
      if (!sets.join(written, own))
        return makeError("a result is read in two different orders");
      if (read.tensor.getDefiningOp<ViewOp>())
        reshaped.push_back(read.renamed(member.dims));
    }
  }
  domain.isBold = !reshaped.empty();
  DenseMap<Value, Access> firstAccess;
  for (const Access &access : llvm::concat<Access>(reshaped, getAccesses()))
    sets.join(firstAccess.try_emplace(access.tensor, access).first->second,
              access);
  DenseMap<std::tuple<Value, int64_t, int64_t>, int> firstWalk;
  for (const Domain::Member &member : domain.members) {
    for (auto [base, stride, own] : graph[member.anchor].walks) {
      Size size = graph[member.anchor].sizes[own];
      int loop = member.dims[own];
      if (size.isStatic())
        sets.join(
            {base,
             {firstWalk.try_emplace({base, stride, size.getStatic()}, loop)
                  .first->second}},
            {base, {loop}});
    }
  }
  return llvm::Error::success();
}

/// Follows the memory order of the largest tensors.
void DomainBuilder::orderDims() {
  Loops order;
  auto place = [&](ArrayRef<int> loops) {
    size_t position = 0;
    for (int loop : loops) {
      if (loop == kNoLoop)
        continue;
      int *found = llvm::find(order, sets.find(loop));
      if (found == order.end())
        found = order.insert(order.begin() + position, sets.find(loop));
      position = found - order.begin() + 1;
    }
  };
  for (const Access &access : getAccesses())
    place(access.loops);
  for (const Domain::Member &member : domain.members)
    place(member.dims);

  SmallVector<std::optional<Size>> sizes(order.size());
  for (Domain::Member &member : domain.members) {
    for (auto [dim, size] :
         llvm::zip_equal(member.dims, graph[member.anchor].sizes)) {
      if (dim == kNoLoop)
        continue;
      dim = static_cast<int>(llvm::find(order, sets.find(dim)) - order.begin());
      if (!sizes[dim] || size.isStatic())
        sizes[dim] = size;
    }
  }
  for (std::optional<Size> size : sizes)
    domain.sizes.push_back(size.value_or(1));
}

static bool haveSameDims(const Domain::Member &a, const Domain::Member &b) {
  auto within = [](ArrayRef<int> some, ArrayRef<int> all) {
    return llvm::all_of(some, [&](int dim) {
      return dim == kNoLoop || llvm::is_contained(all, dim);
    });
  };
  return within(a.dims, b.dims) && within(b.dims, a.dims);
}

/// Also finds the whole dimensions: those that some member lacks, which it
/// would otherwise repeat for each slice, and those of a finished reduction.
void DomainBuilder::assignLevels() {
  domain.slice.assign(domain.sizes.size(), 1);
  auto keepWhatIsMissingFrom = [&](ArrayRef<int> dims) {
    for (auto [dim, extent] : llvm::enumerate(domain.slice))
      if (!llvm::is_contained(dims, static_cast<int>(dim)))
        extent = SweepOp::kWhole;
  };
  for (Domain::Member &member : domain.members) {
    bool isProduct = graph[member.anchor].isProduct;
    keepWhatIsMissingFrom(
        isProduct ? graph[member.anchor].write.renamed(member.dims).loops
                  : member.dims);
    for (const Access &read : graph[member.anchor].reads) {
      const Domain::Member *producer = findProducer(read);
      if (!producer)
        continue;
      const Anchor &anchor = graph[producer->anchor];
      keepWhatIsMissingFrom(lineUp(*producer, member, read).first.loops);
      bool samePhase = !isProduct && anchor.combiner == Combiner::assign &&
                       read.tensor == anchor.write.tensor &&
                       haveSameDims(*producer, member);
      member.level = std::max(member.level, producer->level + !samePhase);
    }
    for (const Access &read : graph[member.anchor].reads)
      if (const Domain::Member *producer = findProducer(read);
          producer && producer->level < member.level)
        handedOn.insert(getViewBase(read.tensor));
  }
}

/// Where the largest tensors disagree on the order, follows one whose slices
/// are contiguous.
void DomainBuilder::moveWholeDimsInward() {
  auto isCut = [&](int dim) { return !isWhole(dim); };
  auto isCompact = [&](const Access &access) {
    auto dims = llvm::filter_to_vector(access.loops,
                                       [](int dim) { return dim != kNoLoop; });
    return dims.size() == domain.sizes.size() &&
           std::is_partitioned(dims.begin(), dims.end(), isCut);
  };
  Loops order = llvm::to_vector<4>(llvm::seq<int>(domain.sizes.size()));
  if (std::is_partitioned(order.begin(), order.end(), isCut) ||
      llvm::none_of(getAccesses(), isCompact))
    return;
  std::stable_partition(order.begin(), order.end(), isCut);
  domain.sizes =
      llvm::map_to_vector(order, [&](int dim) { return domain.sizes[dim]; });
  domain.slice =
      llvm::map_to_vector(order, [&](int dim) { return domain.slice[dim]; });
  for (Domain::Member &member : domain.members)
    for (int &dim : member.dims)
      if (dim != kNoLoop)
        dim = static_cast<int>(llvm::find(order, dim) - order.begin());
}

/// A slice that is whole outside a cut dimension lies in memory in pieces,
/// which must not be short.
void DomainBuilder::chooseSliceExtents() {
  if (domain.hasProducts)
    widenForProducts(graph, domain, costs);
  for (const Access &access :
       llvm::concat<Access>(getAccesses(), getGathers())) {
    if (domain.hasProducts && (costs.isCached(access.tensor) ||
                               isStreamed(graph, domain, access.tensor)))
      continue;
    int64_t run = getElementBytes(access.tensor.getType());
    auto dims = llvm::filter_to_vector(access.loops,
                                       [](int dim) { return dim != kNoLoop; });
    for (; !dims.empty() && isWhole(dims.back()); dims.pop_back())
      run = multiplySizes(run,
                          domain.sizes[dims.back()].getStaticOr(kGuessedSize));
    if (llvm::none_of(dims, [&](int dim) { return isWhole(dim); }))
      continue;
    int cut = dims.back();
    int64_t wanted = costs.getLeastRunBytes(
        access.tensor, /*isTransposed=*/!llvm::is_sorted(dims),
        /*isRead=*/!findProducer(access));
    int64_t extent = llvm::divideCeilSigned(wanted, std::max<int64_t>(run, 1));
    extent = std::min(extent, domain.sizes[cut].getStaticOr(extent));
    domain.slice[cut] = std::max(domain.slice[cut], extent);
  }
}

int64_t DomainBuilder::getSliceBytes(const Access &access) const {
  int64_t bytes = getElementBytes(access.tensor.getType());
  bool guessed = false;
  for (int dim : access.loops) {
    if (dim == kNoLoop || (guessesShortRows && mayBeShort(dim)))
      continue;
    guessed |= isUnknownAndWhole(dim);
    bytes = multiplySizes(bytes, isWhole(dim) ? domain.sizes[dim].getStaticOr(1)
                                              : domain.slice[dim]);
  }
  return guessed ? multiplySizes(bytes, kGuessedSize) : bytes;
}

llvm::Error DomainBuilder::checkCodeSize() const {
  int ops = 0, products = 0;
  SmallPtrSet<Value, 16> inputs;
  for (const Domain::Member &member : domain.members) {
    ops += graph[member.anchor].opCount;
    products += graph[member.anchor].isProduct;
    for (const Access &read : graph[member.anchor].reads)
      if (!findProducer(read))
        inputs.insert(read.tensor);
  }
  if (ops > kMaxKernelOps)
    return makeError("the kernel would have more than {0} ops", kMaxKernelOps);
  if (products > kMaxKernelProducts)
    return makeError("the kernel would have more than {0} contractions",
                     kMaxKernelProducts);
  if (inputs.size() > kMaxKernelInputs)
    return makeError("the kernel would read more than {0} tensors",
                     kMaxKernelInputs);
  return llvm::Error::success();
}

/// A member that lacks a dimension keeps it whole. If that is an outer one, a
/// large sweep goes through memory in strips, which only a reduction repays.
llvm::Error DomainBuilder::checkStrips() const {
  if (domain.hasProducts)
    return llvm::Error::success();
  auto isCut = [](int64_t extent) { return extent != SweepOp::kWhole; };
  for (auto [dim, extent] : llvm::enumerate(domain.slice)) {
    auto isUsedReduction = [&](const Domain::Member &member) {
      const Access &write = graph[member.anchor].write;
      return llvm::is_contained(member.dims, dim) &&
             handedOn.contains(write.tensor) &&
             !llvm::is_contained(write.renamed(member.dims).loops, dim);
    };
    auto isLarge = [&](const Access &access) {
      return llvm::is_contained(access.loops, dim) &&
             !costs.isCached(access.tensor);
    };
    if (!isCut(extent) &&
        llvm::any_of(ArrayRef(domain.slice).drop_front(dim), isCut) &&
        llvm::none_of(domain.members, isUsedReduction) &&
        llvm::any_of(getAccesses(), isLarge) &&
        domain.sizes[dim].getStaticOr(0) > kMostStrips)
      return makeError("the sweep would go through memory in strips");
  }
  return llvm::Error::success();
}

/// Without a cache, a contraction takes its operands from memory, and what
/// shares its sweep takes a tile of its result from registers.
llvm::Error DomainBuilder::checkEpilogue() const {
  auto isProduct = [&](const Domain::Member &member) {
    return graph[member.anchor].isProduct;
  };
  const Domain::Member &product = *llvm::find_if(domain.members, isProduct);
  Domain::Member result = {
      product.anchor, graph[product.anchor].write.renamed(product.dims).loops};
  auto follows = [&](const Domain::Member &member) {
    return &member == &product ||
           (!isProduct(member) && haveSameDims(member, result));
  };
  if (product.level > 0 || !llvm::all_of(domain.members, follows) ||
      llvm::any_of(result.dims,
                   [&](int dim) { return dim != kNoLoop && isWhole(dim); }))
    return makeError("a contraction shares a sweep only with work on each "
                     "element of its result");
  return llvm::Error::success();
}

llvm::Error DomainBuilder::checkSlices() {
  if (!llvm::is_contained(domain.slice, SweepOp::kWhole))
    return llvm::Error::success();
  Slices slices = {.hasProducts = domain.hasProducts};
  // How many there are however small each `?` is.
  int64_t certain = 1;
  for (auto [size, extent] : llvm::zip_equal(domain.sizes, domain.slice)) {
    if (extent == SweepOp::kWhole) {
      slices.wholeElements =
          multiplySizes(slices.wholeElements, size.getStaticOr(1));
      domain.isGuessed |= !size.isStatic() && !domain.hasProducts;
    } else if (size.isStatic()) {
      certain = multiplySizes(certain, size.getStatic() / extent);
    } else if (!guessesShortRows || extent == 1) {
      slices.count = multiplySizes(slices.count, costs.getBudget().minSlices);
    }
  }
  slices.count = multiplySizes(slices.count, certain);
  for (const Access &access : getAccesses()) {
    int64_t bytes = getSliceBytes(access);
    if (findProducer(access) ? handedOn.contains(access.tensor)
                             : !isStreamed(graph, domain, access.tensor)) {
      slices.heldBytes += bytes;
      domain.held.push_back(access);
      domain.isGuessed |= llvm::any_of(
          access.loops, [&](int dim) { return isUnknownAndWhole(dim); });
    } else if (domain.hasProducts) {
      continue;
    }
    slices.largestBytes = std::max(slices.largestBytes, bytes);
  }
  // What is gathered, or computed from its position, is work as well.
  for (const Domain::Member &member : domain.members)
    if (!domain.hasProducts)
      slices.largestBytes = std::max(
          slices.largestBytes,
          getSliceBytes({graph[member.anchor].write.tensor, member.dims}));
  if (domain.hasProducts) {
    slices.apart = domain.slicesApart = countSlicesApart(graph, domain, costs);
    domain.isGuessed &= !CostModel::fitsAtAnyLength(slices, certain);
    domain.isGuessed |=
        certain < slices.count && certain < costs.getLeastSlices(slices.apart);
  }
  slices.isGuessed = domain.isGuessed;
  return costs.checkSlices(slices);
}

/// Slices that would not fit with long rows may with short ones, so a call that
/// can test its sizes gets the chance.
llvm::Error DomainBuilder::checkSlicesOfAnyRows() {
  llvm::Error error = checkSlices();
  if (!error || !costs.triesShortRows() || domain.hasProducts ||
      llvm::none_of(llvm::seq(domain.sizes.size()),
                    [&](size_t dim) { return mayBeShort(dim); }))
    return error;
  domain.held.clear();
  guessesShortRows = domain.isGuessed = domain.isBold = true;
  if (llvm::errorToBool(checkSlices()))
    return error;
  llvm::consumeError(std::move(error));
  return llvm::Error::success();
}

bool Domain::exports(const Anchor &anchor) const {
  return anchor.isExported || anchor.isChecked ||
         llvm::any_of(anchor.users,
                      [&](int user) { return !findMember(user); });
}

Value plan::buildFitTest(ImplicitLocOpBuilder &b, const Domain &domain,
                         const CostModel &costs) {
  Size slices = 1, held = 0, largest = 0;
  // Short rows share a slice.
  Size rows = 1, rowsOfSlice = 1;
  for (auto [dim, size, extent] : llvm::enumerate(domain.sizes, domain.slice)) {
    if (llvm::is_contained(domain.openRows, static_cast<int>(dim))) {
      rows = rows * size;
      rowsOfSlice = rowsOfSlice * extent;
    } else if (extent != SweepOp::kWhole) {
      slices = slices * max(size / extent, 1);
    }
  }
  slices = slices * max(rows / rowsOfSlice, 1);
  for (const Access &access : domain.held) {
    Size bytes = getElementBytes(access.tensor.getType());
    for (int dim : access.loops)
      if (dim != kNoLoop)
        bytes = bytes * (domain.slice[dim] == SweepOp::kWhole
                             ? domain.sizes[dim]
                             : min(domain.sizes[dim], domain.slice[dim]));
    held = held + bytes;
    largest = max(largest, bytes);
  }
  return domain.hasProducts ? costs.buildProductSliceTest(
                                  b, slices, held, largest, domain.slicesApart)
                            : costs.buildSliceTest(b, slices, held, largest);
}

llvm::Expected<Domain> DomainBuilder::build(ArrayRef<int> anchors) {
  if (anchors.size() > kMaxMembers)
    return makeError("the kernel would keep more than {0} values", kMaxMembers);
  if (llvm::any_of(anchors, [&](int anchor) {
        return graph[anchor].isPreliminary != graph[anchors[0]].isPreliminary;
      }))
    return makeError("values are checked before anything is written");
  for (auto [position, anchor] : llvm::enumerate(anchors)) {
    Domain::Member &member = domain.members.emplace_back();
    member.anchor = anchor;
    domain.hasProducts |= graph[anchor].isProduct;
    for (int loop : graph[anchor].loops)
      member.dims.push_back(loop == kNoLoop ? kNoLoop : sets.add(position));
  }
  if (anchors.size() > 1)
    if (llvm::Error error = checkCodeSize())
      return error;
  if (llvm::Error error = joinSchedules())
    return error;
  if (llvm::Error error = joinLoops())
    return error;
  orderDims();
  assignLevels();
  moveWholeDimsInward();
  if (domain.hasProducts && !costs.fusesAroundProducts()) {
    if (llvm::Error error = checkEpilogue())
      return error;
    return std::move(domain);
  }
  chooseSliceExtents();
  if (llvm::Error error = checkSlicesOfAnyRows())
    return error;
  if (llvm::Error error = checkStrips())
    return error;
  return std::move(domain);
}

llvm::Expected<Domain> plan::buildDomain(const Graph &graph,
                                         ArrayRef<int> anchors,
                                         const CostModel &costs) {
  return DomainBuilder(graph, costs).build(anchors);
}
