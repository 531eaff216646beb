//===- SizeTable.cpp - Which unknown sizes are equal ----------------------===//

#include "SizeTable.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Dialect/Plan/IR/Requirements.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Planner/CostModel.h"
#include "scull/Support/Limits.h"

#include <numeric>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

/// A longer product or sum is an atom, since squaring doubles the length.
constexpr size_t kMaxParts = 16;
/// An equality can reveal another, by making two quotients alike.
constexpr int kMaxRounds = 8;

static bool isSign(unsigned atom) { return atom % 2 != 0; }

static Monomial withoutSigns(Monomial size) {
  llvm::erase_if(size.atoms, isSign);
  return size;
}

static Monomial ofAtom(unsigned atom) {
  Monomial size;
  size.atoms.push_back(atom);
  return size;
}

static bool isAtom(const Monomial &size) {
  return size.factor == 1 && size.atoms.size() == 1 && !isSign(size.atoms[0]);
}

/// 0 where an atom of `size` is, and otherwise 1.
static Monomial getSign(const Monomial &size) {
  Monomial sign;
  for (unsigned atom : size.atoms)
    sign = sign * ofAtom(atom | 1);
  return sign;
}

//===----------------------------------------------------------------------===//
// Monomials
//===----------------------------------------------------------------------===//

bool Monomial::operator<(const Monomial &other) const {
  if (atoms.size() != other.atoms.size())
    return atoms.size() < other.atoms.size();
  return atoms == other.atoms ? factor < other.factor : atoms < other.atoms;
}

Monomial Monomial::operator*(const Monomial &other) const {
  Monomial result = (Size(factor) * other.factor).getStatic();
  if (result.factor == 0)
    return result;
  SmallVector<unsigned> all;
  std::ranges::merge(atoms, other.atoms, std::back_inserter(all));
  for (unsigned atom : all)
    if (!isSign(atom) || result.isStatic() || (result.atoms.back() | 1) != atom)
      result.atoms.push_back(atom);
  return result;
}

std::optional<Monomial> Monomial::divide(const Monomial &divisor) const {
  if (divisor.factor <= 0 || factor % divisor.factor != 0 ||
      !std::ranges::includes(atoms, divisor.atoms))
    return std::nullopt;
  Monomial quotient = factor / divisor.factor;
  std::ranges::set_difference(atoms, divisor.atoms,
                              std::back_inserter(quotient.atoms));
  return quotient;
}

Monomial Monomial::lcm(const Monomial &other) const {
  Monomial multiple = std::lcm(factor, other.factor);
  std::ranges::set_union(atoms, other.atoms,
                         std::back_inserter(multiple.atoms));
  return multiple;
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

Monomial SizeTable::intern(Value value, Key key, ArrayRef<Monomial> terms) {
  auto [entry, isNew] = atomOf.try_emplace(std::move(key), 2 * atoms.size());
  if (isNew)
    atoms.push_back({value, llvm::to_vector<2>(terms)});
  return ofAtom(entry->second);
}

Monomial SizeTable::resolve(const Monomial &size) const {
  Monomial result = size.factor;
  for (unsigned atom : size.atoms) {
    const std::optional<Monomial> &other = atoms[atom / 2].replacement;
    result = result * (other && !isSign(atom) ? resolve(*other) : ofAtom(atom));
  }
  return result.atoms.size() > kMaxParts ? size : result;
}

std::optional<Monomial> SizeTable::add(Value sum, const Monomial &x,
                                       const Monomial &y) {
  std::map<SmallVector<unsigned, 4>, Size> factors;
  for (const Monomial &part : {x, y}) {
    if (part.atoms.size() != 1 || isSign(part.atoms[0]) ||
        atoms[part.atoms[0] / 2].terms.empty()) {
      factors[part.atoms] = factors[part.atoms] + part.factor;
      continue;
    }
    for (const Monomial &term : atoms[part.atoms[0] / 2].terms)
      factors[term.atoms] =
          factors[term.atoms] + Size(term.factor) * part.factor;
  }
  SmallVector<Monomial, 2> terms;
  for (const auto &[product, factor] : factors)
    if (!factor.is(0))
      terms.emplace_back(factor.getStatic()).atoms = product;
  if (terms.size() > kMaxParts)
    return std::nullopt;
  if (terms.size() <= 1)
    return terms.empty() ? Monomial(0) : terms.front();
  return intern(sum, {{}, terms}, terms);
}

std::optional<Monomial> SizeTable::divide(const Monomial &x, Value divisor) {
  if (!isExact(x))
    return std::nullopt;
  Monomial y = get(divisor);
  if (y.isStatic())
    return x.divide(y);
  // A divisor that might be 0 comes as max(y, 1). Where y is 0, so must x be.
  auto safe = divisor.getDefiningOp<arith::MaxSIOp>();
  if (!safe || get(safe.getRhs()) != 1)
    return std::nullopt;
  y = get(safe.getLhs());
  std::optional<Monomial> quotient = x.divide(withoutSigns(y));
  if (!quotient || x * getSign(y) != x)
    return std::nullopt;
  return *quotient * getSign(y);
}

Monomial SizeTable::evaluate(Value value) {
  if (std::optional<int64_t> number = getConstantIntValue(value))
    return *number;
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumResults() != 1 || isa<ShapedType>(value.getType()) ||
      !(isa<tensor::DimOp>(op) || op->hasTrait<OpTrait::Elementwise>() ||
        op->hasTrait<OpTrait::ConstantLike>()))
    return intern(value, {{value.getAsOpaquePointer()}, {}});
  auto operands = llvm::map_to_vector<2>(
      op->getOperands(), [&](Value operand) { return get(operand); });
  if (op->hasTrait<OpTrait::IsCommutative>())
    llvm::sort(operands);
  std::optional<Monomial> result;
  if (value.getType().isIndex() && operands.size() == 2) {
    const Monomial &x = operands[0], &y = operands[1];
    if (isa<arith::MulIOp>(op) && x.atoms.size() + y.atoms.size() <= kMaxParts)
      result = x * y;
    else if (isa<arith::AddIOp, arith::SubIOp>(op))
      result = add(value, x, isa<arith::SubIOp>(op) ? y * -1 : y);
    else if (isa<arith::DivUIOp, arith::DivSIOp, arith::FloorDivSIOp>(op))
      result = divide(x, op->getOperand(1));
    else if (isa<arith::MinSIOp, arith::MaxSIOp>(op) &&
             (x == y || y.isStatic() || (x == 0 && isExact(y))))
      result = isa<arith::MinSIOp>(op) ? x : y;
  }
  if (result)
    return *result;
  return intern(value, {{op->getName().getAsOpaquePointer(),
                         op->getPropertiesAsAttribute().getAsOpaquePointer(),
                         value.getType().getAsOpaquePointer()},
                        operands});
}

