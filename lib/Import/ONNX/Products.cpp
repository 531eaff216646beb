//===- Products.cpp - ONNX's matrix products, and quantised ops -----------===//

#include "Ops.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

using namespace mlir::scull::importer::onnx;

static Term matmul(Term x, Term y, bool flipsX = false, bool flipsY = false) {
  return x.apply("matmul", y,
                 {{"transpose_x", flipsX}, {"transpose_y", flipsY}});
}

static Term scale(Term x, double factor) {
  if (factor == 1)
    return x;
  return x.isFloat()
             ? x * factor
             : castTo(castTo(x, ElementType::F64) * factor, x.getElement());
}

static Term convertGemm(const Call &c) {
  Term y = scale(
      matmul(c[0], c[1].ofRank(2), c.getFlag("transA"), c.getFlag("transB")),
      c.getReal("alpha", 1));
  double beta = c.getReal("beta", 1);
  if (!c.find(2) || beta == 0)
    return y;
  // The bias must not stretch the product.
  return (y + scale(c[2], beta)).apply("same_shape", y);
}

static Term convertGroupedMatMul(const Call &c) {
  auto choose = [&](Term table) {
    return takeUnchecked(
        table,
        c[2].ofRank(2).apply("check_index", table,
                             {{"from_end", false}, {"user", "GroupedMatMul"}}),
        0);
  };
  Term y = einsum(c.getFlag("transB") ? "mk,msnk->msn" : "mk,mskn->msn",
                  {c[0], choose(c[1])});
  return c.find(3) ? y + choose(c[3]) : y;
}

//===----------------------------------------------------------------------===//
// Quantised ops
//===----------------------------------------------------------------------===//

/// A scale or a zero point, shaped to broadcast to `x`. A vector runs along
/// `axis`.
static Term spread(Term values, Term x, int64_t axis, int64_t block = 0) {
  if (block > 0)
    return narrow(repeatEach(values, x.getAxis(axis), block), x.getAxis(axis),
                  0, x.getSize(axis));
  if (product(values.getSizes()).is(1))
    return reshape(values, {});
  return values.getRank() == 1 ? alongAxis(values, x.getAxis(axis), x.getRank())
                               : values;
}

static Term applyQuantization(const Call &c, StringRef op, Term x, Term step,
                              ElementType integers) {
  auto shaped = [&](Term values) {
    return spread(values, x, c.getInteger("axis", 1),
                  c.getInteger("block_size", 0));
  };
  return x.apply(op,
                 {shaped(step),
                  c.find(2) ? shaped(c[2]) : c.importer.number(0, integers)});
}

static Term convertQuantize(const Call &c) {
  ElementType real = getElement(
      c, "precision", c[1].isFloat() ? c[1].getElement() : ElementType::F32);
  return applyQuantization(c, "quantize_linear", castTo(c[0], real),
                           castTo(c[1], real),
                           getElement(c, "output_dtype", ElementType::UI8));
}

static Term convertDequantize(const Call &c) {
  return applyQuantization(
      c, "dequantize_linear", c[0],
      carryAs(c[1], getElement(c, "output_dtype", c[1].getElement())),
      c[0].getElement());
}

static Items convertDynamicQuantize(const Call &c) {
  constexpr double kHighest = 255;
  Term x = c[0];
  auto extreme = [&](StringRef op) {
    return x.apply(op, {},
                   {{"axes", x.getAxesFrom(0)},
                    {"allow_empty", c.importer.getBuilder().getUnitAttr()}});
  };
  Term low = minimum(extreme("reduce_min"), 0.0),
       span = maximum(extreme("reduce_max"), 0.0) - low;
  Term step = select(equal(span, 0.0), 1.0, span / kHighest);
  Term zero = castTo((-low / step).apply("round"), ElementType::UI8);
  return {x.apply("quantize_linear", {step, zero}), step, zero};
}

