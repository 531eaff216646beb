//===- Einsum.cpp - An equation as contractions ---------------------------===//

#include "scull/Import/Common/Idioms.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

namespace {
/// A letter, or for a dimension of the ellipsis its negative distance from the
/// end of that.
using Labels = SmallVector<int>;

struct Labelled {
  int64_t find(int label) const {
    return llvm::find(labels, label) - labels.begin();
  }
  bool has(int label) const { return llvm::is_contained(labels, label); }
  void sumAlong(int label) {
    tensor = reduce("reduce_sum", tensor, find(label));
    llvm::erase(labels, label);
  }

  Term tensor;
  Labels labels;
};
} // namespace

static Labels parseLabels(StringRef text, int64_t dots) {
  Labels labels;
  for (bool hasDots = false; !text.empty();) {
    if (!hasDots && text.consume_front("...")) {
      hasDots = true;
      llvm::append_range(labels, llvm::seq<int>(-static_cast<int>(dots), 0));
    } else if (llvm::isAlpha(text.front())) {
      labels.push_back(text.front());
      text = text.drop_front();
    } else {
      refuse("its equation has '{0}' where a letter is needed",
             toPrintable(text));
    }
  }
  return labels;
}

/// Takes the diagonal along each label that is repeated.
static Labelled label(Term tensor, StringRef text) {
  int64_t dots = tensor.getRank() - llvm::count_if(text, llvm::isAlpha);
  Labels labels = parseLabels(text, std::max<int64_t>(dots, 0));
  tensor.ofRank(std::ssize(labels));
  for (int64_t axis = tensor.getRank() - 1; axis > 0; --axis) {
    int64_t first = llvm::find(labels, labels[axis]) - labels.begin();
    if (first == axis)
      continue;
    tensor =
        squeeze(tensor.apply("take_along_axis", indicesAlong(tensor, first),
                             {{"axis", axis}}),
                axis);
    labels.erase(labels.begin() + axis);
  }
  return {tensor, labels};
}

/// `needed` has the labels that come later, or in the result.
static Labelled multiply(Labelled x, Labelled y, const Labels &needed) {
  // A size of 1 is stretched, and a label that only one of them has is summed.
  for (auto [own, other] : {std::pair(&x, &y), std::pair(&y, &x)})
    for (int each : Labels(own->labels))
      if (other->has(each) && own->tensor.getSize(own->find(each)).is(1))
        own->sumAlong(each);
  for (auto [own, other] : {std::pair(&x, &y), std::pair(&y, &x)})
    for (int each : Labels(own->labels))
      if (!other->has(each) && !llvm::is_contained(needed, each))
        own->sumAlong(each);
  std::array<Ints, 2> batch, summed;
  Labels kept, free;
  for (int each : x.labels) {
    if (!y.has(each)) {
      free.push_back(each);
      continue;
    }
    bool isKept = llvm::is_contained(needed, each);
    (isKept ? batch : summed)[0].push_back(x.find(each));
    (isKept ? batch : summed)[1].push_back(y.find(each));
    if (isKept)
      kept.push_back(each);
  }
  llvm::append_range(kept, free);
  llvm::copy_if(y.labels, std::back_inserter(kept),
                [&](int each) { return !x.has(each); });
  Term product = x.tensor.apply("contract", y.tensor,
                                {{"lhs_batch", batch[0]},
                                 {"rhs_batch", batch[1]},
                                 {"lhs_summed", summed[0]},
                                 {"rhs_summed", summed[1]}});
  return {carryAs(product, x.tensor.getElement()), kept};
}

Term importer::einsum(StringRef equation, ArrayRef<Term> operands) {
  std::string text = equation.str();
  llvm::erase_if(text, llvm::isSpace);
  auto [left, right] = StringRef(text).split("->");
  SmallVector<StringRef> parts;
  left.split(parts, ',');
  if (parts.size() != operands.size())
    refuse("its equation has {0}, but it has {1}",
           countOf(std::ssize(parts), "operand"), operands.size());
  std::vector<Labelled> factors;
  std::map<int, int64_t> uses;
  for (auto [operand, part] : llvm::zip_equal(operands, parts))
    for (int each : factors.emplace_back(label(operand, part)).labels)
      uses[each] += each < 0 ? 0 : llvm::count(part, each);
  Labels wanted;
  if (StringRef(text).contains("->"))
    wanted = parseLabels(right,
                         uses.empty() ? 0 : std::max(-uses.begin()->first, 0));
  else
    for (auto [each, count] : uses)
      if (count <= 1)
        wanted.push_back(each);

  Labelled result = factors.front();
  for (size_t next = 1; next < factors.size(); ++next) {
    Labels needed = wanted;
    for (const Labelled &later : llvm::drop_begin(factors, next + 1))
      llvm::append_range(needed, later.labels);
    result = multiply(result, factors[next], needed);
  }
  for (int each : Labels(result.labels))
    if (!llvm::is_contained(wanted, each))
      result.sumAlong(each);
  return transpose(result.tensor, llvm::map_to_vector(wanted, [&](int each) {
                     return result.find(each);
                   }));
}