Monomial SizeTable::get(Value value) {
  if (!known.contains(value)) {
    Monomial size = evaluate(value);
    known[value] = std::move(size);
  }
  return resolve(known.at(value));
}

Monomial SizeTable::get(Size size, Builder &builder) {
  return size.isStatic() ? size.getStatic()
                         : get(cast<Value>(size.toFoldResult(builder)));
}

Monomial SizeTable::getUnlessEmpty(Size size, Builder &builder) {
  Monomial result = get(size, builder);
  llvm::erase_if(result.atoms, [&](unsigned atom) {
    return isSign(atom) && !neededSigns.contains(atom);
  });
  return result;
}

bool SizeTable::isExact(const Monomial &size) {
  constexpr int64_t kHeadroom = INT64_MAX / kMaxTensorBytes;
  Monomial product = withoutSigns(size);
  if (product.factor <= 0 || product.isStatic())
    return product.factor > 0;
  auto bounds = [&](const Monomial &volume) {
    return product.factor / volume.factor < kHeadroom &&
           std::ranges::includes(volume.atoms, product.atoms);
  };
  if (llvm::any_of(usedVolumes, bounds))
    return true;
  auto found = llvm::find_if(llvm::reverse(volumes), bounds);
  return found != volumes.rend() && usedVolumes.insert(*found).second;
}

Size SizeTable::buildAtom(ImplicitLocOpBuilder &builder, unsigned atom) const {
  return Size(builder, atoms[atom / 2].value) / atoms[atom / 2].divisor;
}

void SizeTable::requireBounds(ImplicitLocOpBuilder &builder) {
  for (const Monomial &volume : usedVolumes) {
    SmallVector<Size> sizes = {volume.factor};
    for (unsigned atom : volume.atoms)
      sizes.push_back(buildAtom(builder, atom));
    requireShape(builder, sizes);
  }
}

bool SizeTable::isBuildable(const Monomial &size) {
  return llvm::none_of(size.atoms, isSign);
}

Size SizeTable::build(ImplicitLocOpBuilder &builder, const Monomial &size) {
  if (size.isStatic())
    return size.factor;
  if (auto found = built.find(size); found != built.end())
    return found->second;
  Monomial rest = size;
  Size last = std::exchange(rest.factor, 1);
  if (last.is(1))
    last = buildAtom(builder, rest.atoms.pop_back_val());
  Size result = build(builder, rest) * last;
  return built[size] = result;
}

//===----------------------------------------------------------------------===//
// Learning
//===----------------------------------------------------------------------===//