namespace {
/// An operand of a product of bytes, as signed ones less an i32.
struct Shifted {
  Shifted(Term bytes, Term point, int64_t axis) : values(bytes) {
    zero = point ? castTo(spread(point, bytes, axis), ElementType::I32)
                 : bytes.getImporter().number(0, ElementType::I32);
    if (bytes.getElement() == ElementType::I8)
      return;
    if (bytes.getElement() != ElementType::UI8)
      refuse("its operands must be 8-bit integers");
    constexpr double kHalf = 128;
    values = castTo(bytes.apply("xor", bytes.number(kHalf)), ElementType::I8);
    zero = zero - kHalf;
  }
  Term sumAlong(int64_t axis) const {
    return reduce("reduce_sum", castTo(values, ElementType::I32), axis,
                  /*keepsDims=*/true);
  }

  Term values, zero;
};
} // namespace

/// The zero points come off afterwards, so that bytes are multiplied.
static Term multiplyBytes(Term a, Term aZero, Term b, Term bZero) {
  if (a.getRank() == 1)
    return squeeze(multiplyBytes(unsqueeze(a, 0), aZero, b, bZero),
                   b.getRank() == 1 ? -1 : -2);
  if (b.getRank() == 1)
    return squeeze(multiplyBytes(a, aZero, unsqueeze(b, 1), bZero), -1);
  Shifted x(a, aZero, -2), y(b, bZero, -1);
  Term count = a.getImporter().fromSize(a.getSize(-1), ElementType::I32);
  Term sums =
      matmul(x.values, y.values) - x.zero * (y.sumAlong(-2) - y.zero * count);
  return y.zero.findNumber() == 0 ? sums : sums - y.zero * x.sumAlong(-1);
}

/// `sums` are in units of `step`.
static Term requantize(const Call &c, Term sums, Term step) {
  return (castTo(sums, ElementType::F32) * (step / reshape(widen(c[6]), {})))
      .apply("quantize_linear", {step.number(1), reshape(c[7], {})});
}

static Term convertQLinearMatMul(const Call &c) {
  return requantize(c, multiplyBytes(c[0], c[2], c[3], c[5]),
                    spread(widen(c[1]), c[0], -2) *
                        spread(widen(c[4]), c[3], -1));
}

/// The padding stands for the zero point, so that comes off first.
static Term convolveBytes(const Call &c, Term x, Term xZero, Term filter,
                          Term filterZero) {
  auto centre = [](Term bytes, Term zero) {
    Term wide = castTo(bytes, ElementType::I32);
    return zero ? wide - castTo(spread(zero, bytes, 0), ElementType::I32)
                : wide;
  };
  return convolve(c, centre(x, xZero ? reshape(xZero, {}) : xZero),
                  centre(filter, filterZero));
}

static Term convertQLinearConv(const Call &c) {
  Term sums = addBias(convolveBytes(c, c[0], c[2], c[3], c[5]), c.find(8));
  return requantize(c, sums, reshape(c[1], {}) * spread(c[4], sums, 1));
}

void onnx::addProducts(Rules &rules) {
  rules.add("MatMul", "", [](const Call &c) { return matmul(c[0], c[1]); });
  rules.add("Gemm", "alpha beta transA transB", convertGemm);
  rules.add("GroupedMatMul", "transB", convertGroupedMatMul);
  rules.add("Einsum", "equation", [](const Call &c) {
    return einsum(c.getText("equation"), c.getRest());
  });
  rules.add("QuantizeLinear", "axis block_size output_dtype precision saturate",
            convertQuantize);
  rules.add("DequantizeLinear", "axis block_size output_dtype",
            convertDequantize);
  rules.add("DynamicQuantizeLinear", "", convertDynamicQuantize);
  rules.add("MatMulInteger", "", [](const Call &c) {
    return multiplyBytes(c[0], c.find(2), c[1], c.find(3));
  });
  rules.add("QLinearMatMul", "", convertQLinearMatMul);
  StringRef sliding = "auto_pad dilations group kernel_shape pads strides";
  rules.add("ConvInteger", sliding, [](const Call &c) {
    return convolveBytes(c, c[0], c.find(2), c[1], c.find(3));
  });
  rules.add("QLinearConv", sliding, convertQLinearConv);
}
