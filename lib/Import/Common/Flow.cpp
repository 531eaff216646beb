//===- Flow.cpp - The branches and loops of a model -----------------------===//

#include "scull/Import/Common/Flow.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/TensorIO/Types.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

static SmallVector<Value> getValues(ArrayRef<Term> terms) {
  return llvm::map_to_vector(terms, [](Term term) {
    term.getImporter();
    return term.getValue();
  });
}

static SmallVector<Type> getTypes(ArrayRef<Term> terms) {
  return llvm::map_to_vector(terms,
                             [](Term term) -> Type { return term.getType(); });
}

static Terms getTerms(Importer &importer, ValueRange values) {
  return llvm::map_to_vector<3>(
      values, [&](Value value) { return Term(importer, value); });
}

Terms importer::getTensors(ArrayRef<Item> items) {
  return llvm::map_to_vector<3>(items, [](const Item &item) {
    if (item.list)
      lack("a list of tensors cannot pass through a branch or a loop that "
           "depends on the data");
    return item.getTensor();
  });
}

static Value extractFlag(Term condition) {
  Term flag = reshape(castTo(condition, ElementType::I1), {});
  return tensor::ExtractOp::create(flag.getImporter().getBuilder(),
                                   flag.getValue(), ValueRange());
}

namespace {
/// The one block of a region, which is built before its op.
class Body {
public:
  Body(Importer &importer, TypeRange types)
      : importer(importer), b(importer.getBuilder()),
        region(importer.createRegion()) {
    region.emplaceBlock().addArguments(
        types, SmallVector<Location>(types.size(), b.getLoc()));
  }

  /// Runs `work` with the builder at the end of the block.
  void extend(function_ref<void(ArrayRef<Term>)> work) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(&region.front());
    work(getTerms(importer, region.getArguments()));
  }
  void moveInto(Region &target) { target.takeBody(region); }

private:
  Importer &importer;
  ImplicitLocOpBuilder &b;
  Region &region;
};
} // namespace

/// `x` with the type of `like`, whose sizes it is checked to have.
static Term conform(Term x, Term like, StringRef what) {
  // A size that is known to be 1 would be stretched, and not checked.
  auto isKept = [](int64_t size, int64_t old) { return size != 1 || old == 1; };
  if (x.getElement() != like.getElement() ||
      failed(verifyCompatibleShape(x.getType(), like.getType())) ||
      !llvm::equal(x.getType().getShape(), like.getType().getShape(), isKept))
    lack("{0} must keep its type, but is {1} and then {2}", what,
         toSpec(like.getType()).str(), toSpec(x.getType()).str());
  if (x.getType() == like.getType())
    return x;
  Importer &importer = x.getImporter();
  SmallVector<Value> operands = {x.getValue()};
  for (int64_t axis : llvm::seq(like.getRank()))
    if (like.getType().isDynamicDim(axis))
      operands.push_back(like.getSize(axis).toValue(importer.getBuilder()));
  return importer.create("broadcast_to", operands, {}, like.getType()).front();
}

static void conformCarried(Terms &next, ArrayRef<Term> carried) {
  if (next.size() < carried.size())
    refuse("the body of its loop gives {0} for {1} that it carries",
           countOf(std::ssize(next), "value"), carried.size());
  for (auto [value, old] : llvm::zip(next, carried))
    value = conform(value, old, "a value that a loop carries");
}

/// `x`, with each open size that `other` states.
static Term adoptSizes(Term x, Term other) {
  if (x.getElement() != other.getElement() ||
      failed(verifyCompatibleShape(x.getType(), other.getType())))
    lack("its branches give {0} and {1}, which must be the same",
         toSpec(x.getType()).str(), toSpec(other.getType()).str());
  Sizes sizes = x.getSizes();
  for (auto [size, stated] : llvm::zip(sizes, other.getType().getShape()))
    if (ShapedType::isStatic(stated))
      size = stated;
  return broadcastTo(x, sizes);
}

