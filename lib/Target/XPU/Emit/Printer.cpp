//===- Printer.cpp - Arithmetic and loops as C++ --------------------------===//

#include "Printer.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "scull/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

constexpr size_t kLineLength = 100;
/// A longer expression gets a variable.
constexpr size_t kLongestInlined = 40;

std::string xpu::quote(StringRef text) {
  std::string literal = "\"";
  llvm::raw_string_ostream out(literal);
  for (auto [index, c] : llvm::enumerate(text.bytes())) {
    // Two question marks would start a trigraph.
    if (c == '"' || c == '\\' || (c == '?' && index && text[index - 1] == '?'))
      out << '\\' << c;
    else if (llvm::isPrint(static_cast<char>(c)))
      out << c;
    else
      out << llvm::format("\\%03o", c);
  }
  return literal + '"';
}

std::string xpu::formatCall(const Twine &name, ArrayRef<std::string> arguments,
                            size_t indent) {
  std::string call = (name + "(").str();
  size_t column = indent + call.size();
  for (auto [index, argument] : llvm::enumerate(arguments)) {
    if (index > 0)
      call += ',';
    if (column + argument.size() + 4 > kLineLength) {
      column = indent + 4;
      call += '\n' + std::string(column, ' ');
    } else if (index > 0) {
      call += ' ';
    }
    call += argument;
    column += argument.size() + 2;
  }
  return call + ')';
}

//===----------------------------------------------------------------------===//
// Types and names
//===----------------------------------------------------------------------===//

static StringRef getSignedType(unsigned width) {
  return width <= 8    ? "signed char"
         : width <= 16 ? "short"
         : width <= 32 ? "int"
                       : "long long";
}

std::string Printer::getType(Type type) const {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getElementType().isF32() ? "float32x16_t" : "uint32x16_t";
  if (type.isIndex())
    return getSignedType(isHost ? 64 : 32).str();
  if (type.isF32())
    return "float";
  switch (unsigned width = type.getIntOrFloatBitWidth()) {
  case 1:
    return "bool";
  case 8:
    return "unsigned char";
  case 32:
    return "unsigned";
  default:
    return "unsigned " + getSignedType(width).str();
  }
}

std::string Printer::makeName(const Twine &hint) {
  std::string stem = toIdentifier(hint.str());
  bool isNumbered = StringRef(stem).ends_with("_");
  if (!isNumbered && names.insert(stem).second)
    return stem;
  if (isNumbered)
    stem.pop_back();
  if (stem.size() > 1)
    stem += '_';
  std::string name;
  do
    name = stem + std::to_string(++counters[stem]);
  while (!names.insert(name).second);
  return name;
}

std::string Printer::get(Value value, Binding loosest) const {
  const Expr &expr = exprs.at(value);
  return expr.binding > loosest ? "(" + expr.text + ")" : expr.text;
}

void Printer::define(Value value, Expr expr, StringRef hint) {
  Operation *op = value.getDefiningOp();
  auto given = op->getAttrOfType<StringAttr>(kNameAttr);
  Operation *user = value.hasOneUse() ? *value.user_begin() : nullptr;
  // A product could be contracted with its user, and one of several yielded
  // values could read a variable that an earlier one has set.
  if (user && user->getBlock() == op->getBlock() && !given && isPure(op) &&
      hint.empty() && expr.text.size() <= kLongestInlined &&
      !isa<arith::MulFOp>(op) &&
      (!isa<scf::YieldOp>(user) || user->getNumOperands() == 1))
    return bind(value, std::move(expr));
  std::string name =
      given ? makeName(given.strref()) : makeName(hint.empty() ? "v_" : hint);
  line("const {0} {1} = {2};", getType(value.getType()), name, expr.text);
  bind(value, {name});
}

//===----------------------------------------------------------------------===//
// Expressions
//===----------------------------------------------------------------------===//

