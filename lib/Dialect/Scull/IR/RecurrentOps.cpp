//===- RecurrentOps.cpp - Recurrent layers --------------------------------===//

#include "Rules.h"

#include "scull/Dialect/Scull/IR/Flow.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

namespace {
struct Mode {
  StringRef name;
  int64_t gates;
  StringRef activations;
};

struct Activation {
  StringRef name;
  bool takesNumbers;
  Expr (*apply)(Expr x, double alpha, double beta);
};
} // namespace

constexpr Mode kModes[] = {{"RNN", 1, "tanh"},
                           {"GRU", 3, "sigmoid,tanh"},
                           {"LSTM", 4, "sigmoid,tanh,tanh"}};

static FloatAttr toReal(Expr beside, double number) {
  return beside.getBuilder().getF64FloatAttr(number);
}

static Expr hardtanh(Expr x, double low, double high) {
  return x.apply<HardtanhOp>(toReal(x, low), toReal(x, high));
}

constexpr Activation kActivations[] = {
    {"sigmoid", false, [](Expr x, double, double) { return sigmoid(x); }},
    {"tanh", false, [](Expr x, double, double) { return tanh(x); }},
    {"relu", false, [](Expr x, double, double) { return x.apply<ReluOp>(); }},
    {"softsign", false,
     [](Expr x, double, double) { return x.apply<SoftsignOp>(); }},
    {"softplus", false,
     [](Expr x, double, double) { return -(-x).apply<LogSigmoidOp>(); }},
    {"hardsigmoid", true,
     [](Expr x, double a, double b) { return hardtanh(x * a + b, 0, 1); }},
    {"leaky_relu", true,
     [](Expr x, double a, double) { return select(x < 0.0, x * a, x); }},
    {"thresholded_relu", true,
     [](Expr x, double a, double) { return select(x <= a, 0.0, x); }},
    {"elu", true,
     [](Expr x, double a, double) {
       return x.apply<EluOp>(toReal(x, a), toReal(x, 1), toReal(x, 1));
     }},
    {"affine", true, [](Expr x, double a, double b) { return x * a + b; }},
    {"scaled_tanh", true,
     [](Expr x, double a, double b) { return tanh(x * b) * a; }}};

template <typename Entry, size_t Count>
static const Entry *findNamed(const Entry (&table)[Count], StringRef name) {
  const Entry *found = llvm::find_if(
      table, [&](const Entry &entry) { return entry.name == name; });
  return found == std::end(table) ? nullptr : found;
}

static SmallVector<StringRef> listActivations(StringRef given,
                                              const Mode &mode) {
  return llvm::to_vector(
      llvm::split(given.empty() ? mode.activations : given, ','));
}

//===----------------------------------------------------------------------===//
// The shape rule
//===----------------------------------------------------------------------===//

static LogicalResult checkSettings(ShapeRule &rule, RnnOp::Adaptor op,
                                   const Mode &mode) {
  SmallVector<StringRef> names = listActivations(op.getActivations(), mode);
  if (size_t wanted = listActivations("", mode).size(); names.size() != wanted)
    return rule.fail(mode.name, " needs ", countOf(wanted, "activation"),
                     ", not ", names.size());
  bool takesNumbers = !op.getAlphas().empty() || !op.getBetas().empty();
  for (StringRef name : names) {
    const Activation *activation = findNamed(kActivations, name);
    if (!activation)
      return rule.fail("has no activation named '", name, "'");
    takesNumbers |= activation->takesNumbers;
  }
  if (takesNumbers && (op.getAlphas().size() != names.size() ||
                       op.getBetas().size() != names.size()))
    return rule.fail("alphas and betas must have an entry for each activation");
  if (std::isnan(op.getClip()) || op.getClip() < 0)
    return rule.fail("clip must not be negative, but is ",
                     formatNumber(op.getClip()));
  if (op.getResetFirst() && mode.name != "GRU")
    return rule.fail("reset_first is only for a GRU");
  if (mode.name != "LSTM" && (op.getInitialC() || op.getPeephole() ||
                              op.getProjection() || op.getCoupleGates()))
    return rule.fail("initial_c, peephole, projection and couple_gates are ",
                     "only for an LSTM");
  return success();
}

