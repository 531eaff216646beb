//===- FlowRules.cpp - Branches, loops and arrays of tensors --------------===//
//
// An array is an item whose list has its entries. After a loop it also has a
// tensor, whose rows are the entries before those.
//
//===----------------------------------------------------------------------===//

#include "Rules.h"

#include "scull/Import/Common/Flow.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;

/// For a loop whose conditions are all known.
static Items unroll(const Call &call, ArrayRef<Item> carried) {
  Items state(call.getItem(0));
  llvm::append_range(state, carried);
  for (int64_t step = 0;; ++step) {
    std::optional<double> goesOn = state.front().getTensor().findNumber();
    if (!goesOn)
      lack("its number of steps is open, or depends on the data");
    if (*goesOn == 0)
      return Items(state.begin() + 1, state.end());
    if (step == kMaxUnrolledSteps)
      lack("its body would be copied more than {0} times", kMaxUnrolledSteps);
    state = call.importer.convert(call.getGraph("body"),
                                  ArrayRef<Item>(state).drop_front());
  }
}

static Items repeat(const Call &call, ArrayRef<Item> carried) {
  Terms state = {call[0]};
  llvm::append_range(state, getTensors(carried));
  state = buildWhile(state, [&](ArrayRef<Term> current) {
    Terms next = getTensors(call.importer.convert(
        call.getGraph("body"), Items(current.begin() + 1, current.end())));
    next.front() = reshape(next.front(), current.front().getSizes());
    return next;
  });
  return Items(state.begin() + 1, state.end());
}

/// The tensors of `items`, end to end.
static Terms flatten(ArrayRef<Item> items) {
  Terms flat;
  for (const Item &item : items) {
    if (item.list && item.tensor)
      lack("two loops add to one array");
    if (item.list)
      llvm::append_range(flat, *item.list);
    else
      flat.push_back(item.getTensor());
  }
  return flat;
}

/// Items like `like`, which take their tensors from the front of `flat`.
static Items unflatten(ArrayRef<Item> like, ArrayRef<Term> &flat) {
  Items items;
  for (const Item &item : like) {
    size_t count = item.list ? item.list->size() : 1;
    items.push_back(item.list ? Item::listOf(flat.take_front(count))
                              : Item(flat.front()));
    flat = flat.drop_front(count);
  }
  return items;
}

/// Each step adds an entry to each array. The oldest then becomes a row of a
/// stacked result, and the loop carries the others.
static Items scan(const Call &call, ArrayRef<Item> carried) {
  Importer &importer = call.importer;
  Size first = carried[call.getInteger("counter")].getTensor().toSize(),
       limit = call[call.inputs.size() - 1].toSize();
  Size steps = atLeastZero(importer, limit - first);
  Terms results = buildLoop(
      importer, steps, flatten(carried), {}, [&](ArrayRef<Term> flat) {
        Items next =
            importer.convert(call.getGraph("step"), unflatten(carried, flat));
        next.erase(next.begin());
        Terms rows;
        for (auto [item, old] : llvm::zip_equal(next, carried)) {
          if (!item.list && !old.list)
            continue;
          if (item.getList().size() != old.getList().size() + 1)
            lack("each step must add one entry to an array");
          rows.push_back(item.list->front());
          item.list->erase(item.list->begin());
        }
        Terms given = flatten(next);
        llvm::append_range(given, rows);
        return given;
      });
  ArrayRef<Term> rest = results;
  Items items = unflatten(carried, rest);
  for (Item &item : items)
    if (item.list)
      item.tensor = rest.consume_front();
  return items;
}

static Items convertWhile(const Call &call) {
  bool isCounted = call.has("counter");
  ArrayRef<Item> carried =
      ArrayRef<Item>(call.inputs).drop_front().drop_back(isCounted);
  auto scanning = [&] { return scan(call, carried); };
  auto unrolling = [&] { return unroll(call, carried); };
  auto repeating = [&] { return repeat(call, carried); };
  if (isCounted)
    return tryInTurn({scanning, unrolling, repeating});
  return call[0].findNumber() ? tryInTurn({unrolling, repeating}) : repeating();
}

/// The position in the list of `array` that `call` names, which is at most
/// `limit`.
static size_t getPosition(const Call &call, size_t input, const Item &array,
                          int64_t limit) {
  if (array.tensor)
    lack("it changes an array that a loop has filled");
  int64_t position = call.has("position") ? call.getInteger("position")
                                          : call[input].toInteger();
  if (position < 0 || position > limit)
    refuse("an array of {0} has no entry {1}", array.getList().size(),
           position);
  return position;
}

static Term joinRows(const Item &array) {
  Terms parts;
  if (array.tensor)
    parts.push_back(array.tensor);
  for (Term entry : array.getList())
    parts.push_back(unsqueeze(entry, 0));
  return concat(parts, 0);
}

static Term convertRead(const Call &call) {
  Item array = call.getItem(0);
  ArrayRef<Term> entries = array.getList();
  bool wantsLast = call.getInteger("position", 0) == -1;
  if (wantsLast && !entries.empty())
    return entries.back();
  if (wantsLast || array.tensor)
    return take(joinRows(array),
                wantsLast ? call.importer.fromSize(-1) : reshape(call[1], {}),
                0, "array_read");
  return entries[getPosition(call, 1, array, std::ssize(entries) - 1)];
}

static Item convertWrite(const Call &call) {
  Item array = call.getItem(0);
  size_t position = getPosition(call, 2, array, std::ssize(array.getList()));
  array.list->resize(std::max(array.list->size(), position + 1));
  (*array.list)[position] = call[1];
  return array;
}

static Term convertJoin(const Call &call) {
  Item array = call.getItem(0);
  int64_t axis = call.getInteger("axis");
  if (call.getFlag("use_stack"))
    return moveAxis(joinRows(array), 0, axis);
  if (!array.tensor)
    return concat(array.getList(), axis);
  Term rows = joinRows(array);
  axis = axis < 0 ? rows.getAxis(axis) - 1 : axis;
  return regroup(moveAxis(rows, 0, axis), axis, 2, Size(-1));
}

void pir::addFlowRules(Rules &rules) {
  rules.add("if", "then else", [](const Call &call) {
    return buildIf(
        call[0],
        [&] { return call.importer.convert(call.getGraph("then"), {}); },
        [&] { return call.importer.convert(call.getGraph("else"), {}); });
  });
  rules.add("while", "body counter step", convertWhile);
  rules.add("assert", "summarize", [](const Call &call) {
    Term failed = ~castTo(call[0], ElementType::I1);
    failed = reduce("reduce_sum", castTo(failed, ElementType::I64),
                    failed.getAxesFrom(0));
    std::optional<double> count = failed.findNumber();
    if (!count)
      lack("its condition depends on the data, or on a size that is open");
    if (*count != 0)
      refuse("its condition does not hold");
    return Items();
  });
  rules.add("create_array", "", [](const Call &) { return Item::listOf({}); });
  rules.add("array_length", "", [](const Call &call) {
    Item array = call.getItem(0);
    Size length = std::ssize(array.getList());
    return call.importer.fromSizes(
        array.tensor ? length + array.tensor.getSize(0) : length);
  });
  rules.add("array_read", "position", convertRead);
  rules.add("array_write", "position", convertWrite);
  rules.add("array_to_tensor", "axis use_stack", convertJoin);
}
