//===- SizeTable.h - Which unknown sizes are equal --------------*- C++ -*-===//
//
// Each index value is a monomial: a number times a product of atoms, which are
// the values that cannot be taken apart. Two values with one monomial are equal
// in every call that passes its requirements.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_PLANNER_SIZETABLE_H
#define SCULL_LIB_PLANNER_SIZETABLE_H

#include "scull/Support/Size.h"

#include <map>
#include <set>

namespace mlir::scull::plan {

struct Monomial {
  Monomial(int64_t factor = 1) : factor(factor) {}

  bool isStatic() const { return atoms.empty(); }
  bool operator==(const Monomial &other) const = default;
  /// A positive monomial comes before its multiples.
  bool operator<(const Monomial &other) const;
  Monomial operator*(const Monomial &other) const;
  /// The quotient, if `divisor` is positive and leaves no rest.
  std::optional<Monomial> divide(const Monomial &divisor) const;
  /// The least common multiple of two positive ones.
  Monomial lcm(const Monomial &other) const;

  int64_t factor;
  /// Sorted. An odd number is the *sign* of the atom before it: 0 where that is
  /// 0, and otherwise 1.
  SmallVector<unsigned, 4> atoms;
};

class SizeTable {
public:
  /// Takes in what the `rt.require` ops of `body` say, and the shapes of its
  /// tensors. Fails if no call can pass them.
  LogicalResult learn(Block &body);

  Monomial get(Value value);
  Monomial get(Size size, Builder &builder);
  /// As `get`, for a size or a stride of a tensor. It may be wrong where that
  /// tensor is empty, and stays so: `(n * 12) / max(n, 1)` is then 12.
  Monomial getUnlessEmpty(Size size, Builder &builder);

  /// Whether no atom is negative and no product of them wraps, so that the
  /// rules of whole numbers hold.
  bool isExact(const Monomial &size);
  /// Has the call check the bounds that `isExact` has relied on, which an empty
  /// argument need not keep.
  void requireBounds(ImplicitLocOpBuilder &builder);
  /// Whether `build` can make it.
  static bool isBuildable(const Monomial &size);
  /// Gives the same value each time, so `builder` must not move backwards.
  Size build(ImplicitLocOpBuilder &builder, const Monomial &size);

private:
  /// What an atom is computed by, and from.
  using Key = std::pair<std::array<const void *, 3>, SmallVector<Monomial, 2>>;

  struct Atom {
    Value value;
    /// Of a sum.
    SmallVector<Monomial, 2> terms;
    /// What a requirement says that it equals.
    std::optional<Monomial> replacement;
    /// The atom is `value` over this.
    int64_t divisor = 1;
  };

  Monomial evaluate(Value value);
  Monomial intern(Value value, Key key, ArrayRef<Monomial> terms = {});
  std::optional<Monomial> add(Value sum, const Monomial &x, const Monomial &y);
  std::optional<Monomial> divide(const Monomial &x, Value divisor);
  Monomial resolve(const Monomial &size) const;
  Size buildAtom(ImplicitLocOpBuilder &builder, unsigned atom) const;

  /// Each returns whether it has learnt anything.
  bool equate(Monomial x, Monomial y);
  bool noteMultiple(unsigned atom, int64_t factor);
  bool noteShape(Value tensor);
  SmallVector<Monomial> getShape(Value tensor);
  void findNeededSigns(Block &body);

  std::vector<Atom> atoms;
  std::map<Key, unsigned> atomOf;
  DenseMap<Value, Monomial> known;
  /// Products that are at most as large as a tensor may be.
  std::set<Monomial> volumes, usedVolumes;
  /// The signs that are a factor of some tensor which is not empty with them.
  DenseSet<unsigned> neededSigns;
  std::map<Monomial, Size> built;
};

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_SIZETABLE_H
