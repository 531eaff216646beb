//===- LayerRules.cpp - Products, norm layers, losses and RNNs ------------===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;

static Term multiply(Term x, Term y, bool transposesX = false,
                     bool transposesY = false) {
  return x.apply("matmul", y,
                 {{"transpose_x", transposesX}, {"transpose_y", transposesY}});
}

static void addProducts(Rules &rules) {
  rules.add("matmul", "transpose_x transpose_y", [](const Call &call) {
    return multiply(call[0], call[1], call.getFlag("transpose_x"),
                    call.getFlag("transpose_y"));
  });
  // A program that was converted from Paddle 2's format may have this.
  rules.add("legacy_matmul", "transpose_x transpose_y alpha",
            [](const Call &call) {
              return multiply(call[0], call[1], call.getFlag("transpose_x"),
                              call.getFlag("transpose_y")) *
                     call.getReal("alpha");
            });
  rules.add("linear_v2", "transpose_weight", [](const Call &call) {
    return multiply(call[0], call[1], false, call.getFlag("transpose_weight")) +
           call[2];
  });
  addSame(rules, "bmm", "matmul", 2);
  addSame(rules, "mv", "matmul", 2);
  rules.add("dot", "", [](const Call &call) {
    return reduce("reduce_sum", call[0] * call[1], call[0].getAxis(-1));
  });
  rules.add("addmm", "alpha beta", [](const Call &call) {
    Term product = multiply(call[1], call[2]) * call.getReal("alpha");
    double beta = call.getReal("beta");
    return beta == 0 ? product : product + call[0] * beta;
  });
  rules.add("einsum", "equation", [](const Call &call) {
    return einsum(call.getText("equation"), call.getItem(0).getList());
  });
}

/// A 16-bit x may have a scale and a bias of 32 bits.
static Terms normalize(const Call &call, StringRef op, Terms others,
                       SmallVector<Attr> attributes) {
  Term x = call[0];
  if (llvm::any_of(others, [&](Term other) {
        return other && other.getElement() != x.getElement();
      })) {
    x = widen(x);
    llvm::transform(others, others.begin(), widen);
  }
  attributes.emplace_back("epsilon", call.getReal("epsilon"));
  return x.applyAll(op, others, attributes);
}

static bool isFrozen(const Call &call) {
  return call.getFlag("use_global_stats") ||
         (call.getInteger("is_test") && !call.getFlag("trainable_statistics"));
}

Terms pir::convertBatchNorm(const Call &call) {
  Terms results = normalize(call, "batch_norm",
                            {call[1], call[2], call.find(3), call.find(4)},
                            {{"data_format", getFormat(call)},
                             {"momentum", call.getReal("momentum", 0)},
                             {"use_global_stats", isFrozen(call)}});
  results.resize(3);
  return results;
}

static Term convertFrozenBatchNorm(const Call &call) {
  if (!isFrozen(call))
    lack("it updates its running statistics. Call eval() before saving");
  return convertBatchNorm(call).front();
}

static Term convertDropout(const Call &call) {
  if (!call.getInteger("is_test"))
    lack("it draws random numbers. Call eval() before saving");
  Term x = call[0];
  if (call.getChoice("mode", {"downgrade_in_infer", "upscale_in_train"}) ==
      "upscale_in_train")
    return x;
  return x * (1.0 - toScalar(call[2], x));
}

static void addNormLayers(Rules &rules) {
  for (StringRef op : {"softmax", "log_softmax"})
    rules.add(op, "axis", [=](const Call &call) {
      Term x = call[0];
      Term rows = x.getRank() ? x : unsqueeze(x, 0);
      Term result = rows.apply(op, {}, {{"axis", call.getInteger("axis")}});
      return x.getRank() ? result : reshape(result, {});
    });
  rules.add("layer_norm", "epsilon begin_norm_axis", [](const Call &call) {
    return normalize(call, "layer_norm", {call.find(1), call.find(2)},
                     {{"begin_norm_axis", call.getInteger("begin_norm_axis")}})
        .front();
  });
  rules.add("rms_norm", "normalized_shape epsilon", [](const Call &call) {
    return normalize(call, "rms_norm", {call.find(1)},
                     {{"begin_norm_axis",
                       call[0].getRank() -
                           std::ssize(call.getIntegers("normalized_shape"))}})
        .front();
  });
  rules.add("group_norm", "epsilon groups data_format", [](const Call &call) {
    return normalize(call, "group_norm", {call.find(1), call.find(2)},
                     {{"groups", call.getInteger("groups")},
                      {"data_format", getFormat(call)}})
        .front();
  });
  rules.add("instance_norm", "epsilon", [](const Call &call) {
    return normalize(call, "instance_norm", {call.find(1), call.find(2)}, {})
        .front();
  });
  for (StringRef op : {"batch_norm", "sync_batch_norm"})
    rules.add(op,
              "is_test momentum epsilon data_format use_global_stats "
              "trainable_statistics",
              convertFrozenBatchNorm);
  rules.add("dropout", "is_test mode seed fix_seed", convertDropout);
}

