//===- Term.cpp - Formulas over the tensors of a model --------------------===//

#include "scull/Import/Common/Importer.h"

#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Import/Common/Knowledge.h"
#include "scull/TensorIO/Types.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

Importer &Term::getImporter() const {
  if (!value)
    refuse("a tensor that it needs is left out");
  return *importer;
}

RankedTensorType Term::getType() const {
  getImporter();
  return getTensorType(value);
}

ElementType Term::getElement() const { return toSpec(getType()).element; }

int64_t Term::getAxis(int64_t axis) const {
  if (axis < -getRank() || axis >= getRank())
    refuse("a tensor of rank {0} has no axis {1}", getRank(), axis);
  return wrapAxis(axis, getRank());
}

Ints Term::getAxes(ArrayRef<int64_t> axes) const {
  Ints wrapped;
  for (int64_t axis : axes) {
    if (llvm::is_contained(wrapped, getAxis(axis)))
      refuse("the axis {0} is named twice", axis);
    wrapped.push_back(getAxis(axis));
  }
  return wrapped;
}

Ints Term::getAxesFrom(int64_t first) const {
  return llvm::to_vector(
      llvm::seq(first == getRank() ? first : getAxis(first), getRank()));
}

Size Term::getSize(int64_t axis) const {
  return getImporter().getKnowledge().getSize(value, getAxis(axis));
}

Sizes Term::getSizes() const {
  return llvm::map_to_vector<4>(llvm::seq(getRank()),
                                [&](int64_t axis) { return getSize(axis); });
}

int64_t Term::getKnownSize(int64_t axis) const {
  return requireKnown(getSize(axis));
}

Term Term::ofRank(int64_t rank) const {
  if (getRank() != rank)
    refuse("a tensor of rank {0} is needed, not {1}", rank,
           toSpec(getType()).str());
  return *this;
}

Term Term::number(double number) const {
  return getImporter().number(number, getElement());
}

Terms Term::applyAll(StringRef name, ArrayRef<Term> others,
                     ArrayRef<Attr> attributes) const {
  SmallVector<Value> operands = {value};
  for (Term other : others)
    operands.push_back(other.value);
  return getImporter().create(name, operands, attributes);
}

Term Term::apply(StringRef name, ArrayRef<Term> others,
                 ArrayRef<Attr> attributes) const {
  return applyAll(name, others, attributes).front();
}

template <typename T>
static T getOnly(ArrayRef<T> elements) {
  if (elements.size() != 1)
    refuse("one number is needed where it has {0}", elements.size());
  return elements.front();
}

Sizes Term::toSizes() const {
  if (isFloat())
    refuse("integers are needed where it has {0}", toSpec(getType()).str());
  return importer->getKnowledge().requireSizes(value);
}

Ints Term::toIntegers() const {
  return llvm::map_to_vector(toSizes(), requireKnown);
}

SmallVector<double> Term::toReals() const {
  Tensor tensor = getImporter().getKnowledge().requireConstant(value);
  return llvm::map_to_vector(
      llvm::seq(tensor.getSpec().getNumElements()),
      [&](int64_t index) { return tensor.getReal(index); });
}

int64_t Term::toInteger() const { return getOnly<int64_t>(toIntegers()); }
double Term::toReal() const { return getOnly<double>(toReals()); }
Size Term::toSize() const { return getOnly<Size>(toSizes()); }

std::optional<double> Term::findNumber() const {
  auto tensor = getImporter().getKnowledge().findConstant(value);
  if (!tensor || tensor->getSpec().getNumElements() != 1)
    return std::nullopt;
  return tensor->getReal(0);
}

Term Operand::beside(const Operand &other) const {
  const double *number = std::get_if<double>(&value);
  return number ? std::get<Term>(other.value).number(*number)
                : std::get<Term>(value);
}

/// A null second operand would count as left out.
static Term binary(StringRef name, Operand x, Operand y,
                   ArrayRef<Attr> attributes = {}) {
  Term first = x.beside(y), second = y.beside(x);
  second.getImporter();
  return first.apply(name, second, attributes);
}

static Term compare(Predicate predicate, Operand x, Operand y) {
  Term first = x.beside(y);
  return binary("compare", first, y,
                {{"predicate", static_cast<int64_t>(predicate)}});
}

