//===- Resampling.cpp - ONNX's ops that read an image between its pixels --===//

#include "Ops.h"

#include "scull/Import/Common/Sampling.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

namespace {
struct Axis {
  int64_t dim;
  Size from, to;
  /// Given, unless it is `to / from`.
  std::optional<double> scale;
  /// The part of the source that is taken, as fractions of it.
  double start = 0, end = 1;
};

class Resizer {
public:
  explicit Resizer(const Call &call);
  Term run() const;

private:
  void readSizes();
  Term tryDialect() const;
  Term getScale(const Axis &axis) const;
  Term getPositions(const Axis &axis) const;
  Term resize(Term x, const Axis &axis) const;
  Term blend(Term x, const Axis &axis, Term position) const;
  Term number(Size size) const { return c.importer.fromSize(size, real); }

  const Call &c;
  /// Before opset 11, there was one way to place the result's elements.
  bool isOld;
  StringRef mode, mapping, rounding;
  /// The nearest element is chosen in f32, as ONNX Runtime chooses it.
  ElementType real;
  SmallVector<Axis, 4> axes;
};
} // namespace

Resizer::Resizer(const Call &call)
    : c(call), isOld(c.node.version < 11),
      mode(c.getChoice("mode", {"nearest", "linear", "cubic"})),
      mapping(isOld ? "asymmetric"
                    : c.getChoice("coordinate_transformation_mode",
                                  {"half_pixel", "half_pixel_symmetric",
                                   "pytorch_half_pixel", "align_corners",
                                   "asymmetric", "tf_half_pixel_for_nn",
                                   "tf_crop_and_resize"})),
      rounding(isOld ? "floor"
                     : c.getChoice("nearest_mode",
                                   {"round_prefer_floor", "round_prefer_ceil",
                                    "floor", "ceil"})),
      real(mode == "nearest" ? ElementType::F32 : ElementType::F64) {
  Term x = c[0];
  for (int64_t dim : x.getAxes(c.getIntegers("axes", x.getAxesFrom(0))))
    axes.push_back({dim, x.getSize(dim)});
  if (mapping == "tf_crop_and_resize") {
    SmallVector<double> region =
        reshape(c[1], Size(2 * std::ssize(axes))).toReals();
    for (auto [index, axis] : llvm::enumerate(axes))
      std::tie(axis.start, axis.end) =
          std::pair(region[index], region[index + axes.size()]);
  }
  readSizes();
  llvm::erase_if(axes, [](const Axis &axis) {
    return axis.to.isSameAs(axis.from) && axis.scale.value_or(1) == 1 &&
           axis.start == 0 && axis.end == 1;
  });
}

void Resizer::readSizes() {
  Size count = std::ssize(axes);
  if (!c.find(3) || product(c[3].getSizes()).is(0)) {
    SmallVector<double> scales =
        c.has("scales") ? c.getReals("scales") : c[isOld ? 1 : 2].toReals();
    if (scales.size() != axes.size())
      refuse("it has {0} for {1} axes", countOf(std::ssize(scales), "scale"),
             axes.size());
    for (auto [axis, scale] : llvm::zip(axes, scales)) {
      if (std::isnan(scale) || scale <= 0 || scale >= INT32_MAX)
        refuse("a scale must be positive and finite, but one is {0}", scale);
      axis.scale = scale;
      axis.to =
          scale == std::floor(scale)
              ? axis.from * static_cast<int64_t>(scale)
              : castTo(c.importer.fromSize(axis.from, ElementType::F32) * scale,
                       ElementType::I64)
                    .toSize();
    }
    return;
  }
  for (auto [axis, size] : llvm::zip(axes, reshape(c[3], count).toSizes()))
    axis.to = size;
  StringRef policy = c.getChoice("keep_aspect_ratio_policy",
                                 {"stretch", "not_larger", "not_smaller"});
  if (policy == "stretch" || axes.empty())
    return;
  auto ratios = llvm::map_to_vector(axes, [](const Axis &axis) {
    return static_cast<double>(requireKnown(axis.to)) /
           static_cast<double>(std::max<int64_t>(requireKnown(axis.from), 1));
  });
  double scale = policy == "not_larger" ? *llvm::min_element(ratios)
                                        : *llvm::max_element(ratios);
  for (Axis &axis : axes) {
    axis.scale = scale;
    axis.to = std::llround(scale * static_cast<double>(axis.from.getStatic()));
  }
}

/// The dialect's op, where that is sure to place each element alike, or null.
Term Resizer::tryDialect() const {
  constexpr double kLargestExactFactor = 32;
  Term x = c[0];
  bool isLinear = mode == "linear";
  bool repeats =
      mode == "nearest" &&
      ((mapping == "asymmetric" && rounding == "floor") ||
       (mapping.ends_with("half_pixel") && rounding.starts_with("round")));
  bool blends = isLinear && x.isFloat() && !mapping.starts_with("tf_");
  if (x.getRank() < 3 || x.getRank() > 5 || !(repeats || blends))
    return {};
  SmallVector<double> factors(x.getRank() - 2, 1);
  for (const Axis &axis : axes) {
    double factor =
        axis.scale.value_or(static_cast<double>(axis.to.getStaticOr(0)) /
                            static_cast<double>(std::max<int64_t>(
                                axis.from.getStaticOr(INT64_MAX), 1)));
    if (axis.dim < 2 || factor < 1 || factor > kLargestExactFactor ||
        factor != std::floor(factor))
      return {};
    factors[axis.dim - 2] = factor;
  }
  return x.apply("interpolate", {},
                 {{"scale", factors},
                  {"interp_method", mode},
                  {"align_corners", isLinear && mapping == "align_corners"},
                  {"align_mode", mapping == "asymmetric" ? 1 : 0}});
}

