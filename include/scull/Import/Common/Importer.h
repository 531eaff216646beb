//===- Importer.h - Turn a model's nodes into Scull's ops -------*- C++ -*-===//

#ifndef SCULL_IMPORT_COMMON_IMPORTER_H
#define SCULL_IMPORT_COMMON_IMPORTER_H

#include "mlir/IR/Diagnostics.h"
#include "scull/Import/Common/Term.h"

#include <list>

namespace mlir::scull::importer {

class Knowledge;

/// What a node takes or gives: a tensor, a list of them, or nothing.
struct Item {
  Item(Term tensor = {}) : tensor(tensor) {}
  static Item listOf(ArrayRef<Term> tensors) {
    Item item;
    item.list.emplace(tensors.begin(), tensors.end());
    return item;
  }

  /// These refuse an item of another kind.
  Term getTensor() const;
  ArrayRef<Term> getList() const;

  Term tensor;
  std::optional<std::vector<Term>> list;
};

struct Items : SmallVector<Item, 3> {
  using SmallVector::SmallVector;
  Items(Item item) : SmallVector{std::move(item)} {}
  Items(Term tensor) : Items(Item(tensor)) {}
  Items(const Terms &tensors) : SmallVector(tensors.begin(), tensors.end()) {}
};

/// A node, with the values of its inputs. What is missing or of another kind
/// than it is asked for is refused.
class Call {
public:
  Call(Importer &importer, const Node &node, Items inputs)
      : importer(importer), node(node), inputs(std::move(inputs)) {}

  Term operator[](size_t input) const { return getItem(input).getTensor(); }
  /// Null if it is left out.
  Term find(size_t input) const;
  Item getItem(size_t input) const {
    return input < inputs.size() ? inputs[input] : Item();
  }
  /// The inputs from `first` on.
  Terms getRest(size_t first = 0) const;
  bool wants(size_t output) const {
    return output < node.outputs.size() && !node.outputs[output].name.empty();
  }

  /// Null if the node has no such attribute.
  const Setting *findSetting(StringRef name) const;
  bool has(StringRef name) const { return findSetting(name); }
  // Without `usual`, the attribute must be there.
  int64_t getInteger(StringRef name, std::optional<int64_t> usual = {}) const;
  double getReal(StringRef name, std::optional<double> usual = {}) const;
  StringRef getText(StringRef name, std::optional<StringRef> usual = {}) const;
  bool getFlag(StringRef name, bool usual = false) const {
    return getInteger(name, usual);
  }
  /// One of `choices`, of which the first is the default.
  StringRef getChoice(StringRef name, ArrayRef<StringRef> choices) const;
  Ints getIntegers(StringRef name, ArrayRef<int64_t> usual = {}) const;
  SmallVector<double> getReals(StringRef name) const;
  Term getTensor(StringRef name) const;
  const Graph &getGraph(StringRef name) const;

  Importer &importer;
  const Node &node;
  const Items inputs;
};

/// How to import one op of a format.
struct Rule {
  std::function<Items(const Call &)> convert;
  /// The attributes that it knows, between spaces. Any other is refused, unless
  /// there is no list.
  std::optional<StringRef> settings;
};

/// The ops of a format.
class Rules {
public:
  /// `prefix` is as in "onnx.".
  explicit Rules(StringRef prefix) : prefix(prefix) {}

  void add(StringRef op, std::optional<StringRef> settings,
           std::function<Items(const Call &)> convert) {
    table[op] = {std::move(convert), settings};
  }
  /// Adds to the obstacles of `contents` each node that has no rule.
  void findObstacles(Contents &contents) const;

  StringRef prefix;
  llvm::StringMap<Rule> table;
  /// Why an op that has no rule is refused, where there is more to say.
  llvm::StringMap<StringRef> reasons;
  /// If there is one, it is applied to what each rule gives.
  std::function<void(const Call &, Items &)> finish;
};

class Importer {
public:
  /// `weights` stand for those stored tensors that are no constants.
  Importer(const Contents &contents, ImplicitLocOpBuilder &builder,
           ValueRange weights);
  ~Importer();

  /// `elements` are those of the input, if they are at hand.
  Term addInput(Value input, size_t position, std::optional<Tensor> elements);
  /// Inside the graph that is being converted, if there is one.
  Items convert(const Graph &graph, ArrayRef<Item> inputs);

  ImplicitLocOpBuilder &getBuilder() { return b; }
  Knowledge &getKnowledge() { return *knowledge; }
  /// `setting`, or what it stands for in this call of a function, or null.
  const Setting *resolve(const Setting &setting) const;

  /// Builds `scull.NAME`. `type` is for an op that infers none.
  Terms create(StringRef name, ValueRange operands,
               ArrayRef<Attr> attributes = {}, Type type = {});
  /// The same for an op whose last operands are the open ones of `sizes`.
  Term createSized(StringRef name, ValueRange operands, ArrayRef<Size> sizes,
                   ElementType element, ArrayRef<Attr> attributes = {});

  Term getStored(size_t position);
  Term constant(const Tensor &tensor);
  /// An integer type takes `number` without its fraction, and saturates.
  Term number(double number, ElementType element);
  /// Of rank 0.
  Term fromSize(Size size, ElementType element = ElementType::I64);
  /// Of rank 1.
  Term fromSizes(ArrayRef<Size> sizes, ElementType element = ElementType::I64);
  /// The numbers below `count`.
  Term iota(Size count, ElementType element = ElementType::I64);
  /// Of `term`, if they are known without the elements of any input.
  std::optional<Sizes> findSizes(Term term);
  bool isNonNegative(Size size) const;

  /// A block for a region. It lasts as long as this, even if its op is never
  /// made, since what is known of its values does.
  Region &createRegion() { return regions.emplace_back(); }

private:
  struct Scope;

  Items convert(const Graph &graph, ArrayRef<Item> inputs, Scope &inner);
  void convert(const Node &node);
  Items call(const Function &function, const Call &call);
  Item lookUp(StringRef name) const;
  /// `term`, in its simplest form if its elements are known.
  Term settle(Term term);
  void countWork();

  const Contents &contents;
  ImplicitLocOpBuilder &b;
  std::unique_ptr<Knowledge> knowledge;
  /// For each stored tensor. Null for a constant.
  std::vector<Value> weights;
  Scope *scope = nullptr;
  std::list<Region> regions;
  std::string lastError;
  ScopedDiagnosticHandler handler;
  int64_t work = 0;
};

/// Refuses a size that is open.
int64_t requireKnown(Size size);

} // namespace mlir::scull::importer

#endif // SCULL_IMPORT_COMMON_IMPORTER_H
