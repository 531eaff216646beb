//===- ConstantRules.cpp - Ops that need only attributes and shapes -------===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;

static Sizes getShape(const Call &call) {
  Ints shape = call.getIntegers("shape");
  return {shape.begin(), shape.end()};
}

static Term filled(const Call &call, double number, ArrayRef<Size> sizes) {
  return broadcastTo(call.importer.number(number, getResultElement(call)),
                     sizes);
}

static Term filled(const Call &call, Term number, ArrayRef<Size> sizes) {
  return broadcastTo(
      toScalar(number, call.importer.number(0, getResultElement(call))), sizes);
}

static Term convertArange(const Call &call) {
  Importer &importer = call.importer;
  auto get = [&](size_t input) {
    return widen(castTo(reshape(call[input], {}), getResultElement(call)));
  };
  Term start = get(0), stop = get(1), step = get(2);
  if (!start.isFloat())
    return range(start, stop, step);
  if (step.toReal() == 0)
    refuse("a step must not be 0");
  // Paddle counts in the type of the result.
  Size count =
      castTo(((stop - start) / step).apply("ceil"), ElementType::I64).toSize();
  return importer.iota(max(count, 0), start.getElement()) * step + start;
}

static Term convertLinspace(const Call &call) {
  Importer &importer = call.importer;
  auto get = [&](size_t input) {
    return castTo(castTo(reshape(call[input], {}), getResultElement(call)),
                  ElementType::F64);
  };
  Term start = get(0), stop = get(1);
  Size count = call[2].toSize();
  Term index = importer.iota(count, ElementType::F64),
       last = importer.fromSize(max(count - 1, 1), ElementType::F64),
       step = (stop - start) / last;
  // Each half counts from its own end, so that both ends are exact.
  Term half = importer.fromSize(max(count / 2, 1), ElementType::F64);
  return select(index < half, start + step * index,
                stop - step * (last - index));
}

void pir::addConstantRules(Rules &rules) {
  rules.add("full", "shape value", [](const Call &call) {
    // A real would round an integer of more than 53 bits.
    if (!isFloat(getResultElement(call)))
      return filled(call, getListed(call, "value"), getShape(call));
    return filled(call, call.getReal("value"), getShape(call));
  });
  rules.add("full_like", "", [](const Call &call) {
    return filled(call, call[1], call[0].getSizes());
  });
  rules.table["fill"] = rules.table.lookup("full_like");
  rules.add("full_with_tensor", "", [](const Call &call) {
    return filled(call, call[0], toSizes(call.getItem(1)));
  });
  rules.add("full_batch_size_like", "shape value input_dim_idx output_dim_idx",
            [](const Call &call) {
              Sizes sizes = getShape(call);
              int64_t axis = call.getInteger("output_dim_idx");
              if (axis < 0 || axis >= std::ssize(sizes))
                refuse("a tensor of rank {0} has no axis {1}", sizes.size(),
                       axis);
              sizes[axis] = call[0].getSize(call.getInteger("input_dim_idx"));
              return filled(call, call.getReal("value"), sizes);
            });
  rules.add("empty", "", [](const Call &call) {
    return filled(call, 0, toSizes(call.getItem(0)));
  });
  rules.add("empty_like", "", [](const Call &call) {
    return filled(call, 0, call[0].getSizes());
  });
  rules.add("full_int_array", "value",
            [](const Call &call) { return getListed(call, "value"); });
  rules.add("assign_value", "shape values", [](const Call &call) {
    return reshape(getListed(call, "values"), getShape(call));
  });
  for (StringRef op : {"shape", "shape64"})
    rules.add(op, "", [](const Call &call) {
      return call.importer.fromSizes(call[0].getSizes());
    });
  rules.add("numel", "", [](const Call &call) {
    return call.importer.fromSize(product(call[0].getSizes()));
  });
  rules.add("arange", "", convertArange);
  rules.add("linspace", "", convertLinspace);
  rules.add("eye", "", [](const Call &call) {
    auto get = [&](size_t input) {
      return castTo(call[input], ElementType::I64).toSize();
    };
    return oneHot(call.importer.iota(get(0)), get(1).is(-1) ? get(0) : get(1),
                  1);
  });
}