Items importer::buildIf(Term condition, function_ref<Items()> ifSet,
                        function_ref<Items()> otherwise) {
  if (std::optional<double> known = condition.findNumber())
    return *known != 0 ? ifSet() : otherwise();
  Importer &importer = condition.getImporter();
  ImplicitLocOpBuilder &b = importer.getBuilder();
  auto branching = [&]() -> Items {
    Body first(importer, {}), second(importer, {});
    Terms set, clear;
    first.extend([&](ArrayRef<Term>) { set = getTensors(ifSet()); });
    second.extend([&](ArrayRef<Term>) { clear = getTensors(otherwise()); });
    if (set.size() != clear.size())
      refuse("its branches give {0} and {1} values", set.size(), clear.size());
    auto end = [&](Body &body, Terms &own, ArrayRef<Term> others) {
      body.extend([&](ArrayRef<Term>) {
        for (auto [value, other] : llvm::zip_equal(own, others))
          value = adoptSizes(value, other);
        scf::YieldOp::create(b, getValues(own));
      });
    };
    end(first, set, clear);
    end(second, clear, set);
    auto op = scf::IfOp::create(b, getTypes(set), extractFlag(condition),
                                /*addThenBlock=*/false, /*addElseBlock=*/false);
    first.moveInto(op.getThenRegion());
    second.moveInto(op.getElseRegion());
    return getTerms(importer, op.getResults());
  };
  auto choosing = [&] {
    return condition.toReal() != 0 ? ifSet() : otherwise();
  };
  return tryInTurn({branching, choosing});
}

Terms importer::buildLoop(Importer &importer, Size steps,
                          ArrayRef<Term> carried, ArrayRef<Term> inputs,
                          function_ref<Terms(ArrayRef<Term>)> makeBody) {
  ImplicitLocOpBuilder &b = importer.getBuilder();
  SmallVector<Type> types = getTypes(carried);
  for (Term input : inputs) {
    if (input.getSize(0).isStatic() && steps.isStatic() &&
        !input.getSize(0).isSameAs(steps))
      refuse("a loop of {0} reads a tensor that has {1}",
             countOf(steps.getStatic(), "step"),
             countOf(input.getKnownSize(0), "row"));
    types.push_back(
        input.getType().clone(input.getType().getShape().drop_front()));
  }
  Body body(importer, types);
  types.resize(carried.size());
  body.extend([&](ArrayRef<Term> arguments) {
    Terms next = makeBody(arguments);
    conformCarried(next, arguments.take_front(carried.size()));
    for (Term row : llvm::drop_begin(next, carried.size())) {
      TensorSpec spec = toSpec(row.getType());
      spec.shape.insert(spec.shape.begin(), steps.getStaticOr(-1));
      if (llvm::Error error = spec.verify())
        refuse("{0}", llvm::toString(std::move(error)));
      types.push_back(toType(spec, b.getContext()));
    }
    NextOp::create(b, getValues(next));
  });
  auto op = LoopOp::create(b, types, steps.toValue(b), getValues(carried),
                           getValues(inputs));
  body.moveInto(op.getRegion());
  return getTerms(importer, op.getResults());
}

Terms importer::buildWhile(ArrayRef<Term> carried,
                           function_ref<Terms(ArrayRef<Term>)> makeBody) {
  Importer &importer = carried.front().getImporter();
  ImplicitLocOpBuilder &b = importer.getBuilder();
  SmallVector<Type> types = getTypes(carried);
  Body test(importer, types), body(importer, types);
  test.extend([&](ArrayRef<Term> arguments) {
    scf::ConditionOp::create(b, extractFlag(arguments.front()),
                             getValues(arguments));
  });
  body.extend([&](ArrayRef<Term> arguments) {
    Terms next = makeBody(arguments);
    conformCarried(next, arguments);
    if (next.size() > carried.size())
      lack("the length of a result depends on when its loop ends");
    scf::YieldOp::create(b, getValues(next));
  });
  auto op = scf::WhileOp::create(b, types, getValues(carried));
  test.moveInto(op.getBefore());
  body.moveInto(op.getAfter());
  return getTerms(importer, op.getResults());
}

Items importer::tryInTurn(ArrayRef<function_ref<Items()>> ways) {
  std::optional<Refusal> first;
  for (function_ref<Items()> way : ways) {
    try {
      return way();
    } catch (const Refusal &refusal) {
      if (refusal.kind == Refusal::Kind::TooLarge)
        throw;
      if (!first)
        first = refusal;
      if (!first->wantedInput && refusal.wantedInput) {
        first->wantedInput = refusal.wantedInput;
        first->kind = refusal.kind;
      }
    }
  }
  throw Refusal(std::move(*first));
}