Printer::Expr Printer::getConstant(TypedAttr value) const {
  Type type = value.getType();
  auto withSign = [](const std::string &number) -> Expr {
    return {number, number.front() == '-' ? Binding::Loose : Binding::Atom};
  };
  auto real = dyn_cast<FloatAttr>(value);
  APInt bits = real ? real.getValue().bitcastToAPInt()
                    : cast<IntegerAttr>(value).getValue();
  if (type.isF32()) {
    if (!real.getValue().isFinite())
      return {format("scull::toFloat({0:x}u)", bits.getZExtValue())};
    std::string number = formatNumber(real.getValue().convertToFloat());
    return withSign(number + (StringRef(number).contains('.') ||
                                      StringRef(number).contains('e')
                                  ? "f"
                                  : ".0f"));
  }
  if (type.isInteger(1))
    return {bits.isOne() ? "true" : "false"};
  if (type.isIndex()) {
    // The limits leave only strides too large for this, of dimensions of
    // size 1.
    bits = bits.trunc(isHost ? 64 : 32);
    if (bits.isMinSignedValue())
      return {format("{0} - 1", bits.getSExtValue() + 1), Binding::Loose};
    return withSign(std::to_string(bits.getSExtValue()));
  }
  return {format(bits.ult(1024) ? "{0}{1}" : "{0:x}{1}", bits.getZExtValue(),
                 bits.getBitWidth() > 32 ? "ull" : "u")};
}

Printer::Expr Printer::getInfix(Value x, StringRef symbol, Value y) const {
  Binding own = StringRef("*/%").contains(symbol)  ? Binding::Product
                : StringRef("+-").contains(symbol) ? Binding::Sum
                                                   : Binding::Loose;
  Binding right = own == Binding::Sum ? Binding::Product : Binding::Atom;
  return {format("{0} {1} {2}", get(x, own == Binding::Loose ? right : own),
                 symbol, get(y, right)),
          own};
}

/// `value` in a type of at least 32 bits, which C++ does not promote.
std::string Printer::getInteger(Value value, bool isSigned) const {
  Type type = value.getType();
  std::string atom = get(value, Binding::Atom);
  if (type.isIndex())
    return isSigned ? atom
                    : (isHost ? "(unsigned long long)" : "(unsigned)") + atom;
  unsigned width = type.getIntOrFloatBitWidth();
  if (!isSigned)
    return width < 32 ? "(unsigned)" + atom : atom;
  return width == 1 ? "(-(int)" + atom + ")"
                    : format("({0}){1}", getSignedType(width), atom);
}

Printer::Expr Printer::toType(const Twine &expr, Type type) const {
  std::string inner = expr.str();
  if (type.isInteger(1))
    return {format("(bool)(({0}) & 1)", inner)};
  return {format(
      llvm::all_of(inner, [](char c) { return llvm::isAlnum(c) || c == '_'; })
          ? "({0}){1}"
          : "({0})({1})",
      getType(type), inner)};
}

