//===- Printer.h - Arithmetic and loops as C++ ------------------*- C++ -*-===//
//
// EmitC cannot declare a qualified array or spell a launch, and gives every
// value a line and a number of its own. These sources are meant to be read.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_TARGET_XPU_EMIT_PRINTER_H
#define SCULL_LIB_TARGET_XPU_EMIT_PRINTER_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "scull/Dialect/XPU/IR/XPU.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::scull::xpu {

/// `text` as a string literal, which is also safe inside a comment.
std::string quote(StringRef text);

/// "name(a, b)", over several lines if it would be long after `indent` spaces.
std::string formatCall(const Twine &name, ArrayRef<std::string> arguments,
                       size_t indent = 0);

/// Integers are unsigned, so that they wrap, and are cast where a sign matters.
/// A 16-bit float is its bits.
class Printer {
public:
  virtual ~Printer() = default;

protected:
  /// How tightly an expression binds.
  enum class Binding : uint8_t { Atom, Product, Sum, Loose };
  struct Expr {
    std::string text;
    Binding binding = Binding::Atom;
  };

  explicit Printer(bool isHost)
      : isHost(isHost), names{"i", "j", "k", "min", "max", "call", "scull"} {}

  /// Prints an op that is neither arithmetic nor a loop or a branch.
  virtual LogicalResult printOther(Operation *op) = 0;
  LogicalResult print(Operation *op);
  LogicalResult printBlock(Block &block);
  LogicalResult refuse(Operation *op);

  std::string getType(Type type) const;
  /// A name that is not taken. One that ends in _ always gets a number.
  std::string makeName(const Twine &hint);
  /// `value`, in parentheses if it binds more loosely than `loosest`.
  std::string get(Value value, Binding loosest = Binding::Loose) const;
  void bind(Value value, Expr expr) { exprs[value] = std::move(expr); }
  /// Gives `value` a variable. With no `hint` for its name and no effects,
  /// it may go into its user instead.
  void define(Value value, Expr expr, StringRef hint = "");

  template <typename... Args>
  static std::string format(const char *pattern, Args &&...args) {
    return llvm::formatv(false, pattern, std::forward<Args>(args)...);
  }
  template <typename... Args>
  void line(const char *pattern, Args &&...args) {
    text.append(indent, ' ');
    text += format(pattern, std::forward<Args>(args)...) + "\n";
  }

  std::string text;
  size_t indent = 2;

private:
  Expr getConstant(TypedAttr value) const;
  Expr getInfix(Value x, StringRef symbol, Value y) const;
  std::string getInteger(Value value, bool isSigned) const;
  Expr toType(const Twine &expr, Type type) const;
  std::optional<Expr> getIntegerExpr(Operation *op) const;
  std::optional<Expr> getFloatExpr(Operation *op) const;
  Expr getComparison(arith::CmpIOp op) const;
  Expr getComparison(arith::CmpFOp op) const;
  LogicalResult printLoop(scf::ForOp loop);
  LogicalResult printLoop(scf::WhileOp loop);
  LogicalResult printBranch(scf::IfOp branch);
  LogicalResult printBody(Block &block, ValueRange variables);

  bool isHost;
  DenseMap<Value, Expr> exprs;
  llvm::StringSet<> names;
  llvm::StringMap<int> counters;
  size_t loopDepth = 0;
};

} // namespace mlir::scull::xpu

#endif // SCULL_LIB_TARGET_XPU_EMIT_PRINTER_H
