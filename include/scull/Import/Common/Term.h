//===- Term.h - Formulas over the tensors of a model ------------*- C++ -*-===//
//
// Like `Expr`, but for operands that come from a file: whatever would build an
// invalid op throws a `Refusal` instead.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_IMPORT_COMMON_TERM_H
#define SCULL_IMPORT_COMMON_TERM_H

#include "mlir/IR/BuiltinTypes.h"
#include "scull/Import/Common/Graph.h"
#include "scull/Support/Size.h"

#include <variant>

namespace mlir::scull::importer {

class Importer;
class Term;
using Terms = SmallVector<Term, 3>;
using Ints = SmallVector<int64_t>;
using Sizes = SmallVector<Size, 4>;

/// An attribute of one of Scull's ops. A null one is left out.
// NOLINTNEXTLINE(bugprone-exception-escape): a move of SmallVector may copy.
struct Attr {
  Attr(StringRef name, bool flag) : name(name), value(flag) {}
  Attr(StringRef name, int number) : name(name), value(int64_t(number)) {}
  Attr(StringRef name, int64_t number) : name(name), value(number) {}
  Attr(StringRef name, double number) : name(name), value(number) {}
  Attr(StringRef name, const char *text) : Attr(name, StringRef(text)) {}
  Attr(StringRef name, StringRef text) : name(name), value(text.str()) {}
  Attr(StringRef name, ArrayRef<int64_t> list)
      : name(name), value(Ints(list)) {}
  Attr(StringRef name, ArrayRef<double> list)
      : name(name), value(SmallVector<double>(list)) {}
  Attr(StringRef name, Attribute built) : name(name), value(built) {}

  StringRef name;
  std::variant<bool, int64_t, double, std::string, Ints, SmallVector<double>,
               Attribute>
      value;
};

/// A tensor, or null for an optional one that is left out.
class Term {
public:
  Term() = default;
  Term(Importer &importer, Value value) : importer(&importer), value(value) {}

  explicit operator bool() const { return bool(value); }
  Value getValue() const { return value; }
  /// These refuse a null term.
  Importer &getImporter() const;
  RankedTensorType getType() const;

  int64_t getRank() const { return getType().getRank(); }
  ElementType getElement() const;
  bool isFloat() const { return scull::isFloat(getElement()); }
  bool isMask() const { return getElement() == ElementType::I1; }
  /// `axis`, which must be in range, counted from the front.
  int64_t getAxis(int64_t axis) const;
  Ints getAxes(ArrayRef<int64_t> axes) const;
  /// All axes from `first` on.
  Ints getAxesFrom(int64_t first) const;
  Sizes getSizes() const;
  Size getSize(int64_t axis) const;
  /// Refuses a size that is open.
  int64_t getKnownSize(int64_t axis) const;
  /// This, unless its rank is another.
  Term ofRank(int64_t rank) const;

  /// A number of rank 0 with this tensor's element type.
  Term number(double number) const;
  /// The first result of the op `scull.NAME`, whose first operand this is.
  Term apply(StringRef name, ArrayRef<Term> others = {},
             ArrayRef<Attr> attributes = {}) const;
  Terms applyAll(StringRef name, ArrayRef<Term> others = {},
                 ArrayRef<Attr> attributes = {}) const;

  // What must be known of its elements while importing. These may ask for the
  // elements of the model's inputs.

  Ints toIntegers() const;
  SmallVector<double> toReals() const;
  /// Its elements may follow from sizes that are open.
  Sizes toSizes() const;
  /// The same for a tensor of one element.
  int64_t toInteger() const;
  double toReal() const;
  Size toSize() const;
  /// Its one element, if that is known without any input's.
  std::optional<double> findNumber() const;

private:
  Importer *importer = nullptr;
  Value value;
};

/// An operand that is a tensor, or a number that takes its neighbour's type.
class Operand {
public:
  Operand(Term term) : value(term) {}
  Operand(double number) : value(number) {}
  Term beside(const Operand &other) const;

private:
  std::variant<Term, double> value;
};

// These broadcast as in NumPy. Integers divide toward 0.
Term operator+(Operand x, Operand y);
Term operator-(Operand x, Operand y);
Term operator*(Operand x, Operand y);
Term operator/(Operand x, Operand y);
Term operator<(Operand x, Operand y);
Term operator<=(Operand x, Operand y);
Term operator>(Operand x, Operand y);
Term operator>=(Operand x, Operand y);
/// Masks too.
Term equal(Operand x, Operand y);
Term maximum(Operand x, Operand y);
Term minimum(Operand x, Operand y);
Term select(Term mask, Operand x, Operand y);
inline Term operator&(Term x, Term y) { return x.apply("and", y); }
inline Term operator|(Term x, Term y) { return x.apply("or", y); }
inline Term operator~(Term x) { return x.apply("not"); }
inline Term operator-(Term x) { return x.apply("neg"); }
inline Term clamp(Term x, Operand low, Operand high) {
  return minimum(maximum(x, low), high);
}
/// `op` is such as "reduce_sum".
inline Term reduce(StringRef op, Term x, ArrayRef<int64_t> axes,
                   bool keepsDims = false) {
  return x.apply(op, {}, {{"axes", axes}, {"keepdims", keepsDims}});
}

/// It drops the fraction, and saturates.
int64_t toInteger(double number, ElementType element);
/// A cast, which rounds a 16-bit float.
Term castTo(Term x, ElementType element);
/// The same, but among the types that are carried in f32 nothing is rounded.
Term carryAs(Term x, ElementType element);
/// A 16-bit float as an f32, and any other as it is.
Term widen(Term x);

Term reshape(Term x, ArrayRef<Size> sizes);
Term broadcastTo(Term x, ArrayRef<Size> sizes);
Term transpose(Term x, ArrayRef<int64_t> order);
Term concat(ArrayRef<Term> parts, int64_t axis);
/// `count` elements along `axis`, from `first` on.
Term narrow(Term x, int64_t axis, Size first, Size count, int64_t step = 1);
/// `base`, with `x` at `offsets`.
Term place(Term x, Term base, ArrayRef<Size> offsets);

} // namespace mlir::scull::importer

#endif // SCULL_IMPORT_COMMON_TERM_H