/// A common atom does not cancel, since it may be 0.
bool SizeTable::equate(Monomial x, Monomial y) {
  if (x == y)
    return false;
  if (isExact(x) && isExact(y)) {
    int64_t common = std::gcd(x.factor, y.factor);
    x.factor /= common;
    y.factor /= common;
    // If 3 * n is 2 * m, then n is even.
    if (y < x)
      std::swap(x, y);
    if (x.factor > 1 && y.factor > 1 && x.atoms.size() == 1 &&
        !llvm::is_contained(y.atoms, x.atoms[0]))
      return noteMultiple(x.atoms[0], y.factor);
  }
  // The later of two atoms gives way, as min(n, 512) does to n.
  if (!isAtom(x) || (isAtom(y) && x < y))
    std::swap(x, y);
  if (!isAtom(x) || atoms[x.atoms[0] / 2].replacement ||
      llvm::is_contained(getSign(y).atoms, x.atoms[0] | 1) ||
      llvm::any_of(withoutSigns(y).atoms, [&](unsigned atom) {
        return atoms[atom / 2].replacement.has_value();
      }))
    return false;
  atoms[x.atoms[0] / 2].replacement = y;
  return true;
}

bool SizeTable::noteMultiple(unsigned atom, int64_t factor) {
  Atom whole = atoms[atom / 2];
  if (isSign(atom) || whole.replacement)
    return false;
  Monomial part = ofAtom(2 * atoms.size());
  atoms.push_back({.value = whole.value, .divisor = whole.divisor * factor});
  atoms[atom / 2].replacement = part * factor;
  for (const Monomial &volume : llvm::to_vector(volumes))
    if (std::optional<Monomial> rest = volume.divide(ofAtom(atom)))
      volumes.insert(*rest * part);
  return true;
}

/// Builds no op, and so knows only the tensors that state their sizes.
SmallVector<Monomial> SizeTable::getShape(Value tensor) {
  ValueRange open;
  if (auto view = tensor.getDefiningOp<ViewOp>())
    open = view.getSizes();
  else
    open = tensor.getDefiningOp<tensor::EmptyOp>().getDynamicSizes();
  return llvm::map_to_vector(
      cast<ShapedType>(tensor.getType()).getShape(), [&](int64_t size) {
        return ShapedType::isStatic(size)
                   ? size
                   : get(std::exchange(open, open.drop_front()).front());
      });
}

bool SizeTable::noteShape(Value tensor) {
  Monomial volume;
  for (const Monomial &size : getShape(tensor))
    if (size.isStatic())
      volume.factor =
          multiplySizes(volume.factor, std::max<int64_t>(size.factor, 1));
    else if (isAtom(size))
      volume = volume * size;
  return !volume.isStatic() && volumes.insert(volume).second;
}

void SizeTable::findNeededSigns(Block &body) {
  for (Operation &op : body) {
    if (!isa<tensor::EmptyOp, ViewOp>(op))
      continue;
    DenseSet<unsigned> factors;
    for (const Monomial &size : getShape(op.getResult(0)))
      factors.insert_range(size.atoms);
    for (Value operand : op.getOperands())
      if (operand.getType().isIndex())
        for (unsigned atom : get(operand).atoms)
          if (isSign(atom) && !factors.contains(atom - 1))
            neededSigns.insert(atom);
  }
}

static arith::CmpIOp getComparison(Operation &op) {
  auto require = dyn_cast<rt::RequireOp>(op);
  return require ? require.getCondition().getDefiningOp<arith::CmpIOp>()
                 : nullptr;
}

LogicalResult SizeTable::learn(Block &body) {
  bool changed = true;
  for (int round = 0; changed && round < kMaxRounds; ++round) {
    changed = false;
    known.clear();
    // In order, which keeps the recursion shallow.
    for (Operation &op : body) {
      if (op.getNumResults() == 1 &&
          op.getResult(0).getType().isIntOrIndexOrFloat())
        get(op.getResult(0));
      if (isa<tensor::EmptyOp>(op))
        changed |= noteShape(op.getResult(0));
      if (arith::CmpIOp test = getComparison(op);
          test && test.getPredicate() == arith::CmpIPredicate::eq &&
          test.getLhs().getType().isIndex()) {
        Monomial left = get(test.getLhs());
        changed |= equate(left, get(test.getRhs()));
      }
    }
  }
  findNeededSigns(body);
  for (Operation &op : body) {
    arith::CmpIOp test = getComparison(op);
    if (!test || !test.getLhs().getType().isIndex())
      continue;
    Monomial left = get(test.getLhs()), right = get(test.getRhs());
    if (left.isStatic() && right.isStatic() &&
        !arith::applyCmpPredicate(test.getPredicate(),
                                  APInt(64, left.factor, /*isSigned=*/true),
                                  APInt(64, right.factor, /*isSigned=*/true)))
      return failure();
  }
  return success();
}