std::optional<Printer::Expr> Printer::getIntegerExpr(Operation *op) const {
  Value x = op->getOperand(0), y = op->getOperands().back();
  Type type = op->getResult(0).getType();
  auto with = [&](bool isSigned, const char *pattern) {
    return [=, this](Operation *) {
      return toType(
          format(pattern, getInteger(x, isSigned), getInteger(y, isSigned)),
          type);
    };
  };
  // For an op whose operands need no cast, unless they are narrow.
  auto plain = [&](const char *symbol, bool isExact = true) {
    return [=, this](Operation *) {
      if (isExact && (type.isIndex() || type.getIntOrFloatBitWidth() >= 32))
        return getInfix(x, symbol, y);
      return toType(format("{0} {1} {2}", getInteger(x, false), symbol,
                           getInteger(y, false)),
                    type);
    };
  };
  auto logic = [&](const char *symbol) {
    return [=, this](Operation *) { return getInfix(x, symbol, y); };
  };
  bool isHostIndex = isHost && type.isIndex();
  if (type.isIndex() && isa<arith::MinSIOp, arith::MaxSIOp>(op))
    return Expr{format("{0}({1}, {2})", isa<arith::MinSIOp>(op) ? "min" : "max",
                       get(x), get(y))};
  if (isHostIndex && isa<arith::DivUIOp, arith::RemUIOp>(op))
    return Expr{format("{0}({1}, {2})",
                       isa<arith::DivUIOp>(op) ? "quotient" : "modulo", get(x),
                       get(y))};
  return TypeSwitch<Operation *, std::optional<Expr>>(op)
      .Case<arith::AddIOp>(plain("+"))
      .Case<arith::SubIOp>(plain("-"))
      .Case<arith::MulIOp>(plain("*"))
      .Case<arith::DivUIOp>(plain("/"))
      .Case<arith::RemUIOp>(plain("%"))
      .Case<arith::ShLIOp>(plain("<<", !isHostIndex))
      .Case<arith::ShRUIOp>(plain(">>", !isHostIndex))
      .Case<arith::AndIOp>(logic(type.isInteger(1) ? "&&" : "&"))
      .Case<arith::OrIOp>(logic(type.isInteger(1) ? "||" : "|"))
      .Case<arith::XOrIOp>(logic(type.isInteger(1) ? "!=" : "^"))
      .Case<arith::ShRSIOp>(with(true, "{0} >> {1}"))
      .Case<arith::DivSIOp>(with(true, "{0} / {1}"))
      .Case<arith::RemSIOp>(with(true, "{0} % {1}"))
      .Case<arith::CeilDivUIOp>(with(false, "{0} / {1} + ({0} % {1} != 0)"))
      .Case<arith::CeilDivSIOp>(
          with(true, "{0} / {1} + ({0} % {1} != 0 && ({0} < 0) == ({1} < 0))"))
      .Case<arith::FloorDivSIOp>(
          with(true, "{0} / {1} - ({0} % {1} != 0 && ({0} < 0) != ({1} < 0))"))
      .Case<arith::MinSIOp>(with(true, "{0} < {1} ? {0} : {1}"))
      .Case<arith::MaxSIOp>(with(true, "{0} < {1} ? {1} : {0}"))
      .Case<arith::MinUIOp>(with(false, "{0} < {1} ? {0} : {1}"))
      .Case<arith::MaxUIOp>(with(false, "{0} < {1} ? {1} : {0}"))
      .Case<arith::ExtSIOp, arith::IndexCastOp, arith::SIToFPOp>(
          with(true, "{0}"))
      .Case<arith::ExtUIOp, arith::IndexCastUIOp, arith::TruncIOp,
            arith::UIToFPOp>([&](auto) { return toType(get(x), type); })
      .Case([&](math::AbsIOp) {
        return toType(format("{0} < 0 ? 0 - {1} : {1}", getInteger(x, true),
                             getInteger(x, false)),
                      type);
      })
      .Case([&](arith::CmpIOp op) { return getComparison(op); })
      .Default(std::nullopt);
}

Printer::Expr Printer::getComparison(arith::CmpIOp op) const {
  using P = arith::CmpIPredicate;
  constexpr std::array kSymbols = {"==", "!=", "<",  "<=", ">",
                                   ">=", "<",  "<=", ">",  ">="};
  P predicate = op.getPredicate();
  const char *symbol = kSymbols[static_cast<size_t>(predicate)];
  bool isSigned = predicate < P::ult;
  if (predicate <= P::ne || isSigned == op.getLhs().getType().isIndex())
    return getInfix(op.getLhs(), symbol, op.getRhs());
  return {format("{0} {1} {2}", getInteger(op.getLhs(), isSigned), symbol,
                 getInteger(op.getRhs(), isSigned)),
          Binding::Loose};
}

Printer::Expr Printer::getComparison(arith::CmpFOp op) const {
  // In the order of the predicates.
  constexpr std::array kPatterns = {"false",
                                    "{0} == {1}",
                                    "{0} > {1}",
                                    "{0} >= {1}",
                                    "{0} < {1}",
                                    "{0} <= {1}",
                                    "{0} < {1} || {0} > {1}",
                                    "{0} <= {1} || {0} > {1}",
                                    "!({0} < {1} || {0} > {1})",
                                    "!({0} <= {1})",
                                    "!({0} < {1})",
                                    "!({0} >= {1})",
                                    "!({0} > {1})",
                                    "{0} != {1}",
                                    "!({0} <= {1} || {0} > {1})",
                                    "true"};
  return {format(kPatterns[static_cast<size_t>(op.getPredicate())],
                 get(op.getLhs(), Binding::Sum),
                 get(op.getRhs(), Binding::Sum)),
          Binding::Loose};
}

