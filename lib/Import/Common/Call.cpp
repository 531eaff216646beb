//===- Call.cpp - What a rule sees of a node ------------------------------===//

#include "scull/Import/Common/Importer.h"

#include "scull/Import/Common/Mappings.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

Term Item::getTensor() const {
  if (!tensor)
    refuse("a tensor is needed where it has {0}", list ? "a list" : "nothing");
  return tensor;
}

ArrayRef<Term> Item::getList() const {
  if (!list)
    refuse("a list is needed where it has {0}",
           tensor ? "a tensor" : "nothing");
  return *list;
}

Term Call::find(size_t input) const {
  Item item = getItem(input);
  return item.list ? item.getTensor() : item.tensor;
}

Terms Call::getRest(size_t first) const {
  Terms terms;
  for (size_t input = first; input < inputs.size(); ++input)
    terms.push_back((*this)[input]);
  return terms;
}

const Setting *Call::findSetting(StringRef name) const {
  auto found = node.settings.find(name);
  return found == node.settings.end() ? nullptr
                                      : importer.resolve(found->second);
}

[[noreturn]] static void refuseSetting(StringRef name, StringRef kind) {
  refuse("its attribute '{0}' must be {1}", name, kind);
}

int64_t Call::getInteger(StringRef name, std::optional<int64_t> usual) const {
  const Setting *setting = findSetting(name);
  if (setting ? setting->integers.size() != 1 : !usual)
    refuseSetting(name, "an integer");
  return setting ? setting->integers.front() : *usual;
}

double Call::getReal(StringRef name, std::optional<double> usual) const {
  SmallVector<double> reals = getReals(name);
  if (has(name) ? reals.size() != 1 : !usual)
    refuseSetting(name, "a number");
  return has(name) ? reals.front() : *usual;
}

StringRef Call::getText(StringRef name, std::optional<StringRef> usual) const {
  const Setting *setting = findSetting(name);
  if (setting ? setting->texts.size() != 1 : !usual)
    refuseSetting(name, "a string");
  return setting ? setting->texts.front() : *usual;
}

StringRef Call::getChoice(StringRef name, ArrayRef<StringRef> choices) const {
  StringRef text = getText(name, choices.front());
  if (!llvm::is_contained(choices, text))
    lack("its attribute '{0}' is '{1}', but Scull knows only {2}", name,
         toPrintable(text), llvm::join(choices, ", "));
  return text;
}

Ints Call::getIntegers(StringRef name, ArrayRef<int64_t> usual) const {
  const Setting *setting = findSetting(name);
  if (setting && (!setting->reals.empty() || !setting->texts.empty()))
    refuseSetting(name, "a list of integers");
  return Ints(setting ? ArrayRef(setting->integers) : usual);
}

SmallVector<double> Call::getReals(StringRef name) const {
  SmallVector<double> reals;
  if (const Setting *setting = findSetting(name)) {
    llvm::append_range(reals, setting->reals);
    llvm::append_range(reals, setting->integers);
  }
  return reals;
}

Term Call::getTensor(StringRef name) const {
  const Setting *setting = findSetting(name);
  if (!setting || !setting->tensor)
    refuseSetting(name, "a tensor");
  return importer.getStored(*setting->tensor);
}

const Graph &Call::getGraph(StringRef name) const {
  const Setting *setting = findSetting(name);
  if (!setting || !setting->graph)
    refuseSetting(name, "a graph");
  return *setting->graph;
}

void Rules::findObstacles(Contents &contents) const {
  SetVector<const Graph *> graphs;
  graphs.insert(&contents.graph);
  for (size_t next = 0; next < graphs.size(); ++next) {
    for (const Node &node : graphs[next]->nodes) {
      if (findMapping(prefix, node.op))
        continue;
      auto rule = table.find(node.op);
      if (auto own = contents.functions.find(node.op);
          own != contents.functions.end())
        graphs.insert(&own->second.body);
      else if (rule == table.end())
        contents.obstacles.add(node.op,
                               reasons.contains(node.op)
                                   ? reasons.lookup(node.op)
                                   : "Scull has no such op",
                               node.name);
      for (const auto &[name, setting] : node.settings) {
        if (setting.graph)
          graphs.insert(setting.graph.get());
        if (rule != table.end() && rule->second.settings &&
            !contents.functions.contains(node.op) &&
            !llvm::is_contained(llvm::split(*rule->second.settings, ' '), name))
          contents.obstacles.add(node.op,
                                 "Scull does not know its attribute '" +
                                     toPrintable(name) + "'",
                                 node.name);
      }
    }
  }
}