/// The labels and the losses keep the axis of the classes.
static Terms convertCrossEntropy(const Call &call) {
  if (!call.getFlag("use_softmax", true))
    lack("its operand holds probabilities");
  Term x = call[0], labels = call[1];
  int64_t axis = x.getAxis(call.getInteger("axis"));
  Term losses =
      call.getFlag("soft_label")
          ? x.apply("soft_cross_entropy", freeze(labels),
                    {{"axis", axis}, {"reduction", "none"}})
          : x.apply("cross_entropy", squeeze(labels, axis),
                    {{"axis", axis},
                     {"reduction", "none"},
                     {"ignore_index", call.getInteger("ignore_index")}});
  return {freeze(x.apply("softmax", {}, {{"axis", axis}})),
          unsqueeze(losses, axis)};
}

static Term convertNllLoss(const Call &call) {
  StringRef reduction = call.getChoice("reduction", {"mean", "sum", "none"});
  bool isMean = reduction == "mean";
  Terms results =
      call[0].applyAll("nll_loss", {call[1], freeze(call.find(2))},
                       {{"axis", 1},
                        {"ignore_index", call.getInteger("ignore_index")},
                        {"reduction", isMean ? "sum" : reduction}});
  // Paddle's mean over no labels is 0, and the dialect's is NaN.
  Term loss = results[0], weight = results[1];
  return isMean ? loss / select(equal(weight, 0.0), 1.0, weight) : loss;
}

static void addLosses(Rules &rules) {
  addSame(rules, "huber_loss", "huber_loss", 2, "delta");
  rules.add("cross_entropy_with_softmax",
            "soft_label use_softmax numeric_stable_mode ignore_index axis",
            convertCrossEntropy);
  rules.add("nll_loss", "ignore_index reduction", convertNllLoss);
  rules.add("sigmoid_cross_entropy_with_logits", "normalize ignore_index",
            [](const Call &call) {
              return call[0].apply(
                  "sigmoid_cross_entropy_with_logits",
                  {freeze(call[1]), freeze(call.find(2))},
                  {{"normalize", call.getFlag("normalize")},
                   {"ignore_index", call.getInteger("ignore_index")}});
            });
}

/// The list of weights has the two matrices of each layer and direction, and
/// then their biases in the same order.
static Items convertRnn(const Call &call) {
  StringRef mode =
      call.getChoice("mode", {"RNN_TANH", "RNN_RELU", "GRU", "LSTM"});
  int64_t layers = call.getInteger("num_layers"),
          directions = call.getFlag("is_bidirec") ? 2 : 1;
  if (!call.getFlag("is_test") && call.getReal("dropout_prob") != 0 &&
      layers > 1)
    lack("it draws random numbers. Call eval() before saving");
  Terms initial(call.getItem(1).getList()), weights(call.getItem(2).getList());
  int64_t cells = std::ssize(weights) / 4;
  if (!cells || weights.size() % (4 * directions) ||
      layers != cells / directions || initial.size() != 1U + (mode == "LSTM"))
    refuse("{0} and {1} do not fit its layers",
           countOf(std::ssize(weights), "weight"),
           countOf(std::ssize(initial), "state"));

  Term x = call[0];
  SmallVector<Terms> last(initial.size());
  for (int64_t layer : llvm::seq(layers)) {
    Terms outputs;
    for (int64_t direction : llvm::seq(directions)) {
      int64_t cell = layer * directions + direction;
      ArrayRef<Term> matrices = ArrayRef(weights).drop_front(2 * cell),
                     biases = matrices.drop_front(2 * cells);
      Terms results = x.applyAll(
          "rnn",
          {matrices[0], matrices[1], biases[0], biases[1],
           pick(initial[0], 0, cell),
           mode == "LSTM" ? pick(initial[1], 0, cell) : Term(), call.find(3)},
          {{"mode", mode.split('_').first},
           {"reverse", direction == 1},
           {"activations", mode == "RNN_RELU" ? "relu" : ""}});
      outputs.push_back(results.front());
      for (auto [index, states] : llvm::enumerate(last))
        states.push_back(results[index + 1]);
    }
    x = concat(outputs, -1);
  }
  Terms states;
  for (const Terms &each : last)
    states.push_back(stack(each, 0));
  return {Item(x), Item(), Item::listOf(states)};
}

void pir::addLayerRules(Rules &rules) {
  addProducts(rules);
  addNormLayers(rules);
  addLosses(rules);
  rules.add("rnn",
            "dropout_prob is_bidirec input_size hidden_size num_layers mode "
            "seed is_test",
            convertRnn);
}
