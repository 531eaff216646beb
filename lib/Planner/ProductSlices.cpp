//===- ProductSlices.cpp - The slices of a sweep with products ------------===//

#include "ProductSlices.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

static Loops getResultDims(const Anchor &anchor, const Domain::Member &member) {
  Loops dims = anchor.write.renamed(member.dims).loops;
  llvm::erase(dims, kNoLoop);
  return dims;
}

/// The dimensions of a contraction's result along which `read` is reused.
static Loops getReusingDims(const Anchor &anchor, const Domain::Member &member,
                            const Access &read) {
  Loops own = read.renamed(member.dims).loops;
  return llvm::filter_to_vector<4>(getResultDims(anchor, member), [&](int dim) {
    return !llvm::is_contained(own, dim);
  });
}

static int64_t countElements(const Domain &domain, ArrayRef<int> dims) {
  int64_t count = 1;
  for (int dim : dims)
    if (dim != kNoLoop)
      count = multiplySizes(count, domain.sizes[dim].getStaticOr(kGuessedSize));
  return count;
}

/// Gives a slice `wanted` elements along `dims`, from the innermost one out.
static void widen(Domain &domain, ArrayRef<int> dims, int64_t wanted) {
  for (int dim : dims)
    if (domain.isWhole(dim))
      wanted = llvm::divideCeilSigned(wanted, countElements(domain, dim));
  for (int dim : llvm::reverse(dims)) {
    if (domain.isWhole(dim))
      continue;
    int64_t &extent = domain.slice[dim];
    extent = std::max(extent, std::min(wanted, countElements(domain, dim)));
    wanted = llvm::divideCeilSigned(wanted, extent);
  }
}

void plan::widenForProducts(const Graph &graph, Domain &domain,
                            const CostModel &costs) {
  int64_t rows = costs.getBudget().productRows;
  for (const Domain::Member &member : domain.members) {
    const Anchor &anchor = graph[member.anchor];
    if (!anchor.isProduct)
      continue;
    for (const Access &read : anchor.reads) {
      Loops dims = getReusingDims(anchor, member, read);
      widen(domain, dims, rows);
      llvm::erase_if(dims, [&](int dim) {
        return domain.isWhole(dim) || domain.sizes[dim].isStatic();
      });
      if (dims.size() > domain.openRows.size())
        domain.openRows = dims;
    }
    // Vectors run along the result's rows, even where nothing is reused.
    widen(domain, ArrayRef(getResultDims(anchor, member)).take_back(), rows);
  }
}

static Cost estimateAlone(const Anchor &anchor, const Domain::Member &member,
                          const Domain &domain) {
  auto steps = static_cast<double>(countElements(domain, member.dims));
  Cost cost;
  if (!anchor.isProduct) {
    for (linalg::GenericOp op : anchor.computed)
      cost.instructions += steps * static_cast<double>(estimateArithmetic(op));
    // What it reads is in the cache, and takes about a byte's time.
    cost.bytes = steps;
    return cost;
  }
  cost.flops = 2 * steps;
  for (const Access &read : anchor.reads)
    cost.bytes += static_cast<double>(estimateBytes(getViewBase(read.tensor)));
  return cost;
}

int64_t plan::countSlicesApart(const Graph &graph, const Domain &domain,
                               const CostModel &costs) {
  int64_t most = 1, rows = costs.getBudget().productRows;
  for (const Domain::Member &member : domain.members) {
    const Anchor &anchor = graph[member.anchor];
    Loops dims = anchor.isProduct ? getResultDims(anchor, member) : member.dims;
    if (llvm::none_of(dims, [&](int dim) {
          return dim != kNoLoop && domain.isWhole(dim);
        }))
      continue;
    int64_t count =
        CostModel::countWorthwhileTasks(estimateAlone(anchor, member, domain));
    if (anchor.isProduct) {
      int64_t tiles = countElements(domain, dims);
      for (const Access &read : anchor.reads)
        tiles /= std::min(
            rows, countElements(domain, getReusingDims(anchor, member, read)));
      count = std::min(count, tiles);
    }
    most = std::max(most, count);
  }
  return most;
}

bool plan::isStreamed(const Graph &graph, const Domain &domain, Value tensor) {
  return llvm::all_of(domain.members, [&](const Domain::Member &member) {
    const Anchor &anchor = graph[member.anchor];
    return anchor.isProduct ||
           llvm::none_of(anchor.reads, [&](const Access &read) {
             return read.tensor == tensor;
           });
  });
}
