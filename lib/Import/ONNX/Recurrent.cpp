//===- Recurrent.cpp - ONNX's recurrent layers ----------------------------===//

#include "Ops.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

namespace {
struct Layer {
  StringRef mode;
  /// For each of the dialect's gates, its place among ONNX's.
  Ints gates;
  size_t numActivations;
};

struct Activation {
  StringRef name, own;
  /// Each that it has, with its default.
  std::optional<double> alpha, beta;
};
} // namespace

constexpr Activation kActivations[] = {
    {"sigmoid", "sigmoid"},
    {"tanh", "tanh"},
    {"relu", "relu"},
    {"softsign", "softsign"},
    {"softplus", "softplus"},
    {"hardsigmoid", "hardsigmoid", 0.2F, 0.5},
    {"leakyrelu", "leaky_relu", 0.01F},
    {"thresholdedrelu", "thresholded_relu", 1},
    {"elu", "elu", 1},
    {"affine", "affine", 1, 0},
    {"scaledtanh", "scaled_tanh", 1, 1}};

/// The attributes for the `count` activations from `first` on. Only those that
/// have an alpha or a beta take the next of the node's.
static SmallVector<Attr> getActivations(const Call &c, size_t first,
                                        size_t count) {
  const Setting *names = c.findSetting("activations");
  if (!names)
    return {};
  if (names->texts.size() < first + count)
    refuse("it has too few activations");
  std::array<SmallVector<double>, 2> given = {c.getReals("activation_alpha"),
                                              c.getReals("activation_beta")},
                                     own;
  SmallVector<StringRef> chosen;
  for (StringRef name : ArrayRef(names->texts).take_front(first + count)) {
    const Activation *found =
        llvm::find_if(kActivations, [&](const Activation &each) {
          return name.equals_insensitive(each.name);
        });
    if (found == std::end(kActivations))
      lack("Scull has no activation '{0}'", toPrintable(name));
    chosen.push_back(found->own);
    for (auto [usual, left, taken] :
         llvm::zip(std::array{found->alpha, found->beta}, given, own)) {
      taken.push_back(usual && !left.empty() ? left.front()
                                             : usual.value_or(0));
      if (usual && !left.empty())
        left.erase(left.begin());
    }
  }
  return {{"activations",
           StringRef(llvm::join(llvm::drop_begin(chosen, first), ","))},
          {"alphas", ArrayRef(own[0]).drop_front(first)},
          {"betas", ArrayRef(own[1]).drop_front(first)}};
}

static Term reorderGates(Term rows, ArrayRef<int64_t> gates) {
  Term each = regroup(rows, 0, 1, {std::ssize(gates), -1});
  return concat(llvm::map_to_vector(
                    gates, [&](int64_t gate) { return pick(each, 0, gate); }),
                0);
}

static Terms runDirection(const Call &c, const Layer &layer, int64_t direction,
                          bool isReversed) {
  bool isBatchFirst = c.getFlag("layout");
  auto getWeight = [&](size_t input) { return pick(c[input], 0, direction); };
  auto getState = [&](size_t input) {
    return c.find(input) ? pick(c[input], isBatchFirst, direction) : Term();
  };
  auto getBias = [&](int64_t half) {
    return c.find(3) ? reorderGates(
                           pick(regroup(getWeight(3), 0, 1, {2, -1}), 0, half),
                           layer.gates)
                     : Term();
  };
  SmallVector<Attr> attributes =
      getActivations(c, direction * layer.numActivations, layer.numActivations);
  attributes.append({{"mode", layer.mode},
                     {"reverse", isReversed},
                     {"clip", c.getReal("clip", 0)},
                     {"reset_first",
                      layer.mode == "GRU" && !c.getFlag("linear_before_reset")},
                     {"couple_gates", c.getFlag("input_forget")}});
  Term peephole =
      c.find(7) ? regroup(reorderGates(getWeight(7), {0, 2, 1}), 0, 1, {3, -1})
                : Term();
  return moveAxis(c[0].ofRank(3), isBatchFirst, 0)
      .applyAll("rnn",
                {reorderGates(getWeight(1), layer.gates),
                 reorderGates(getWeight(2), layer.gates), getBias(0),
                 getBias(1), getState(5), getState(6), c.find(4), peephole},
                attributes);
}

static Items convertLayer(const Layer &layer, const Call &c) {
  StringRef direction =
      c.getChoice("direction", {"forward", "reverse", "bidirectional"});
  SmallVector<Terms, 2> runs = {
      runDirection(c, layer, 0, direction == "reverse")};
  if (direction == "bidirectional")
    runs.push_back(runDirection(c, layer, 1, true));
  auto join = [&](size_t result, int64_t axis) {
    return stack(llvm::map_to_vector(
                     runs, [&](const Terms &run) { return run[result]; }),
                 axis);
  };
  bool isBatchFirst = c.getFlag("layout");
  return {isBatchFirst ? moveAxis(join(0, 1), 2, 0) : join(0, 1),
          join(1, isBatchFirst), join(2, isBatchFirst)};
}

void onnx::addRecurrent(Rules &rules) {
#define SHARED_SETTINGS                                                        \
  "activation_alpha activation_beta activations clip direction hidden_size "   \
  "layout"
  rules.add("RNN", SHARED_SETTINGS,
            std::bind_front(convertLayer, Layer{"RNN", {0}, 1}));
  rules.add("GRU", SHARED_SETTINGS " linear_before_reset",
            std::bind_front(convertLayer, Layer{"GRU", {1, 0, 2}, 2}));
  rules.add("LSTM", SHARED_SETTINGS " input_forget",
            std::bind_front(convertLayer, Layer{"LSTM", {0, 2, 3, 1}, 3}));
#undef SHARED_SETTINGS
}
