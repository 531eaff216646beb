//===- Flow.cpp - ONNX's branches, loops and sequences --------------------===//

#include "Ops.h"

#include "scull/Import/Common/Flow.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

static Items convertIf(const Call &c) {
  return buildIf(
      c[0], [&] { return c.importer.convert(c.getGraph("then_branch"), {}); },
      [&] { return c.importer.convert(c.getGraph("else_branch"), {}); });
}

namespace {
/// The three ways to build a Loop. Its body takes the number of the step, the
/// condition and the carried values. It gives the last two, and then its rows.
class LoopConverter {
public:
  explicit LoopConverter(const Call &call)
      : c(call), body(c.getGraph("body")),
        carried(c.inputs.begin() + std::min<size_t>(c.inputs.size(), 2),
                c.inputs.end()),
        yes(c.importer.number(1, ElementType::I1)) {
    if (body.outputs.size() <= carried.size())
      refuse("its body has too few outputs");
  }

  Items buildCounted() const;
  Items buildConditional() const;
  Items unroll() const;

private:
  /// Gives whether the loop goes on, and then the body's other outputs.
  Items runBody(Term step, ArrayRef<Item> values) const;
  bool hasRows() const { return body.outputs.size() > carried.size() + 1; }
  /// `head`, and then the carried values.
  Terms startWith(Terms head) const {
    llvm::append_range(head, getTensors(carried));
    return head;
  }

  const Call &c;
  const Graph &body;
  Items carried;
  Term yes;
};
} // namespace

Items LoopConverter::runBody(Term step, ArrayRef<Item> values) const {
  Items inputs = {step, yes};
  // Some exporters give these two one dimension.
  for (auto [input, port] : llvm::zip(inputs, body.inputs))
    if (port.shape && port.shape->size() == 1)
      input = unsqueeze(input.tensor, 0);
  llvm::append_range(inputs, values);
  Items outputs = c.importer.convert(body, inputs);
  outputs.front() = c.find(1) ? reshape(outputs.front().getTensor(), {}) : yes;
  return outputs;
}

Items LoopConverter::buildCounted() const {
  // With no rows to stack, a count that is data need not cost a compile.
  bool isKnown = c.find(0) && c.importer.findSizes(c[0]) &&
                 (!c.find(1) || c[1].findNumber());
  if (!c.find(0) || !(isKnown || hasRows()))
    return buildConditional();
  Size steps = c.find(1) && !c[1].toInteger()
                   ? 0
                   : atLeastZero(c.importer, c[0].toSize());
  Terms results = buildLoop(
      c.importer, steps, startWith({c.importer.fromSize(0)}), {},
      [&](ArrayRef<Term> given) {
        Terms next = getTensors(
            runBody(given.front(), Items(given.begin() + 1, given.end())));
        if (next.front().findNumber() != 1)
          lack("the length of a result depends on when its loop ends");
        next.front() = given.front() + 1.0;
        return next;
      });
  return Items(results.begin() + 1, results.end());
}

Items LoopConverter::buildConditional() const {
  auto goesOn = [&](Term condition, Term step) {
    return c.find(0) ? condition & (step < reshape(c[0], {})) : condition;
  };
  if (!c.find(0) && !c.find(1))
    refuse("it never ends");
  Term first = c.importer.fromSize(0);
  Terms results = buildWhile(
      startWith({goesOn(c.find(1) ? reshape(c[1], {}) : yes, first), first}),
      [&](ArrayRef<Term> given) {
        Terms next = getTensors(
            runBody(given[1], Items(given.begin() + 2, given.end())));
        Term step = given[1] + 1.0;
        next.insert(next.begin() + 1, step);
        next.front() = goesOn(next.front(), step);
        return next;
      });
  return Items(results.begin() + 2, results.end());
}

Items LoopConverter::unroll() const {
  int64_t most = c.find(0) ? c[0].toInteger() : INT64_MAX;
  Items values = carried;
  std::vector<Terms> rows(body.outputs.size() - 1 - carried.size());
  Term goesOn = c.find(1) ? c[1] : yes;
  for (int64_t step = 0; step < most && goesOn.toInteger(); ++step) {
    if (step == kMaxUnrolledSteps)
      lack("it has more than {0} steps", kMaxUnrolledSteps);
    Items outputs = runBody(c.importer.fromSize(step), values);
    goesOn = outputs.front().tensor;
    std::copy_n(outputs.begin() + 1, values.size(), values.begin());
    for (auto [stacked, row] :
         llvm::zip(rows, llvm::drop_begin(outputs, 1 + values.size())))
      stacked.push_back(row.getTensor());
  }
  for (const Terms &stacked : rows)
    values.push_back(stack(stacked, 0));
  return values;
}

static Items convertLoop(const Call &c) {
  LoopConverter loop(c);
  return tryInTurn({[&] { return loop.buildCounted(); },
                    [&] { return loop.buildConditional(); },
                    [&] { return loop.unroll(); }});
}