LogicalResult RnnOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  const Mode *mode = findNamed(kModes, op.getMode());
  if (!mode)
    return rule.fail("mode must be RNN, GRU or LSTM, but is '", op.getMode(),
                     "'");
  if (failed(checkSettings(rule, op, *mode)))
    return failure();

  // Each size is taken from the first operand that states it.
  constexpr int64_t kOpen = ShapedType::kDynamic;
  int64_t steps = kOpen, batch = kOpen, inputs = kOpen, hidden = kOpen,
          projected = kOpen;
  int64_t &outputs = op.getProjection() ? projected : hidden;
  struct Extent {
    int64_t *size;
    int64_t times = 1;
  };
  auto fit = [&](StringRef name, Value operand, StringRef layout,
                 ArrayRef<Extent> extents) {
    if (!operand)
      return true;
    if (operand != op.getLengths() &&
        failed(rule.checkElementTypes({"x", op.getX()}, {name, operand})))
      return false;
    ArrayRef<int64_t> shape = getTensorType(operand).getShape();
    bool fits = shape.size() == extents.size();
    SmallVector<int64_t> wanted;
    for (auto [dim, extent] : llvm::enumerate(extents)) {
      int64_t &size = *extent.size, given = fits ? shape[dim] : kOpen;
      if (size == kOpen && given != kOpen && given % extent.times == 0)
        size = given / extent.times;
      wanted.push_back(size == kOpen ? kOpen : size * extent.times);
      fits &= given == kOpen || given == wanted.back();
    }
    if (!fits)
      (void)rule.fail(name, " must be ", layout, ", which is ",
                      formatShape(wanted), ", but is ", formatShape(shape));
    return fits;
  };
  int64_t three = 3;
  Extent gates = {&hidden, mode->gates};
  if (!fit("x", op.getX(), "[steps, batch, inputs]",
           {{&steps}, {&batch}, {&inputs}}) ||
      !fit("weight_ih", op.getWeightIh(), "[gates * hidden, inputs]",
           {gates, {&inputs}}) ||
      !fit("weight_hh", op.getWeightHh(), "[gates * hidden, outputs]",
           {gates, {&outputs}}) ||
      !fit("bias_ih", op.getBiasIh(), "[gates * hidden]", gates) ||
      !fit("bias_hh", op.getBiasHh(), "[gates * hidden]", gates) ||
      !fit("initial_h", op.getInitialH(), "[batch, outputs]",
           {{&batch}, {&outputs}}) ||
      !fit("initial_c", op.getInitialC(), "[batch, hidden]",
           {{&batch}, {&hidden}}) ||
      !fit("lengths", op.getLengths(), "[batch]", Extent{&batch}) ||
      !fit("peephole", op.getPeephole(), "[3, hidden]",
           {{&three}, {&hidden}}) ||
      !fit("projection", op.getProjection(), "[hidden, outputs]",
           {{&hidden}, {&outputs}}))
    return failure();
  RankedTensorType x = getTensorType(op.getX());
  return rule.yield({x.clone({steps, batch, outputs}),
                     x.clone({batch, outputs}), x.clone({batch, hidden})});
}

//===----------------------------------------------------------------------===//
// The decomposition
//===----------------------------------------------------------------------===//

namespace {
/// The formulas of one layer.
class Cell {
public:
  Cell(ExprBuilder &b, RnnOp op);

  SmallVector<Value> build();

private:
  /// Each gives the next states, from the part of the gates that comes from x.
  SmallVector<Value> stepGru(Expr fromX, Expr h);
  SmallVector<Value> stepLstm(Expr fromX, Expr h, Expr c);

  Expr zeros(ArrayRef<Size> sizes, Type element) {
    return b.makeSized<BroadcastToOp>(sizes, element, b.number(0, element));
  }
  /// `operand`, checked to have `sizes`. It may be null.
  Expr take(Value operand, ArrayRef<Size> sizes) {
    return operand ? shapedAs(b(operand),
                              zeros(sizes, getElementTypeOrSelf(operand)))
                   : Expr();
  }
  Expr cut(Expr x, int64_t axis, Size first, Size count);
  Expr getGate(Expr gates, int64_t gate, int64_t axis = 1) {
    return cut(gates, axis, hidden * gate, hidden);
  }
  Expr activate(size_t which, Expr x) {
    return findNamed(kActivations, activations[which])
        ->apply(x, op.getAlphas().empty() ? 0 : op.getAlphas()[which],
                op.getBetas().empty() ? 0 : op.getBetas()[which]);
  }
  Expr activateGate(size_t which, Expr x) {
    double bound = op.getClip();
    return activate(which, bound > 0 ? hardtanh(x, -bound, bound) : x);
  }

  ExprBuilder &b;
  RnnOp op;
  const Mode &mode;
  SmallVector<StringRef> activations;
  Size steps, batch, hidden, outputs;
  Expr weightIh, weightHh, biasIh, biasHh, peephole, projection;
};
} // namespace

static Expr multiplyByRows(Expr x, Expr weight) {
  return contract(x, weight, {}, {}, x.getRank() - 1, 1);
}

Cell::Cell(ExprBuilder &b, RnnOp op)
    : b(b), op(op), mode(*findNamed(kModes, op.getMode())),
      activations(listActivations(op.getActivations(), mode)) {
  SmallVector<Size> x = b.getSizes(op.getX());
  steps = x[0];
  batch = x[1];
  outputs = b.getSizes(op.getWeightHh())[1];
  hidden = op.getProjection() ? b.getSizes(op.getProjection())[0] : outputs;
  Size rows = hidden * mode.gates;
  weightIh = take(op.getWeightIh(), {rows, x[2]});
  weightHh = take(op.getWeightHh(), {rows, outputs});
  biasIh = take(op.getBiasIh(), rows);
  biasHh = take(op.getBiasHh(), rows);
  peephole = take(op.getPeephole(), {3, hidden});
  projection = take(op.getProjection(), {hidden, outputs});
}