std::optional<Printer::Expr> Printer::getFloatExpr(Operation *op) const {
  Value x = op->getOperand(0), y = op->getOperands().back();
  Type from = getElementTypeOrSelf(x), type = op->getResult(0).getType();
  auto call = [&](const char *name) {
    return [=, this](Operation *) -> Expr {
      auto operands = llvm::map_to_vector(
          op->getOperands(), [&](Value operand) { return get(operand); });
      return {format("{0}({1})", name, llvm::join(operands, ", "))};
    };
  };
  auto infix = [&](const char *symbol) {
    return [=, this](Operation *) { return getInfix(x, symbol, y); };
  };
  if (isa<arith::BitcastOp>(op) && from.getIntOrFloatBitWidth() == 16)
    return exprs.at(x);
  if (isa<arith::BitcastOp>(op) && from != getElementTypeOrSelf(type))
    return call(from.isF32() ? "scull::toBits" : "scull::toFloat")(op);
  if (isa<arith::ExtFOp>(op) && from.isF16())
    return call("scull::fromHalf")(op);
  if (isa<arith::TruncFOp>(op) && type.isF16())
    return call("scull::toHalf")(op);
  if (!x.getType().isF32())
    return std::nullopt;
  return TypeSwitch<Operation *, std::optional<Expr>>(op)
      .Case<arith::AddFOp>(infix("+"))
      .Case<arith::SubFOp>(infix("-"))
      .Case<arith::MulFOp>(infix("*"))
      .Case<arith::DivFOp>(infix("/"))
      .Case<arith::MaximumFOp>(call("scull::maximum"))
      .Case<arith::MinimumFOp>(call("scull::minimum"))
      .Case<arith::MaxNumFOp>(call("fmax"))
      .Case<arith::MinNumFOp>(call("fmin"))
      .Case<math::AbsFOp>(call("fabs"))
      .Case<math::CopySignOp>(call("scull::copySign"))
      .Case<math::FloorOp>(call("floor"))
      .Case<math::FmaOp>(call("__builtin_fmaf"))
      .Case<math::SqrtOp>(call("sqrt"))
      .Case([&](arith::NegFOp) {
        return Expr{"-" + get(x, Binding::Atom), Binding::Loose};
      })
      .Case([&](arith::FPToUIOp) {
        return toType(type.isInteger(1) ? "(unsigned)" + get(x, Binding::Atom)
                                        : get(x),
                      type);
      })
      .Case([&](arith::FPToSIOp) {
        return toType(format("({0}){1}",
                             getSignedType(type.getIntOrFloatBitWidth()),
                             get(x, Binding::Atom)),
                      type);
      })
      .Case([&](arith::CmpFOp op) { return getComparison(op); })
      .Default(std::nullopt);
}

//===----------------------------------------------------------------------===//
// Statements
//===----------------------------------------------------------------------===//

/// Prints `block`, and assigns what it yields to `variables`.
LogicalResult Printer::printBody(Block &block, ValueRange variables) {
  indent += 2;
  if (failed(printBlock(block)))
    return failure();
  auto yielded =
      llvm::map_to_vector(block.back().getOperands(), [&](Value value) {
        auto argument = dyn_cast<BlockArgument>(value);
        if (!argument || argument.getOwner() != &block)
          return get(value);
        std::string copy = makeName("old_");
        line("const {0} {1} = {2};", getType(value.getType()), copy,
             get(value));
        return copy;
      });
  for (auto [variable, value] : llvm::zip_equal(variables, yielded))
    if (value != get(variable))
      line("{0} = {1};", get(variable), value);
  indent -= 2;
  return success();
}

LogicalResult Printer::printLoop(scf::ForOp loop) {
  for (auto [initial, carried, result] : llvm::zip_equal(
           loop.getInitArgs(), loop.getRegionIterArgs(), loop.getResults())) {
    // Loops in a nest share the variable that passes through them all.
    auto outer = dyn_cast<BlockArgument>(initial);
    bool isShared =
        outer && outer.hasOneUse() && outer.getArgNumber() > 0 &&
        outer.getOwner() == loop->getBlock() &&
        isa<scf::ForOp>(loop->getParentOp()) && result.hasOneUse() &&
        result.use_begin()->getOwner() == loop->getBlock()->getTerminator() &&
        result.use_begin()->getOperandNumber() + 1 == outer.getArgNumber();
    std::string name = isShared ? get(initial) : makeName("acc_");
    if (!isShared)
      line("{0} {1} = {2};", getType(result.getType()), name, get(initial));
    bind(carried, {name});
    bind(result, {name});
  }
  auto given = loop->getAttrOfType<StringAttr>(kNameAttr);
  std::string counter = given           ? makeName(given.strref())
                        : loopDepth < 3 ? std::string(1, "ijk"[loopDepth])
                                        : "i" + std::to_string(loopDepth);
  bind(loop.getInductionVar(), {counter});
  line(matchPattern(loop.getStep(), m_One())
           ? "for ({4} {0} = {1}; {0} < {2}; ++{0}) {{"
           : "for ({4} {0} = {1}; {0} < {2}; {0} += {3}) {{",
       counter, get(loop.getLowerBound()),
       get(loop.getUpperBound(), Binding::Sum), get(loop.getStep()),
       getType(loop.getStep().getType()));
  loopDepth += !given;
  if (failed(printBody(*loop.getBody(), loop.getResults())))
    return failure();
  loopDepth -= !given;
  line("}");
  return success();
}

