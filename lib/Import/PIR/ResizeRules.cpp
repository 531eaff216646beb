//===- ResizeRules.cpp - Ops that read an image between its pixels --------===//

#include "Rules.h"

#include "scull/Import/Common/Sampling.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;

enum class Method : uint8_t { Nearest, Linear, Cubic };

/// Resizes one axis, where `scull.interpolate` cannot. `scale` may be 0, for
/// the ratio of the sizes.
static Term resize(const Call &call, Term x, int64_t axis, Size size,
                   double scale, Method method) {
  Importer &importer = call.importer;
  bool alignsCorners = call.getFlag("align_corners");
  ElementType real =
      method != Method::Nearest && x.getElement() == ElementType::F64
          ? ElementType::F64
          : ElementType::F32;
  Term from = importer.fromSize(x.getSize(axis), real),
       to = importer.fromSize(size, real), index = importer.iota(size, real);
  Term ratio = select(to > 1.0,
                      alignsCorners ? (from - 1.0) / (to - 1.0)
                      : scale > 0   ? from.number(1 / scale)
                                    : from / to,
                      0.0);
  bool alignsCentres =
      !alignsCorners &&
      (method == Method::Cubic ||
       (method == Method::Linear && !call.getInteger("align_mode")));
  Term position = alignsCentres ? (index + 0.5) * ratio - 0.5 : index * ratio;
  auto read = [&](Term at) {
    return takeUnchecked(
        x, castTo(clamp(at, 0.0, from - 1.0), ElementType::I64), axis);
  };
  if (method == Method::Nearest)
    return read(alignsCorners ? position + 0.5 : position);
  bool isCubic = method == Method::Cubic;
  Term sum;
  for (int offset : isCubic ? llvm::seq(-1, 3) : llvm::seq(0, 2)) {
    Term tap = position.apply("floor") + offset;
    Term weight = isCubic ? weighCubic(tap - position, -0.75)
                          : weighLinear(tap - position);
    weight = alongAxis(carryAs(weight, x.getElement()), axis, x.getRank());
    Term term = select(equal(weight, 0.0), 0.0, read(tap) * weight);
    sum = sum ? sum + term : term;
  }
  return sum;
}

/// Where it resizes to a `size` of 1, Paddle reads the first element, and not
/// the middle.
static Term keepFirstIfAlone(Term x, int64_t axis, Size size) {
  if (size.getStaticOr(1) != 1)
    return x;
  return select(equal(x.getImporter().fromSize(size), 1.0),
                narrow(x, axis, 0, 1), x);
}

namespace {
/// One of the two is empty, and the other has an entry for each dimension.
struct Target {
  Sizes sizes;
  SmallVector<double> scales;
};
} // namespace

static Target getTarget(const Call &call, int64_t count) {
  constexpr std::array<StringRef, 3> kSizeNames = {"out_d", "out_h", "out_w"};
  SmallVector<double> scales =
      call.find(3) ? call[3].toReals() : call.getReals("scale");
  if (scales.size() == 1)
    scales.assign(count, scales.front());
  if (llvm::any_of(scales, [](double scale) { return scale <= 0; }))
    scales.clear();
  Sizes sizes;
  if (call.getItem(2).list || call.find(1))
    sizes = toSizes(call.getItem(call.getItem(2).list ? 2 : 1));
  else if (scales.empty())
    for (StringRef name : ArrayRef(kSizeNames).take_back(count))
      sizes.push_back(call.getInteger(name));
  if (!sizes.empty() && !scales.empty())
    lack("it has both a size and a scale");
  if (int64_t given = std::ssize(sizes) + std::ssize(scales); given != count)
    refuse("it has {0} for {1}",
           countOf(given, scales.empty() ? "size" : "scale"),
           countOf(count, "dimension"));
  return {sizes, scales};
}

static Term convertInterpolate(const Call &call) {
  Term x = call[0];
  int64_t count = x.getRank() - 2, first = getFormat(call) == "NCHW" ? 2 : 1;
  if (count < 1 || count > 3)
    refuse("a tensor of rank {0} is no image", x.getRank());
  StringRef name =
      call.getChoice("interp_method",
                     {"bilinear", "linear", "trilinear", "nearest", "bicubic"});
  Method method = name == "nearest"   ? Method::Nearest
                  : name == "bicubic" ? Method::Cubic
                                      : Method::Linear;
  auto [sizes, scales] = getTarget(call, count);
  if (llvm::all_of(sizes, std::mem_fn(&Size::isStatic))) {
    SmallVector<Attr> attributes = {
        {"size", llvm::map_to_vector(sizes, requireKnown)},
        {"scale", scales},
        {"interp_method", method == Method::Nearest ? "nearest" : "linear"},
        {"align_corners", call.getFlag("align_corners")},
        {"align_mode", call.getInteger("align_mode")},
        {"data_format", getFormat(call)}};
    Term resized = x.apply("interpolate", {}, attributes);
    if (method == Method::Nearest)
      return resized;
    sizes = Sizes(ArrayRef<Size>(resized.getSizes()).slice(first, count));
    if (method == Method::Linear) {
      for (int64_t index : llvm::seq(count))
        if (scales.empty() || scales[index] < 1)
          x = keepFirstIfAlone(x, first + index, sizes[index]);
      return x.apply("interpolate", {}, attributes);
    }
  }
  for (int64_t index : llvm::seq(count))
    x = resize(call, x, first + index, sizes[index],
               scales.empty() ? 0 : scales[index], method);
  return x;
}

void pir::addResizeRules(Rules &rules) {
  for (StringRef op : {"nearest_interp", "linear_interp", "bilinear_interp",
                       "trilinear_interp", "bicubic_interp"})
    rules.add(op,
              "data_format out_d out_h out_w scale interp_method align_corners "
              "align_mode",
              convertInterpolate);
  rules.add("grid_sample", "mode padding_mode align_corners", sampleGrid);
  rules.add("affine_grid", "align_corners", makeAffineGrid);
}
