//===- Signals.cpp - ONNX's windows and Fourier transforms ----------------===//

#include "Ops.h"

#include <numbers>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

using namespace mlir::scull::importer::onnx;

constexpr double kTurn = 2 * std::numbers::pi;

/// `terms[k]` multiplies the cosine of k turns over the window.
static Term buildWindow(const Call &c, ArrayRef<double> terms) {
  Size size = c[0].toSize();
  Term angle = c.importer.iota(size, ElementType::F64) * kTurn /
               c.importer.fromSize(size - (c.getFlag("periodic", true) ? 0 : 1),
                                   ElementType::F64);
  Term sum = angle.number(terms.front());
  for (auto [index, term] : llvm::enumerate(terms.drop_front()))
    sum = sum + (angle * static_cast<double>(index + 1)).apply("cos") * term;
  return castTo(sum, getElement(c, "output_datatype", ElementType::F32));
}

/// The first `count` frequencies of a transform of `length`, as one product.
/// `signal` is `[..., samples, 1 or 2]`. f64 keeps its zeros near 0.
static Term transform(Term signal, Size length, Size count, bool isInverse) {
  Importer &importer = signal.getImporter();
  signal = castTo(narrow(signal, -2, 0, min(signal.getSize(-2), length)),
                  ElementType::F64);
  Term steps =
      (unsqueeze(importer.iota(signal.getSize(-2)), 1) * importer.iota(count))
          .apply("remainder", importer.fromSize(length));
  Term size = importer.fromSize(length, ElementType::F64);
  Term angle =
      castTo(steps, ElementType::F64) * (isInverse ? kTurn : -kTurn) / size;
  Term cosine = angle.apply("cos"), sine = angle.apply("sin");
  Term turns =
      stack({stack({cosine, sine}, -1), stack({-sine, cosine}, -1)}, 1);
  Term spectrum = einsum("...np,npkq->...kq",
                         {signal, narrow(turns, 1, 0, signal.getSize(-1))});
  return isInverse ? spectrum / size : spectrum;
}

static Term convertDFT(const Call &c) {
  int64_t axis = c[0].getAxis(c.node.version < 20 ? c.getInteger("axis", 1)
                              : c.find(2)         ? c[2].toInteger()
                                                  : -2);
  if (axis == c[0].getRank() - 1)
    refuse("its last axis holds the parts of complex numbers");
  bool isInverse = c.getFlag("inverse"), isHalf = c.getFlag("onesided");
  Term x = moveAxis(c[0], axis, -2);
  Size size = x.getSize(-2);
  Size length = c.find(1)             ? c[1].toSize()
                : isInverse && isHalf ? (size - 1) * 2
                                      : size;
  if (isInverse && isHalf) {
    // The other half has the conjugates, which double the real parts.
    Term twice = indicesAlong(x, -2) * 2.0, whole = c.importer.fromSize(length);
    x = select(twice > whole, 0.0,
               select(equal(twice, 0.0) | equal(twice, whole), x, x * 2.0));
    x = narrow(transform(x, length, length, true), -1, 0, 1);
  } else {
    x = transform(x, length, isHalf ? divide(length, 2) + 1 : length,
                  isInverse);
  }
  return castTo(moveAxis(x, -2, axis), c[0].getElement());
}

static Term convertSTFT(const Call &c) {
  // PyTorch leaves out the axis that has the parts of complex numbers.
  Term signal = c[0].getRank() == 2 ? unsqueeze(c[0], 2) : c[0].ofRank(3);
  Size step = c[1].toSize(), length = c.find(3)   ? c[3].toSize()
                                      : c.find(2) ? c[2].getSize(0)
                                                  : signal.getSize(1);
  Size count = divide(max(signal.getSize(1) - length, 0), step) + 1;
  Term index =
      unsqueeze(c.importer.iota(count) * c.importer.fromSize(step), 1) +
      c.importer.iota(length);
  Term frames = take(signal, index, 1, "STFT");
  if (c.find(2))
    frames = frames * unsqueeze(c[2].ofRank(1), 1);
  return castTo(
      transform(frames, length,
                c.getFlag("onesided", true) ? divide(length, 2) + 1 : length,
                false),
      signal.getElement());
}

void onnx::addSignals(Rules &rules) {
  rules.add("HannWindow", "output_datatype periodic",
            [](const Call &c) { return buildWindow(c, {0.5, -0.5}); });
  rules.add("HammingWindow", "alpha beta output_datatype periodic",
            [](const Call &c) {
              bool isOld = c.node.version < 29;
              return buildWindow(
                  c, {c.getReal("alpha", isOld ? 25.0 / 46 : 0.54),
                      -c.getReal("beta", isOld ? 21.0 / 46 : 0.46)});
            });
  rules.add("BlackmanWindow", "output_datatype periodic",
            [](const Call &c) { return buildWindow(c, {0.42, -0.5, 0.08}); });
  rules.add("DFT", "axis inverse onesided", convertDFT);
  rules.add("STFT", "onesided", convertSTFT);
}
