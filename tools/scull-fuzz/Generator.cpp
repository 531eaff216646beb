//===- Generator.cpp - Seeded random programs -----------------------------===//

#include "Steps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/TensorIO/Types.h"

namespace mlir::scull::fuzz {

Generator::Generator(MLIRContext &context, const Recipe &recipe)
    : recipe(recipe), engine(recipe.seed),
      known(UnknownLoc::get(&context), &context), stated(known) {
  element =
      choose<Type>({known.getF32Type(), known.getF32Type(), known.getF32Type(),
                    known.getF64Type(), known.getF64Type(), known.getF64Type(),
                    known.getF16Type(), known.getBF16Type(), known.getI32Type(),
                    known.getI64Type()});
  if (element.isInteger() && oneIn(2))
    element = chooseInteger();
  if (recipe.isLarge || (!recipe.hasF64() && element.isF64()))
    element = known.getF32Type();
  sample.module = ModuleOp::create(known.getLoc());
  sample.hasExactDerivatives = element.isF64();
}

Type Generator::chooseInteger() {
  unsigned width = choose({8U, 16U, 32U, 64U});
  return oneIn(2) ? known.getIntegerType(width)
                  : known.getIntegerType(width, /*isSigned=*/false);
}

Shape Generator::shuffled(Shape list) {
  for (int64_t end = std::ssize(list); end > 1; --end)
    std::swap(list[end - 1], list[below(end)]);
  return list;
}

Shape Generator::chooseAxes(int64_t rank) {
  Shape axes;
  for (int64_t axis : shuffled(llvm::to_vector(llvm::seq(rank))))
    if (axes.empty() || oneIn(3))
      axes.push_back(oneIn(3) ? axis - rank : axis);
  return axes;
}

/// Mostly small, but some cross the sizes of tasks and of blocked sums.
Shape Generator::chooseShape() {
  if (recipe.isLarge)
    return {24, 40};
  int64_t room = oneIn(12) ? kMaxElements : 2000;
  Shape shape;
  for (int64_t rank =
           choose<int64_t>({0, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 8});
       rank > 0; --rank) {
    int64_t size =
        choose<int64_t>({1,  2,  2,  3,  3,  4,  5,  6,   7,   8,    12,
                         13, 16, 17, 31, 32, 48, 67, 128, 257, 1031, 4099});
    if (rank == 1 && room > 2000)
      size = room / choose<int64_t>({1, 2}) / 64 * 64 + below(2);
    shape.push_back(oneIn(60)      ? 0
                    : size <= room ? size
                                   : std::min(room, 1 + below(3)));
    room /= std::max<int64_t>(shape.back(), 1);
  }
  return shuffled(shape);
}

Node Generator::addArgument(ArrayRef<int64_t> shape) {
  auto type = RankedTensorType::get(shape, element);
  Shape open(shape);
  for (int64_t &size : open)
    if (!oneIn(5) && recipe.isSizeGeneric)
      size = ShapedType::kDynamic;
  if (isa<FloatType>(element))
    floatArguments.push_back(std::ssize(sample.arguments));
  sample.arguments.push_back(toSpec(type));
  return {knownOps.addArgument(type, known.getLoc()),
          statedOps->addArgument(type.clone(open), known.getLoc())};
}

Node Generator::pick() {
  int64_t recent = std::min<int64_t>(std::ssize(nodes), oneIn(3) ? 6 : 1);
  return nodes[nodes.size() - 1 - below(recent)];
}

Node Generator::pickPartner(Node x, bool sameShape) {
  Shape shape = x.getShape();
  for (int attempt = 0; attempt < 4; ++attempt) {
    Node other = nodes[nodes.size() - 1 -
                       below(std::min<int64_t>(std::ssize(nodes), 8))];
    Shape own = other.getShape();
    bool stretches =
        own.size() <= shape.size() &&
        std::equal(own.rbegin(), own.rend(), shape.rbegin(),
                   [](int64_t a, int64_t b) { return a == b || a == 1; });
    if (other.known != x.known && (sameShape ? own == shape : stretches))
      return other;
  }
  if (!sameShape && oneIn(2)) {
    shape.erase(shape.begin(), shape.begin() + below(x.getRank() + 1));
    for (int64_t &size : shape)
      size = oneIn(3) ? 1 : size;
  }
  return addArgument(shape);
}

Node Generator::apply(ArrayRef<Node> operands,
                      function_ref<Expr(Operands)> formula) {
  Value first = formula(llvm::map_to_vector(
      operands, [&](Node node) { return known(node.known); }));
  return {first, formula(llvm::map_to_vector(operands, [&](Node node) {
            return stated(node.stated);
          }))};
}

Node Generator::step(Node x) {
  if (!recipe.isLarge && recipe.hasAdvancedOps() && oneIn(14))
    return oneIn(3) ? matmul(x) : contraction(x);
  if (!recipe.isLarge && recipe.hasAdvancedOps() && x.getRank() > 0 && oneIn(9))
    return oneIn(3) ? order(x) : oneIn(2) ? lookUp(x) : gatherOrScatter(x);
  if (!recipe.isLarge && oneIn(8))
    return arithmetic(x);
  if (recipe.hasAdvancedOps() && !recipe.isLarge && oneIn(12))
    return slide(x);
  int64_t kind = below(recipe.isLarge ? 13 : 30);
  return kind < 3              ? unary(x)
         : kind < 8            ? binary(x)
         : kind < 9            ? masked(x)
         : kind < 12           ? reduce(x)
         : kind < 14           ? rearrange(x)
         : kind < 16           ? framework(x)
         : kind < 18           ? slice(x)
         : kind < 20           ? reshape(x)
         : kind < 22           ? norm(x)
         : kind < 23           ? cast(x)
         : element.isInteger() ? binary(x)
         : kind < 25           ? activation(x)
         : kind < 26           ? softmax(x)
         : kind < 28           ? loss(x)
                               : normLayer(x);
}

func::FuncOp
Generator::addFunction(StringRef name,
                       function_ref<SmallVector<Value>(ValueRange)> body) {
  stated.setInsertionPointToEnd(sample.module->getBody());
  auto function =
      func::FuncOp::create(stated, name, stated.getFunctionType({}, {}));
  function.setPrivate();
  Block *previous = std::exchange(statedOps, function.addEntryBlock());
  if (previous)
    for (Type type : previous->getArgumentTypes())
      statedOps->addArgument(type, stated.getLoc());
  stated.setInsertionPointToEnd(statedOps);
  SmallVector<Value> results = body(statedOps->getArguments());
  func::ReturnOp::create(stated, results);
  function.setType(stated.getFunctionType(statedOps->getArgumentTypes(),
                                          ValueRange(results).getTypes()));
  return function;
}

/// One number that depends on each element, and not linearly or all alike.
Value Generator::weigh(ValueRange values) {
  Expr total = stated.number(0, element);
  for (Value value : values) {
    Expr x = stated(value), weight = x.number(1);
    if (x.getRank() > 0)
      weight = stated.make<IotaOp>(x.getType(), stated.getDynamicSizes(x), -1)
                   .apply<CosOp>();
    total = total + sum((x * 0.25 + weight) * x,
                        llvm::to_vector(llvm::seq(x.getRank())), false);
  }
  return total;
}

Sample Generator::run() {
  known.setInsertionPointToEnd(&knownOps);
  func::FuncOp last = addFunction("graph", [&](ValueRange) {
    nodes.push_back(addArgument(chooseShape()));
    SmallVector<Value> results;
    for (int count = 0; count < recipe.steps; ++count) {
      nodes.push_back(step(recipe.isLarge ? nodes.back() : pick()));
      if (oneIn(recipe.isLarge ? 50 : 5))
        results.push_back(nodes.back().stated);
    }
    results.push_back(nodes.back().stated);
    return results;
  });
  for (int order = 1; order <= recipe.order && !floatArguments.empty();
       ++order) {
    std::string suffix = order < recipe.order ? std::to_string(order) : "";
    func::FuncOp loss = addFunction("loss" + suffix, [&](ValueRange arguments) {
      return SmallVector<Value>{
          weigh(func::CallOp::create(stated, last, arguments).getResults())};
    });
    last = addFunction(
        "gradients" + suffix, [&](ValueRange arguments) -> SmallVector<Value> {
          return GradOp::create(stated, arguments.getTypes(), loss.getName(),
                                arguments, floatArguments)
              .getResults();
        });
  }
  if (recipe.hasAdvancedOps() && !recipe.isLarge && recipe.seed % 5 == 4)
    for (unsigned index : llvm::seq(last.getNumArguments()))
      if ((recipe.seed / 5 + index) % 3 != 0)
        last.setArgAttr(index, rt::kFixedAttr, stated.getUnitAttr());
  last.setName("main");
  last.setPublic();
  return std::move(sample);
}

Sample generate(MLIRContext &context, const Recipe &recipe) {
  return Generator(context, recipe).run();
}

} // namespace mlir::scull::fuzz
