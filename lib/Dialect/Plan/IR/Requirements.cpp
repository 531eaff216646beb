//===- Requirements.cpp - What a call checks when it runs -----------------===//

#include "scull/Dialect/Plan/IR/Requirements.h"

#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/Limits.h"
#include "scull/Support/Location.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

static std::string locate(Location loc, const Twine &message) {
  // A file name must not add places for values to the message.
  std::string where = describeLocation(loc);
  for (size_t at = 0; (at = where.find("{}", at)) != std::string::npos;)
    where.insert(++at, " ");
  return (where + message).str();
}

void plan::requireThat(ImplicitLocOpBuilder &builder, Value holds,
                       const Twine &message, ValueRange values) {
  if (!matchPattern(holds, m_One()))
    rt::RequireOp::create(builder, holds, locate(builder.getLoc(), message),
                          values);
}

static void require(ImplicitLocOpBuilder &builder,
                    arith::CmpIPredicate predicate, Size a, Size b,
                    const Twine &message) {
  if (a.isSameAs(b) ||
      (a.isStatic() && b.isStatic() && predicate == arith::CmpIPredicate::sle &&
       a.getStatic() < b.getStatic()))
    return;
  Value left = a.toValue(builder), right = b.toValue(builder);
  requireThat(builder,
              builder.createOrFold<arith::CmpIOp>(predicate, left, right),
              message, {left, right});
}

void plan::requireEqual(ImplicitLocOpBuilder &builder, Size a, Size b,
                        const Twine &message) {
  require(builder, arith::CmpIPredicate::eq, a, b, message);
}

void plan::requireAtMost(ImplicitLocOpBuilder &builder, Size a, Size b,
                         const Twine &message) {
  require(builder, arith::CmpIPredicate::sle, a, b, message);
}

void plan::requireShape(ImplicitLocOpBuilder &builder, ArrayRef<Size> sizes) {
  Size count = 1;
  for (Size size : sizes) {
    requireAtMost(builder, 0, size, "sizes must be at least {}, but one is {}");
    Size factor = max(min(size, kMaxTensorBytes + 1), 1);
    count = min(count, kMaxTensorBytes / factor + 1) * factor;
  }
  requireAtMost(builder, count, kMaxTensorBytes,
                "is too large: {} or more elements overflow the limit of {}");
}

void plan::requireAll(ImplicitLocOpBuilder &builder, Value x, Value holds,
                      const Twine &message, ValueRange sizes) {
  Type word = builder.getI64Type();
  AffineMap identity =
      builder.getMultiDimIdentityMap(cast<ShapedType>(x.getType()).getRank());
  // Both reductions are exact in any order, so every target and every number of
  // threads names the same value.
  auto reduce = [&](Combiner combiner, ElementFn broken) {
    return buildTensor(
        builder, {{x, identity}, {holds, identity}}, identity.getSubMap({}), {},
        word, combiner,
        [&](ImplicitLocOpBuilder &body, ValueRange elements) -> Value {
          Value nothing =
              arith::ConstantOp::create(body, getIdentity(combiner, word));
          return arith::SelectOp::create(body, elements[1], nothing,
                                         broken(body, elements));
        });
  };
  Value count = reduce(Combiner::addi,
                       [&](ImplicitLocOpBuilder &body, ValueRange) -> Value {
                         return arith::ConstantIntOp::create(body, word, 1);
                       });
  Value largest =
      reduce(Combiner::maxs,
             [&](ImplicitLocOpBuilder &body, ValueRange elements) -> Value {
               if (elements[0].getType() == word)
                 return elements[0];
               return arith::ExtSIOp::create(body, word, elements[0]);
             });
  rt::CheckOp::create(builder, count, largest,
                      locate(builder.getLoc(), message), sizes);
}
