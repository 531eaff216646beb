//===- Steps.h - The steps that a random program is made of -----*- C++ -*-===//
//
// Each step is built twice: on static shapes, which later steps are chosen by,
// and on the types that the program states, which may have `?`.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_TOOLS_SCULL_FUZZ_STEPS_H
#define SCULL_TOOLS_SCULL_FUZZ_STEPS_H

#include "Generator.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "scull/Dialect/Scull/IR/Sliding.h"

#include <random>

namespace mlir::scull::fuzz {

using Shape = SmallVector<int64_t>;
using Operands = ArrayRef<Expr>;

constexpr int64_t kMaxRank = 8;
constexpr int64_t kMaxElements = 150'000;

struct Node {
  /// The value with static shapes, and the one in the program.
  Value known, stated;

  RankedTensorType getType() const { return getTensorType(known); }
  Shape getShape() const { return Shape(getType().getShape()); }
  int64_t getRank() const { return getType().getRank(); }
};

class Generator {
public:
  Generator(MLIRContext &context, const Recipe &recipe);
  Sample run();

private:
  int64_t below(int64_t end) { return static_cast<int64_t>(engine() % end); }
  bool oneIn(int64_t count) { return below(count) == 0; }
  template <typename T>
  T choose(std::initializer_list<T> options) {
    return options.begin()[below(std::ssize(options))];
  }
  int64_t chooseAxis(int64_t rank) { return below(2 * rank) - rank; }
  Shape chooseAxes(int64_t rank);
  Shape shuffled(Shape list);
  Shape chooseShape();
  Type chooseInteger();

  Node addArgument(ArrayRef<int64_t> shape);
  /// A recent value.
  Node pick();
  /// A value that broadcasts to `x`, or that has its very shape.
  Node pickPartner(Node x, bool sameShape);
  Node apply(ArrayRef<Node> operands, function_ref<Expr(Operands)> formula);

  Node step(Node x);
  Node unary(Node x);
  Node binary(Node x);
  Node masked(Node x);
  Node reduce(Node x);
  Node reshape(Node x);
  Node rearrange(Node x);
  Node slice(Node x);
  Node cast(Node x);

  int64_t chooseFreeSize(int64_t others);
  Node contraction(Node x);
  Node matmul(Node x);

  /// A constant whose elements are from `low` to below `end`.
  Node addIndices(ArrayRef<int64_t> shape, int64_t low, int64_t end);
  int64_t chooseCount(Node x, int64_t dim);
  Node gatherOrScatter(Node x);
  Node lookUp(Node x);
  Node order(Node x);
  Node arithmetic(Node x);
  Node division(Node x);
  Node bits(Node x);
  Node mathFunction(Node x);
  Node multiplyAlong(Node x);
  Node random(Node x);

  Node framework(Node x);
  Node norm(Node x);
  Node activation(Node x);
  Node softmax(Node x);
  Node loss(Node x);
  Node normLayer(Node x);

  Node slide(Node x);
  Node convolve(Node x, Sliding sliding, const Shape &taps);
  Node resize(Node x, StringRef format);
  Node pool(Node x, const Sliding &sliding, const Shape &taps);

  /// Every function after the first takes the arguments that the first made.
  func::FuncOp addFunction(StringRef name,
                           function_ref<SmallVector<Value>(ValueRange)> body);
  Value weigh(ValueRange values);

  Recipe recipe;
  std::mt19937_64 engine;
  Sample sample;
  Block knownOps, *statedOps = nullptr;
  ExprBuilder known, stated;
  Type element;
  std::vector<Node> nodes;
  SmallVector<int64_t> floatArguments;
};

} // namespace mlir::scull::fuzz

#endif // SCULL_TOOLS_SCULL_FUZZ_STEPS_H
