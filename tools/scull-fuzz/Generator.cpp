//===- Generator.cpp - Seeded random programs -----------------------------===//
//
// Each step is built twice: on static shapes, which later steps are chosen by,
// and on the types that the program states, which may have `?`.
//
//===----------------------------------------------------------------------===//

#include "Generator.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "scull/Dialect/Scull/IR/Expr.h"
#include "scull/TensorIO/Types.h"

#include <random>

namespace mlir::scull::fuzz {

using Shape = SmallVector<int64_t>;
using Operands = ArrayRef<Expr>;

constexpr int64_t kMaxRank = 8;
constexpr int64_t kMaxElements = 150'000;

namespace {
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
  Node framework(Node x);
  Node norm(Node x);
  Node reshape(Node x);
  Node rearrange(Node x);
  Node slice(Node x);
  Node cast(Node x);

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
} // namespace

Generator::Generator(MLIRContext &context, const Recipe &recipe)
    : recipe(recipe), engine(recipe.seed),
      known(UnknownLoc::get(&context), &context), stated(known) {
  element =
      choose<Type>({known.getF32Type(), known.getF32Type(), known.getF32Type(),
                    known.getF64Type(), known.getF64Type(), known.getF64Type(),
                    known.getF16Type(), known.getBF16Type(), known.getI32Type(),
                    known.getI64Type()});
  if (recipe.isLarge || (recipe.device && element.isF64()))
    element = known.getF32Type();
  sample.module = ModuleOp::create(known.getLoc());
  sample.hasExactDerivatives = element.isF64();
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

Node Generator::unary(Node x) {
  int64_t kind = below(element.isInteger() ? 3 : 18);
  // Most operands are moved into the function's domain, to keep results finite.
  bool isRaw = oneIn(25);
  double power = choose({2.0, 3.0, 0.5, -1.0, 1.7, -0.5});
  sample.hasExactDerivatives &= kind != 17;
  return apply(x, [&](Operands v) {
    Expr x = v[0];
    auto positive = [&] { return isRaw ? x : abs(x) + 0.5; };
    auto small = [&] { return isRaw ? x : x.apply<MinimumOp>(x.number(3)); };
    switch (kind) {
    case 0:
      return -x;
    case 1:
      return abs(x);
    case 2:
      return sign(x) + x;
    case 3:
      return x.apply<FloorOp>() * 0.5 + x;
    case 4:
      return sqrt(positive());
    case 5:
      return positive().apply<RsqrtOp>();
    case 6:
      return exp(small());
    case 7:
      return small().apply<Expm1Op>();
    case 8:
      return positive().apply<LogOp>();
    case 9:
      return positive().apply<Log1pOp>();
    case 10:
      return x.apply<TanhOp>();
    case 11:
      return x.apply<SigmoidOp>();
    case 12:
      return x.apply<ErfOp>();
    case 13:
      return x.apply<SinOp>();
    case 14:
      return x.apply<CosOp>();
    case 15:
      return pow(positive(), power);
    case 16:
      return x * power;
    default:
      return x.apply<StopGradientOp>() * x;
    }
  });
}

Node Generator::binary(Node x) {
  int64_t kind = below(element.isInteger() ? 7 : 9), axis = -1;
  Node y = pickPartner(x, /*sameShape=*/false);
  if (x.getRank() > 1 && oneIn(6)) {
    axis = below(x.getRank() - 1);
    y = addArgument(
        ArrayRef(x.getShape()).slice(axis, 1 + below(x.getRank() - 1 - axis)));
  }
  if (oneIn(2))
    std::swap(x, y);
  return apply({x, y}, [&](Operands v) {
    switch (kind) {
    case 0:
    case 1:
      return v[0].apply<AddOp>(v[1], axis);
    case 2:
      return v[0].apply<SubOp>(v[1], axis);
    case 3:
    case 4:
      return v[0].apply<MulOp>(v[1], axis);
    case 5:
      return v[0].apply<MaximumOp>(v[1], axis);
    case 6:
      return v[0].apply<MinimumOp>(v[1], axis);
    case 7:
      return v[0].apply<DivOp>(abs(v[1]) + 0.5, axis);
    default:
      return (abs(v[0]) + 0.5).apply<PowOp>(v[1].apply<TanhOp>(), axis);
    }
  });
}

Node Generator::masked(Node x) {
  auto predicate = static_cast<Predicate>(below(6));
  int64_t kind = below(4);
  Node y = pickPartner(x, /*sameShape=*/false);
  return apply({x, y}, [&](Operands v) {
    Expr mask = v[0].getBuilder().make<CompareOp>(predicate, v[0], v[1]);
    switch (kind) {
    case 0:
      return select(mask, v[0], v[1] * 2.0);
    case 1:
      return select(mask & (v[0] > -1.0), v[0], 0.0);
    case 2:
      return select(mask.apply<NotOp>() | (v[1] > 1.0), v[1], v[0]);
    default:
      return castTo(mask, element) + v[0];
    }
  });
}

/// Often uses the result on its own operand, as a normalisation does.
Node Generator::reduce(Node x) {
  Shape axes = chooseAxes(x.getRank());
  bool isUsed = !oneIn(3) || recipe.isLarge, keep = isUsed || oneIn(2);
  int64_t kind = x.getType().getNumElements() == 0
                     ? 0
                     : below(element.isInteger() ? 3 : 5);
  return apply(x, [&](Operands v) {
    Expr reduced = kind == 0   ? sum(v[0], axes, keep)
                   : kind == 1 ? v[0].apply<ReduceMaxOp>(axes, keep)
                   : kind == 2 ? v[0].apply<ReduceMinOp>(axes, keep)
                               : v[0].apply<ReduceMeanOp>(axes, keep);
    return isUsed ? v[0] - reduced : reduced;
  });
}

Node Generator::framework(Node x) {
  int64_t kind = below(element.isInteger() ? 4 : 11), result = below(2);
  if ((x.getRank() != 2 && (kind == 3 || kind == 4)) ||
      (x.getRank() == 0 && kind >= 8))
    return binary(x);
  double p = choose<double>({1, 2, 2, 2, 3, 4, 1.5, 0.5, INFINITY});
  double limit = choose({0.5, 1.0, 2.5, 10.0});
  int64_t axis = chooseAxis(std::max<int64_t>(x.getRank(), 1));
  Node y = pickPartner(x, /*sameShape=*/kind > 2);
  return apply({x, y}, [&](Operands v) -> Expr {
    ExprBuilder &b = v[0].getBuilder();
    switch (kind) {
    case 0:
      return b(AddGradOp::create(b, v[0], v[1], v[0]).getResult(result));
    case 1:
      return v[0].apply<AddDoubleGradOp>(result ? Value(v[0]) : Value(), v[1]);
    case 2:
      return v[0].apply<FillOp>(b.getOneAttr(element)) + v[1];
    case 3:
      return result ? v[0].apply<ColwiseSumOp>() : v[0].apply<RowwiseSumOp>();
    case 4:
      return v[0].apply<RowwiseMeanOp>();
    case 5:
      return v[1].apply<L1NormGradOp>(v[0].apply<L1NormOp>());
    case 6:
      return b(HuberLossOp::create(b, v[0], v[1], b.getF64FloatAttr(limit))
                   .getResult(result));
    case 7:
      return b(HuberLossGradOp::create(b, v[0], v[1], b.getF64FloatAttr(limit))
                   .getResult(result));
    case 8:
      return v[0].apply<RenormGradOp>(v[1], b.getF64FloatAttr(p),
                                      b.getI64IntegerAttr(axis),
                                      b.getF64FloatAttr(limit));
    default:
      return v[0].apply<RenormOp>(b.getF64FloatAttr(p),
                                  b.getI64IntegerAttr(axis),
                                  b.getF64FloatAttr(limit));
    }
  });
}

Node Generator::norm(Node x) {
  if (element.isInteger() || x.getType().getNumElements() == 0)
    return reduce(x);
  Shape axes = chooseAxes(x.getRank());
  int64_t kind = below(6), result = oneIn(2) ? 0 : below(4);
  bool keep = oneIn(2), centered = !oneIn(3);
  double p = choose<double>({0, 1, 2, 2, 3, 1.5, 0.5, -1, INFINITY});
  double correction = choose({0.0, 0.5}), epsilon = choose({0.01, 1.0});
  Node y = pickPartner(x, /*sameShape=*/true);
  return apply({x, y}, [&](Operands v) -> Expr {
    ExprBuilder &b = v[0].getBuilder();
    auto measure = [&]<typename Op>(double number) {
      Expr statistic =
          v[0].apply<Op>(b.getDenseI64ArrayAttr(axes),
                         b.getF64FloatAttr(number), b.getBoolAttr(keep));
      return keep ? v[0] - statistic : statistic;
    };
    auto standardize = [&] {
      return StandardizeOp::create(b, v[0], v[0].number(epsilon), axes,
                                   centered);
    };
    switch (kind) {
    case 0:
      return measure.operator()<VectorNormOp>(p);
    case 1:
      return measure.operator()<VarianceOp>(correction);
    case 2:
      return measure.operator()<StdOp>(correction);
    case 3: {
      StandardizeOp saved = standardize();
      return b(StandardizeGradOp::create(b, v[0], saved.getMean(),
                                         saved.getRstd(), v[1], axes)
                   .getResult(result % 2));
    }
    default:
      return b(standardize().getResult(result)) + v[1];
    }
  });
}

/// Joins two neighbouring dimensions, splits one, or cuts two anew.
Node Generator::reshape(Node x) {
  Shape shape = x.getShape();
  if (shape.empty() || x.getRank() >= kMaxRank)
    return unary(x);
  int64_t dim = below(x.getRank());
  int64_t joined = dim + 1 < x.getRank() ? 1 + below(2) : 1;
  int64_t size = llvm::product_of(ArrayRef(shape).slice(dim, joined)),
          factor = choose<int64_t>({2, 3, 4, 8});
  bool splits = joined == 1 || oneIn(2);
  if (size % factor != 0)
    factor = 1;
  return apply(x, [&](Operands v) {
    ExprBuilder &b = v[0].getBuilder();
    SmallVector<Size> sizes = b.getSizes(v[0]);
    sizes[dim] = product(ArrayRef(sizes).slice(dim, joined));
    sizes.erase(sizes.begin() + dim + 1, sizes.begin() + dim + joined);
    if (splits) {
      sizes[dim] = sizes[dim] / factor;
      sizes.insert(sizes.begin() + dim + 1, factor);
    }
    return b.makeSized<ReshapeOp>(sizes, element, v[0]);
  });
}

Node Generator::rearrange(Node x) {
  Shape perm = shuffled(llvm::to_vector(llvm::seq(x.getRank())));
  bool canGrow =
      x.getRank() < kMaxRank && x.getType().getNumElements() < kMaxElements / 4;
  int64_t kind = canGrow && !recipe.isLarge ? below(6) : 0;
  int64_t axis = chooseAxis(x.getRank() + 1), count = 1 + below(4);
  return apply(x, [&](Operands v) {
    ExprBuilder &b = v[0].getBuilder();
    SmallVector<Size> sizes = b.getSizes(v[0]);
    if (kind == 3)
      return v[0].apply<ExpandDimsOp>(ArrayRef(axis));
    if (kind == 4) {
      sizes.insert(sizes.begin(), count);
      return b.makeSized<BroadcastToOp>(sizes, element, v[0]);
    }
    if (kind == 5 && !perm.empty())
      return v[0] +
             b.make<IotaOp>(v[0].getType(), b.getDynamicSizes(v[0]), perm[0]);
    return v[0].apply<TransposeOp>(perm);
  });
}

Node Generator::slice(Node x) {
  int64_t kind = x.getType().getNumElements() < kMaxElements / 4 ? below(4) : 0;
  if (x.getRank() == 0)
    return unary(x);
  int64_t dim = below(x.getRank()), size = x.getShape()[dim];
  Shape starts(x.getRank(), 0), stops(x.getRank(), INT64_MAX),
      steps(x.getRank(), 1);
  if (kind == 2) {
    Shape low = starts, high = starts;
    low[dim] = below(4);
    high[below(x.getRank())] = below(3);
    TypedAttr value = oneIn(2) ? known.getOneAttr(element) : TypedAttr();
    return apply(
        x, [&](Operands v) { return v[0].apply<PadOp>(low, high, value); });
  }
  if (kind == 3) {
    Shape shape = x.getShape();
    shape[dim] = below(6);
    Node y = oneIn(2) ? addArgument(shape) : pickPartner(x, /*sameShape=*/true);
    return apply({y, x}, [&](Operands v) {
      return v[0].getBuilder().make<ConcatOp>(ValueRange{v[0], v[1]}, dim);
    });
  }
  for (int64_t cut : {dim, below(x.getRank())}) {
    size = x.getShape()[cut];
    steps[cut] = choose<int64_t>({1, 1, 1, 2, 3, -1, -2});
    starts[cut] = below(size / 3 + 1);
    stops[cut] = oneIn(2) || size < 4 ? INT64_MAX : -1 - below(size / 3 + 1);
    if (steps[cut] < 0)
      std::tie(starts[cut], stops[cut]) =
          std::pair(stops[cut], starts[cut] ? starts[cut] - 1 : INT64_MIN);
  }
  return apply(
      x, [&](Operands v) { return v[0].apply<SliceOp>(starts, stops, steps); });
}

Node Generator::cast(Node x) {
  Type via = choose<Type>({known.getF16Type(), known.getBF16Type(),
                           known.getF32Type(), known.getF64Type(),
                           known.getI32Type(), known.getI64Type()});
  if (recipe.device && via.isF64())
    via = known.getF32Type();
  sample.hasExactDerivatives = false;
  return apply(
      x, [&](Operands v) { return castTo(castTo(v[0] * 3.0, via), element); });
}

Node Generator::step(Node x) {
  int64_t kind = below(recipe.isLarge ? 13 : 23);
  return kind < 3    ? unary(x)
         : kind < 8  ? binary(x)
         : kind < 9  ? masked(x)
         : kind < 12 ? reduce(x)
         : kind < 14 ? rearrange(x)
         : kind < 16 ? framework(x)
         : kind < 18 ? slice(x)
         : kind < 20 ? reshape(x)
         : kind < 22 ? norm(x)
                     : cast(x);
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
  last.setName("main");
  last.setPublic();
  return std::move(sample);
}

Sample generate(MLIRContext &context, const Recipe &recipe) {
  return Generator(context, recipe).run();
}

} // namespace mlir::scull::fuzz