Term Resizer::getScale(const Axis &axis) const {
  return axis.scale ? c.importer.number(*axis.scale, real)
                    : number(axis.to) / number(axis.from);
}

Term Resizer::getPositions(const Axis &axis) const {
  Term index = c.importer.iota(axis.to, real), scale = getScale(axis);
  Term from = number(axis.from), to = number(axis.to);
  // Before it is rounded down.
  Term length = axis.scale && mapping != "align_corners" ? from * scale : to;
  if (mapping == "asymmetric")
    return index / scale;
  if (mapping == "tf_half_pixel_for_nn")
    return (index + 0.5) / scale;
  if (mapping == "align_corners" || mapping == "tf_crop_and_resize") {
    Term last = from - 1.0;
    double single =
        mapping == "align_corners" ? 0 : (axis.start + axis.end) / 2;
    return select(length > 1.0,
                  index * (last * (axis.end - axis.start)) / (length - 1.0) +
                      last * axis.start,
                  last * single);
  }
  Term centre = (index + 0.5) / scale - 0.5;
  if (mapping == "pytorch_half_pixel")
    return select(to > 1.0, centre, 0.0);
  if (mapping == "half_pixel_symmetric")
    return centre + from / 2.0 * (1.0 - to / length);
  return centre;
}

Term Resizer::blend(Term x, const Axis &axis, Term position) const {
  double squeeze = 1;
  if (c.getFlag("antialias"))
    squeeze = std::min(getScale(axis).toReal(), 1.0);
  auto reach = static_cast<int64_t>(std::min(
      std::ceil((mode == "cubic" ? 2 : 1) / squeeze), double(INT32_MAX)));
  // A row for each tap.
  Term index = unsqueeze(c.importer.iota(2 * reach, real), 1) +
               (position.apply("floor") - number(reach - 1));
  Term distance = (index - position) * squeeze;
  Term weight = mode == "cubic"
                    ? weighCubic(distance, c.getReal("cubic_coeff_a", -0.75))
                    : weighLinear(distance);
  Term inside = clamp(index, 0.0, number(axis.from - 1));
  if (c.getFlag("exclude_outside"))
    weight = select(equal(index, inside), weight, 0.0);
  if (c.getFlag("exclude_outside") || squeeze < 1)
    weight = weight / reduce("reduce_sum", weight, 0);
  Term taps = takeUnchecked(x, castTo(inside, ElementType::I64), axis.dim);
  return reduce(
      "reduce_sum",
      taps.apply("mul", carryAs(weight, x.getElement()), {{"axis", axis.dim}}),
      axis.dim);
}

Term Resizer::resize(Term x, const Axis &axis) const {
  Term position = getPositions(axis), last = number(axis.from - 1);
  if (mode == "nearest") {
    // Opset 10 rounds up where it shrinks.
    bool isUp = rounding == "ceil" || (isOld && axis.scale.value_or(1) < 1);
    Term index = isUp                  ? position.apply("ceil")
                 : rounding == "floor" ? position.apply("floor")
                 : rounding == "round_prefer_floor"
                     ? (position - 0.5).apply("ceil")
                     : (position + 0.5).apply("floor");
    x = takeUnchecked(x, castTo(clamp(index, 0.0, last), ElementType::I64),
                      axis.dim);
  } else {
    x = blend(x, axis, position);
  }
  if (mapping != "tf_crop_and_resize")
    return x;
  return select(
      alongAxis((position < 0.0) | (position > last), axis.dim, x.getRank()),
      c.getReal("extrapolation_value", 0), x);
}

Term Resizer::run() const {
  if (Term resized = axes.empty() ? c[0] : tryDialect())
    return resized;
  if (mode != "nearest" && !c[0].isFloat())
    lack("it blends integers, which runtimes round in different ways");
  Term x = c[0];
  for (const Axis &axis : axes)
    x = resize(x, axis);
  return x;
}

void onnx::addResampling(Rules &rules) {
  auto resize = [](const Call &c) { return Resizer(c).run(); };
  rules.add("Resize",
            "antialias axes coordinate_transformation_mode cubic_coeff_a "
            "exclude_outside extrapolation_value keep_aspect_ratio_policy mode "
            "nearest_mode",
            resize);
  rules.add("Upsample", "mode scales", resize);
  rules.add("GridSample", "align_corners mode padding_mode", sampleGrid);
  rules.add("AffineGrid", "align_corners", makeAffineGrid);
}