static Items convertScan(const Call &c) {
  if (c.node.version < 9)
    lack("Scull knows it from opset 9 on");
  Terms all = c.getRest();
  int64_t count = c.getInteger("num_scan_inputs");
  if (count < 1 || count > std::ssize(all))
    refuse("it must scan some of its inputs");
  auto getEach = [&](StringRef name, size_t index) {
    Ints list = c.getIntegers(name);
    return index < list.size() ? list[index] : 0;
  };
  ArrayRef<Term> carried = ArrayRef(all).drop_back(count);
  Terms inputs;
  for (auto [index, input] : llvm::enumerate(ArrayRef(all).take_back(count))) {
    Term rows = moveAxis(input, getEach("scan_input_axes", index), 0);
    inputs.push_back(getEach("scan_input_directions", index) ? flip(rows, 0)
                                                             : rows);
  }
  Terms results =
      buildLoop(c.importer, inputs.front().getSize(0), carried, inputs,
                [&](ArrayRef<Term> given) {
                  return getTensors(c.importer.convert(
                      c.getGraph("body"), Items(given.begin(), given.end())));
                });
  for (auto [index, rows] :
       llvm::enumerate(llvm::drop_begin(results, carried.size())))
    rows = moveAxis(getEach("scan_output_directions", index) ? flip(rows, 0)
                                                             : rows,
                    0, getEach("scan_output_axes", index));
  return results;
}

//===----------------------------------------------------------------------===//
// Sequences, whose lengths are known while importing
//===----------------------------------------------------------------------===//

/// The position that `input` holds, or else the last of `count`.
static int64_t getPosition(const Call &c, size_t input, int64_t count) {
  int64_t position = c.find(input) ? c[input].toInteger() : count - 1;
  position += position < 0 ? std::ssize(c.getItem(0).getList()) : 0;
  if (position < 0 || position >= count)
    refuse("its sequence has no position {0}", position);
  return position;
}

static Item convertSplitToSequence(const Call &c) {
  int64_t axis = c.getInteger("axis", 0);
  if (c.find(1) && c[1].getRank() > 0)
    return Item::listOf(split(c[0], axis, c[1].toSizes()));
  int64_t size = c[0].getKnownSize(axis),
          each = c.find(1) ? c[1].toInteger() : 1;
  if (each < 1)
    refuse("its parts must not be empty");
  Terms parts;
  for (int64_t first = 0; first < size; first += std::min(each, size))
    parts.push_back(
        c.find(1) || c.getFlag("keepdims", true)
            ? narrow(c[0], axis, first, std::min(each, size - first))
            : pick(c[0], axis, first));
  return Item::listOf(parts);
}

static Items convertSequenceMap(const Call &c) {
  const Graph &body = c.getGraph("body");
  Items results(body.outputs.size(), Item::listOf({}));
  size_t count = c.getItem(0).getList().size();
  for (size_t position : llvm::seq(count)) {
    Items inputs = c.inputs;
    for (Item &input : inputs) {
      if (input.list && input.list->size() != count)
        refuse("its sequences differ in length");
      input = input.list ? (*input.list)[position] : input.tensor;
    }
    for (auto [result, output] :
         llvm::zip(results, c.importer.convert(body, inputs)))
      result.list->push_back(output.getTensor());
  }
  return results;
}

static void addSequences(Rules &rules) {
  rules.add("SequenceEmpty", "dtype",
            [](const Call &) { return Item::listOf({}); });
  rules.add("SequenceConstruct", "",
            [](const Call &c) { return Item::listOf(c.getRest()); });
  rules.add("SequenceLength", "", [](const Call &c) {
    return c.importer.fromSize(std::ssize(c.getItem(0).getList()));
  });
  rules.add("SequenceAt", "", [](const Call &c) {
    Item sequence = c.getItem(0);
    return sequence
        .getList()[getPosition(c, 1, std::ssize(sequence.getList()))];
  });
  rules.add("SequenceInsert", "", [](const Call &c) {
    Item sequence = c.getItem(0);
    int64_t position = getPosition(c, 2, std::ssize(sequence.getList()) + 1);
    sequence.list->insert(sequence.list->begin() + position, c[1]);
    return sequence;
  });
  rules.add("SequenceErase", "", [](const Call &c) {
    Item sequence = c.getItem(0);
    int64_t position = getPosition(c, 1, std::ssize(sequence.getList()));
    sequence.list->erase(sequence.list->begin() + position);
    return sequence;
  });
  rules.add("SequenceMap", "body", convertSequenceMap);
  rules.add("SplitToSequence", "axis keepdims", convertSplitToSequence);
  rules.add("ConcatFromSequence", "axis new_axis", [](const Call &c) {
    return (c.getFlag("new_axis") ? stack : concat)(c.getItem(0).getList(),
                                                    c.getInteger("axis"));
  });
  rules.add("Optional", "type", [](const Call &c) { return c.getItem(0); });
  rules.add("OptionalGetElement", "", [](const Call &c) {
    return c.getItem(0).list ? c.getItem(0) : c[0];
  });
  rules.add("OptionalHasElement", "", [](const Call &c) {
    Item item = c.getItem(0);
    return c.importer.number(item.list || item.tensor, ElementType::I1);
  });
}

void onnx::addFlow(Rules &rules) {
  rules.add("If", "else_branch then_branch", convertIf);
  rules.add("Loop", "body", convertLoop);
  rules.add("Scan",
            "body num_scan_inputs scan_input_axes scan_input_directions "
            "scan_output_axes scan_output_directions",
            convertScan);
  addSequences(rules);
}