namespace mlir::scull::importer {
Term operator+(Operand x, Operand y) { return binary("add", x, y); }
Term operator-(Operand x, Operand y) { return binary("sub", x, y); }
Term operator*(Operand x, Operand y) { return binary("mul", x, y); }
Term operator/(Operand x, Operand y) {
  Term first = x.beside(y);
  return binary(first.isFloat() ? "div" : "trunc_divide", first, y);
}
Term operator<(Operand x, Operand y) { return compare(Predicate::lt, x, y); }
Term operator<=(Operand x, Operand y) { return compare(Predicate::le, x, y); }
Term operator>(Operand x, Operand y) { return compare(Predicate::gt, x, y); }
Term operator>=(Operand x, Operand y) { return compare(Predicate::ge, x, y); }
Term maximum(Operand x, Operand y) { return binary("maximum", x, y); }
Term minimum(Operand x, Operand y) { return binary("minimum", x, y); }
} // namespace mlir::scull::importer

Term importer::equal(Operand x, Operand y) {
  Term first = x.beside(y);
  return first.isMask() ? ~binary("xor", first, y)
                        : compare(Predicate::eq, first, y);
}

Term importer::select(Term mask, Operand x, Operand y) {
  return mask.apply("select", {x.beside(y), y.beside(x)});
}

static Term convert(StringRef name, Term x, ElementType element) {
  RankedTensorType type = x.getType();
  return x.getImporter()
      .create(name, x.getValue(), {},
              type.clone(toType(element, type.getContext())))
      .front();
}

static bool isHalf(ElementType element) {
  return element == ElementType::F16 || element == ElementType::BF16;
}

Term importer::castTo(Term x, ElementType element) {
  return x.getElement() == element && !isHalf(element)
             ? x
             : convert("cast", x, element);
}

Term importer::carryAs(Term x, ElementType element) {
  if (x.getElement() == element)
    return x;
  if (!isHalf(element) && !isHalf(x.getElement()))
    return castTo(x, element);
  x = convert(isHalf(x.getElement()) ? "retype" : "cast", x, ElementType::F32);
  return convert(isHalf(element) ? "retype" : "cast", x, element);
}

Term importer::widen(Term x) {
  return x && isHalf(x.getElement()) ? convert("retype", x, ElementType::F32)
                                     : x;
}

static Term resize(StringRef name, Term x, ArrayRef<Size> sizes) {
  if (llvm::equal(x.getSizes(), sizes, std::mem_fn(&Size::isSameAs)))
    return x;
  return x.getImporter().createSized(name, x.getValue(), sizes, x.getElement());
}

Term importer::reshape(Term x, ArrayRef<Size> sizes) {
  return resize("reshape", x, sizes);
}

Term importer::broadcastTo(Term x, ArrayRef<Size> sizes) {
  return resize("broadcast_to", x, sizes);
}

Term importer::transpose(Term x, ArrayRef<int64_t> order) {
  return x.apply("transpose", {}, {{"perm", order}});
}

Term importer::concat(ArrayRef<Term> parts, int64_t axis) {
  if (parts.empty())
    refuse("there is nothing to join");
  axis = parts.front().getAxis(axis);
  Terms filled = llvm::filter_to_vector<3>(parts, [&](Term part) {
    return !part.ofRank(parts.front().getRank()).getSize(axis).is(0);
  });
  if (filled.size() <= 1)
    return filled.empty() ? parts.front() : filled.front();
  return filled.front().apply("concat", ArrayRef(filled).drop_front(),
                              {{"axis", axis}});
}

static void appendOffsets(SmallVectorImpl<Value> &operands, Importer &importer,
                          ArrayRef<Size> offsets) {
  for (Size offset : offsets)
    operands.push_back(offset.toValue(importer.getBuilder()));
}

Term importer::narrow(Term x, int64_t axis, Size first, Size count,
                      int64_t step) {
  axis = x.getAxis(axis);
  Sizes sizes = x.getSizes(), offsets(sizes.size(), 0);
  if (first.is(0) && step == 1 && count.isSameAs(sizes[axis]))
    return x;
  Ints steps(sizes.size(), 1);
  std::tie(offsets[axis], sizes[axis], steps[axis]) = {first, count, step};
  Importer &importer = x.getImporter();
  SmallVector<Value> operands = {x.getValue()};
  appendOffsets(operands, importer, offsets);
  auto open = static_cast<int32_t>(
      llvm::count_if(sizes, std::not_fn(std::mem_fn(&Size::isStatic))));
  return importer.createSized(
      "window", operands, sizes, x.getElement(),
      {{"steps", steps},
       {"operandSegmentSizes",
        importer.getBuilder().getDenseI32ArrayAttr(
            {1, static_cast<int32_t>(offsets.size()), open})}});
}

Term importer::place(Term x, Term base, ArrayRef<Size> offsets) {
  SmallVector<Value> operands = {x.ofRank(base.getRank()).getValue(),
                                 base.getValue()};
  appendOffsets(operands, x.getImporter(), offsets);
  return x.getImporter()
      .create("place", operands, {{"steps", Ints(offsets.size(), 1)}})
      .front();
}
