//===- Grouping.cpp - Decide which anchors share a sweep ------------------===//
//
// Every anchor starts alone. Groups that touch one tensor are merged, the
// largest tensors first, together with all groups on a path between them. The
// groups are kept in topological order, as Pearce and Kelly do, which confines
// the search for those paths.
//
//===----------------------------------------------------------------------===//

#include "Grouping.h"

#include "scull/Support/Text.h"

#include <map>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

namespace {
/// Two anchors that touch one tensor.
struct Link {
  int first, second;
  int64_t bytes;
  std::string refusal;
};

/// Anchors are named here by their position in `anchors`, and a group by one of
/// its members.
class Grouper {
public:
  Grouper(const Graph &graph, ArrayRef<int> anchors, const CostModel &costs);
  std::vector<Kernel> run();

private:
  struct Group {
    SmallVector<int> members;
    /// Anchors in other groups that the members read, and that read them.
    SmallVector<int> producers, users;
    int position;
  };
  using Groups = llvm::SmallSetVector<int, 16>;

  llvm::Expected<Domain> fit(ArrayRef<int> members) const;
  llvm::Error merge(int early, int late);
  /// The groups that `edges` lead to from `start` without passing `end`.
  Groups reach(int start, int end, SmallVector<int> Group::*edges) const;
  void reorder(const Groups &before, const Groups &after, const Groups &merged);
  void absorb(int target, int source);
  std::vector<Kernel> finish();

  const Graph &graph;
  ArrayRef<int> anchors;
  const CostModel &costs;
  std::vector<Group> groups;
  std::vector<int> groupOf;
  std::vector<Link> links;
};
} // namespace

Grouper::Grouper(const Graph &graph, ArrayRef<int> anchors,
                 const CostModel &costs)
    : graph(graph), anchors(anchors), costs(costs) {
  DenseMap<Value, int> producerOf;
  DenseMap<Value, SmallVector<int>> readersOf;
  for (int index : llvm::seq<int>(anchors.size())) {
    groups.push_back({{index}, {}, {}, index});
    groupOf.push_back(index);
    const Anchor &anchor = graph[anchors[index]];
    for (Value source : anchor.getSources()) {
      int64_t bytes = estimateBytes(source);
      if (auto producer = producerOf.find(source);
          producer != producerOf.end()) {
        groups[index].producers.push_back(producer->second);
        groups[producer->second].users.push_back(index);
        links.push_back({producer->second, index, bytes});
      }
      SmallVector<int> &readers = readersOf[source];
      if (!readers.empty() && readers.back() == index)
        continue;
      for (int sibling : ArrayRef(readers).take_back(kMaxSiblings))
        links.push_back({sibling, index, bytes});
      readers.push_back(index);
    }
    for (Value source : anchor.awaited) {
      auto producer = producerOf.find(source);
      if (producer == producerOf.end())
        continue;
      // One link is enough to say why they stay apart.
      if (links.empty() || links.back().second != index || links.back().bytes)
        links.push_back({producer->second, index, 0});
      groups[index].producers.push_back(producer->second);
      groups[producer->second].users.push_back(index);
    }
    producerOf[anchor.write.tensor] = index;
  }
  llvm::stable_sort(
      links, [](const Link &a, const Link &b) { return a.bytes > b.bytes; });
}

llvm::Expected<Domain> Grouper::fit(ArrayRef<int> members) const {
  auto chosen =
      llvm::map_to_vector(members, [&](int index) { return anchors[index]; });
  llvm::sort(chosen);
  return buildDomain(graph, chosen, costs);
}

Grouper::Groups Grouper::reach(int start, int end,
                               SmallVector<int> Group::*edges) const {
  auto [low, high] = std::minmax(groups[start].position, groups[end].position);
  Groups found;
  found.insert(start);
  for (size_t next = 0; next < found.size() && found.size() <= kMaxSearch;
       ++next) {
    for (int anchor : groups[found[next]].*edges) {
      int position = groups[groupOf[anchor]].position;
      if (position > low && position < high)
        found.insert(groupOf[anchor]);
    }
  }
  return found;
}

void Grouper::reorder(const Groups &before, const Groups &after,
                      const Groups &merged) {
  auto getOthers = [&](const Groups &some) {
    auto others = llvm::filter_to_vector(
        some, [&](int group) { return !merged.contains(group); });
    llvm::sort(others, [&](int a, int b) {
      return groups[a].position < groups[b].position;
    });
    return others;
  };
  auto order = getOthers(before);
  llvm::append_range(order, merged);
  llvm::append_range(order, getOthers(after));
  auto positions = llvm::map_to_vector(
      order, [&](int group) { return groups[group].position; });
  llvm::sort(positions);
  for (auto [group, position] : llvm::zip_equal(order, positions))
    groups[group].position = position;
}

void Grouper::absorb(int target, int source) {
  Group &group = groups[target];
  for (int member : groups[source].members)
    groupOf[member] = target;
  for (auto list : {&Group::members, &Group::producers, &Group::users}) {
    llvm::append_range(group.*list, std::exchange(groups[source].*list, {}));
    llvm::sort(group.*list);
    (group.*list).erase(llvm::unique(group.*list), (group.*list).end());
  }
}

llvm::Error Grouper::merge(int early, int late) {
  Groups after = reach(early, late, &Group::users);
  Groups before = reach(late, early, &Group::producers);
  if (std::max(after.size(), before.size()) > kMaxSearch)
    return makeError("more than {0} other values lie between them", kMaxSearch);
  Groups merged;
  merged.insert_range(ArrayRef{early, late});
  for (int group : after)
    if (before.contains(group))
      merged.insert(group);

  SmallVector<int> members;
  for (int group : merged)
    llvm::append_range(members, groups[group].members);
  if (llvm::Error error = fit(members).takeError())
    return error;
  reorder(before, after, merged);
  for (int group : llvm::drop_begin(merged))
    absorb(early, group);
  return llvm::Error::success();
}

std::vector<Kernel> Grouper::finish() {
  std::map<int, int> groupAt;
  for (int group : groupOf)
    groupAt[groups[group].position] = group;
  std::vector<Kernel> kernels;
  DenseMap<int, size_t> kernelOf;
  for (int group : llvm::make_second_range(groupAt)) {
    kernelOf[group] = kernels.size();
    kernels.push_back({llvm::cantFail(fit(groups[group].members))});
  }
  DenseSet<std::pair<size_t, size_t>> explained;
  for (const Link &link : links) {
    auto [early, late] = std::minmax(kernelOf.at(groupOf[link.first]),
                                     kernelOf.at(groupOf[link.second]));
    if (early != late && explained.insert({early, late}).second)
      kernels[late].splits.emplace_back(early, link.refusal);
  }
  return kernels;
}

std::vector<Kernel> Grouper::run() {
  // A pair of groups is tried once for each size that they grow to.
  DenseMap<std::tuple<int, size_t, int, size_t>, std::string> refusals;
  for (Link &link : links) {
    int early = groupOf[link.first], late = groupOf[link.second];
    if (early == late)
      continue;
    if (groups[early].position > groups[late].position)
      std::swap(early, late);
    auto [entry, isNew] =
        refusals.try_emplace({early, groups[early].members.size(), late,
                              groups[late].members.size()});
    if (isNew)
      entry->second = llvm::toString(merge(early, late));
    link.refusal = entry->second;
  }
  return finish();
}

std::vector<Kernel> plan::groupAnchors(const Graph &graph,
                                       ArrayRef<int> anchors,
                                       const CostModel &costs) {
  return Grouper(graph, anchors, costs).run();
}