LogicalResult Printer::printLoop(scf::WhileOp loop) {
  for (auto [initial, carried] :
       llvm::zip_equal(loop.getInits(), loop.getBeforeArguments())) {
    bind(carried, {makeName("state_")});
    line("{0} {1} = {2};", getType(carried.getType()), get(carried),
         get(initial));
  }
  scf::ConditionOp test = loop.getConditionOp();
  for (auto [passed, argument, result] : llvm::zip_equal(
           test.getArgs(), loop.getAfterArguments(), loop.getResults())) {
    bool isCarried = llvm::is_contained(loop.getBeforeArguments(), passed);
    bind(result, {isCarried ? get(passed) : makeName("v_")});
    bind(argument, {get(result)});
    if (!isCarried)
      line("{0} {1};", getType(result.getType()), get(result));
  }
  line("while (true) {{");
  indent += 2;
  if (failed(printBlock(*loop.getBeforeBody())))
    return failure();
  for (auto [passed, result] :
       llvm::zip_equal(test.getArgs(), loop.getResults()))
    if (get(passed) != get(result))
      line("{0} = {1};", get(result), get(passed));
  line("if (!{0})", get(test.getCondition(), Binding::Atom));
  line("  break;");
  indent -= 2;
  if (failed(printBody(*loop.getAfterBody(), loop.getBeforeArguments())))
    return failure();
  line("}");
  return success();
}

LogicalResult Printer::printBranch(scf::IfOp branch) {
  for (Value result : branch.getResults()) {
    bind(result, {makeName("v_")});
    line("{0} {1};", getType(result.getType()), get(result));
  }
  line("if ({0}) {{", get(branch.getCondition()));
  if (failed(printBody(*branch.thenBlock(), branch.getResults())))
    return failure();
  if (branch.elseBlock()) {
    line("} else {{");
    if (failed(printBody(*branch.elseBlock(), branch.getResults())))
      return failure();
  }
  line("}");
  return success();
}

LogicalResult Printer::refuse(Operation *op) {
  return op->emitOpError("cannot be emitted for the XPU's ")
         << (isHost ? "launcher" : "kernels")
         << ": run the stages of the XPU pipeline first";
}

LogicalResult Printer::print(Operation *op) {
  auto isPrintable = [&](Type type) {
    if (auto vector = dyn_cast<VectorType>(type))
      return vector.getShape() == ArrayRef(kLanes) &&
             isa<arith::BitcastOp, scf::ForOp>(op);
    return type.isIndex() || (type.isIntOrFloat() && !type.isF64() &&
                              type.getIntOrFloatBitWidth() <= 64 &&
                              (!isHost || type.isInteger()));
  };
  if (!isa_and_nonnull<arith::ArithDialect, math::MathDialect, scf::SCFDialect>(
          op->getDialect()))
    return printOther(op);
  if (!llvm::all_of(op->getResultTypes(), isPrintable))
    return refuse(op);
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return isHost ? refuse(op) : printLoop(loop);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return printBranch(branch);
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return printLoop(loop);
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    bind(constant, getConstant(constant.getValue()));
    return success();
  }
  if (op->getNumResults() != 1 || op->getNumOperands() == 0)
    return refuse(op);
  std::optional<Expr> expr;
  if (auto select = dyn_cast<arith::SelectOp>(op))
    expr = {format("{0} ? {1} : {2}", get(select.getCondition(), Binding::Atom),
                   get(select.getTrueValue(), Binding::Sum),
                   get(select.getFalseValue(), Binding::Sum)),
            Binding::Loose};
  else
    expr = getFloatExpr(op);
  if (!expr)
    expr = getIntegerExpr(op);
  if (!expr)
    return refuse(op);
  define(op->getResult(0), std::move(*expr));
  return success();
}

LogicalResult Printer::printBlock(Block &block) {
  for (Operation &op : block)
    if (!op.hasTrait<OpTrait::IsTerminator>() && failed(print(&op)))
      return failure();
  return success();
}