Expr Cell::cut(Expr x, int64_t axis, Size first, Size count) {
  SmallVector<Size> sizes = b.getSizes(x);
  SmallVector<Value> offsets(sizes.size(), Size(0).toValue(b));
  sizes[axis] = count;
  offsets[axis] = first.toValue(b);
  return b.makeSized<WindowOp>(sizes, x.getType().getElementType(), x, offsets,
                               SmallVector<int64_t>(sizes.size(), 1));
}

SmallVector<Value> Cell::stepGru(Expr fromX, Expr h) {
  bool resetsFirst = op.getResetFirst();
  Expr fromH = multiplyByRows(h, resetsFirst ? cut(weightHh, 0, 0, hidden * 2)
                                             : weightHh);
  if (!resetsFirst)
    fromH = shiftBy(fromH, biasHh);
  auto open = [&](int64_t gate) {
    Expr part = getGate(fromX, gate);
    return activateGate(0, part + getGate(fromH, gate));
  };
  Expr r = open(0), z = open(1);
  Expr kept = resetsFirst ? r * h : getGate(fromH, 2);
  kept = resetsFirst ? multiplyByRows(kept, getGate(weightHh, 2, 0)) : r * kept;
  Expr fresh = activateGate(1, getGate(fromX, 2) + kept);
  fresh = (1.0 - z) * fresh;
  return {fresh + z * h};
}

SmallVector<Value> Cell::stepLstm(Expr fromX, Expr h, Expr c) {
  Expr gates = fromX + multiplyByRows(h, weightHh);
  auto open = [&](int64_t gate, int64_t row) {
    Expr sum = getGate(gates, gate);
    if (!peephole.isNull())
      sum = sum + cut(peephole, 0, row, 1) * c;
    return activateGate(0, sum);
  };
  Expr input = open(0, 0);
  Expr kept = (op.getCoupleGates() ? 1.0 - input : open(1, 1)) * c;
  c = kept + input * activateGate(1, getGate(gates, 2));
  Expr output = open(3, 2);
  h = output * activate(2, c);
  return {projection.isNull() ? h : contract(h, projection, {}, {}, 1, 0), c};
}

SmallVector<Value> Cell::build() {
  Type element = op.getX().getType().getElementType();
  bool isLstm = mode.name == "LSTM", isGru = mode.name == "GRU";
  Expr bias = biasIh;
  if (!biasHh.isNull() && (!isGru || op.getResetFirst()))
    bias = shiftBy(biasHh, bias);
  SmallVector<Value> inputs = {
      shiftBy(multiplyByRows(b(op.getX()), weightIh), bias)};

  Expr lengths = take(op.getLengths(), batch);
  if (!lengths.isNull()) {
    lengths = castTo(lengths, b.getI64Type());
    Expr isCount = lengths >= 0.0;
    Expr most = b.make<FromIndexOp>(RankedTensorType::get({}, b.getI64Type()),
                                    steps.toValue(b));
    Expr inRange = isCount & (lengths <= most);
    lengths = lengths.apply<CheckOp>(
        inRange, ValueRange(steps.toValue(b)),
        StringRef("rnn: a length of {} is out of range for {} steps"));
    Expr step = indicesAlong(b, steps, 0, 3, b.getI64Type());
    inputs.push_back(step < lengths.apply<ExpandDimsOp>(ArrayRef<int64_t>(1)));
  }

  auto start = [&](Value given, Size width) -> Value {
    return given ? take(given, {batch, width}) : zeros({batch, width}, element);
  };
  SmallVector<Value> inits = {start(op.getInitialH(), outputs)};
  if (isLstm)
    inits.push_back(start(op.getInitialC(), hidden));
  LoopOp loop = buildLoop(
      b, steps.toValue(b), inits, inputs, op.getReverse(),
      [&](ValueRange states, ValueRange rows) {
        Expr fromX = b(rows[0]), h = b(states[0]);
        SmallVector<Value> next;
        if (isLstm)
          next = stepLstm(fromX, h, b(states[1]));
        else if (isGru)
          next = stepGru(fromX, h);
        else
          next = {activateGate(0, fromX + multiplyByRows(h, weightHh))};
        Value out = next[0];
        if (!lengths.isNull()) {
          out = select(b(rows[1]), b(out), 0.0);
          for (auto [state, old] : llvm::zip_equal(next, states))
            state = select(b(rows[1]), b(state), b(old));
        }
        next.push_back(out);
        return next;
      });
  return {loop.getResults().back(), loop.getResult(0),
          loop.getResult(isLstm ? 1 : 0)};
}

SmallVector<Value> RnnOp::decompose(ExprBuilder &b) {
  return Cell(b, *this).build();
}
