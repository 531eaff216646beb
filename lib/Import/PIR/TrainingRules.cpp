//===- TrainingRules.cpp - Ops that need a caller to keep their state -----===//
//
// An op that changes its operands gives their next values, in Paddle's order.
//
//===----------------------------------------------------------------------===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;

/// Paddle has drawn a fourth operand, which is 0 where an element is dropped.
static Term convertDrawnDropout(const Call &call) {
  Term x = call[0];
  if (call.getText("mode") == "upscale_in_train")
    x = x / (1.0 - toScalar(call[2], x));
  return select(castTo(call[3], ElementType::I1), x, 0.0);
}

static void requirePlain(const Call &call, ArrayRef<size_t> absent) {
  if (llvm::any_of(absent, [&](size_t at) { return bool(call.find(at)); }))
    lack("it keeps master weights, or may skip its update");
  if (call.getFlag("use_global_beta_pow"))
    lack("it shares its powers with other parameters");
  if (call.getReal("rescale_grad", 1) != 1 || call.getReal("lr_ratio", 1) != 1)
    lack("it scales its gradient or its learning rate");
}

static Terms convertMomentum(const Call &call) {
  requirePlain(call, 4);
  Term weight = call[0], gradient = call[1];
  if (call.getChoice("regularization_method", {"", "l2_decay"}) == "l2_decay")
    gradient = gradient + weight * call.getReal("regularization_coeff");
  double mu = call.getReal("mu");
  Term velocity = call[2] * mu + gradient;
  Term step =
      call.getFlag("use_nesterov") ? gradient + velocity * mu : velocity;
  return {weight - step * toScalar(call[3], weight), velocity};
}

static Terms convertAdam(const Call &call) {
  requirePlain(call, {8, 9});
  Term weight = call[0], gradient = call[1], rate = toScalar(call[2], weight);
  if (call.getFlag("with_decay"))
    weight = weight - weight * (rate * call.getReal("coeff"));
  // Paddle takes 1 from each after rounding it to the weights' type.
  Term beta1 = weight.number(call.getReal("beta1")),
       beta2 = weight.number(call.getReal("beta2"));
  Term mean = call[3] * beta1 + gradient * (1.0 - beta1),
       square = call[4] * beta2 + gradient * gradient * (1.0 - beta2),
       peak = call.getFlag("amsgrad") ? maximum(call[5], square) : Term();
  Term root = (1.0 - toScalar(call[7], weight)).apply("sqrt"),
       stride = rate * root / (1.0 - toScalar(call[6], weight)),
       spread = (peak ? peak : square).apply("sqrt") +
                root * call.getReal("epsilon");
  return {weight - stride * (mean / spread),
          mean,
          square,
          peak,
          call[6] * call.getReal("beta1"),
          call[7] * call.getReal("beta2")};
}

void pir::addTrainingRules(Rules &rules) {
  rules.table["batch_norm"].convert = convertBatchNorm;
  rules.table["dropout"].convert =
      [inEval = rules.table["dropout"].convert](const Call &call) {
        return call.find(3) ? Items(convertDrawnDropout(call)) : inEval(call);
      };
  rules.add("sgd", "multi_precision", [](const Call &call) {
    requirePlain(call, 3);
    return call[0] - call[2] * toScalar(call[1], call[0]);
  });
  rules.add("momentum",
            "mu use_nesterov regularization_method regularization_coeff "
            "multi_precision rescale_grad",
            convertMomentum);
  for (StringRef op : {"adam", "adamw"})
    rules.add(op,
              "beta1 beta2 epsilon lr_ratio coeff with_decay lazy_mode "
              "min_row_size_to_use_multithread multi_precision "
              "use_global_beta_pow amsgrad",
              convertAdam);
}
