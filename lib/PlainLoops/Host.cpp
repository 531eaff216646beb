//===- Host.cpp - What plain loops ask of their process -------------------===//

#include "Host.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "scull/Support/ChildProcess.h"
#include "scull/Support/Size.h"

#include <deque>
#include <random>

#include <ucontext.h>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plain;

//===----------------------------------------------------------------------===//
// Building calls
//===----------------------------------------------------------------------===//

Value Host::call(ImplicitLocOpBuilder &b, StringRef name, ValueRange arguments,
                 Type result) {
  TypeRange results = result ? TypeRange(ArrayRef(result)) : TypeRange();
  auto op =
      func::CallOp::create(b, ("plain." + name).str(), results, arguments);
  return result ? op.getResult(0) : Value();
}

void Host::declareFunctions(ModuleOp module) {
  SymbolTable symbols(module);
  module.walk([&](func::CallOp call) {
    if (symbols.lookup(call.getCallee()))
      return;
    auto function = func::FuncOp::create(call.getLoc(), call.getCallee(),
                                         call.getCalleeType());
    function.setPrivate();
    symbols.insert(function, module.begin());
  });
}

Value Host::getBase(ImplicitLocOpBuilder &b, Value buffer) {
  return memref::ExtractAlignedPointerAsIndexOp::create(b, buffer);
}

Value Host::buildBuffer(ImplicitLocOpBuilder &b, MemRefType type,
                        StringRef bytes) {
  Value buffer = memref::AllocOp::create(b, type);
  Value number = Size(std::ssize(contents)).toValue(b);
  call(b, "fill", {number, getBase(b, buffer)});
  contents.push_back(bytes);
  return buffer;
}

void Host::buildResult(ImplicitLocOpBuilder &b, int64_t number, Value buffer) {
  for (Size size : getSizes(b, buffer))
    call(b, "push", size.toValue(b));
  Value place = Size(number).toValue(b);
  call(b, "deliver", {place, getBase(b, buffer)});
}

void Host::buildRequirement(ImplicitLocOpBuilder &b, Value holds,
                            const Twine &message, ValueRange values) {
  auto branch = scf::IfOp::create(b, holds, /*withElseRegion=*/true);
  auto otherwise =
      ImplicitLocOpBuilder::atBlockTerminator(b.getLoc(), branch.elseBlock());
  for (Value value : values)
    call(otherwise, "push", value);
  call(otherwise, "fail", Size(std::ssize(messages)).toValue(otherwise));
  messages.push_back(message.str());
}

//===----------------------------------------------------------------------===//
// Answering them
//===----------------------------------------------------------------------===//

namespace {
/// A thread of a GPU's block.
struct Fiber {
  static constexpr size_t kStackBytes = 256 << 10;
  std::unique_ptr<char[]> stack{new char[kStackBytes]};
  ucontext_t context = {};
  enum : uint8_t { Ready, AtShuffle, AtBarrier, Done } state = Ready;
  /// What it offers to this shuffle, and what it offered to the last.
  std::array<int64_t, 2> offers = {};
  size_t shuffles = 0;
};

// NOLINTNEXTLINE(bugprone-random-generator-seed): each trial seeds it.
struct Run {
  const Host *host = nullptr;
  /// How many bytes there are from each base on.
  DenseMap<char *, int64_t> extents;
  SmallVector<int64_t> pushed;
  std::vector<std::pair<char *, SmallVector<int64_t>>> results;
  std::minstd_rand random;
  double noiseScale = 0;

  std::deque<Fiber> fibers;
  ucontext_t scheduler = {};
  void (*kernel)() = nullptr;
  int64_t block = 0, thread = 0;
};
} // namespace

static Run &getRun() {
  static Run run;
  return run;
}

static char *allocate(int64_t bytes) {
  constexpr int64_t kAlignment = 64;
  auto *base = static_cast<char *>(
      bytes < 0 || scullCheckMemory(bytes) != SCULL_OK
          ? nullptr
          : std::aligned_alloc(kAlignment,
                               llvm::alignTo(bytes + 1, kAlignment)));
  if (!base)
    ChildProcess::giveUp("plain loops have no memory for " + Twine(bytes) +
                         " bytes more");
  std::memset(base, getRun().host->garbage, bytes);
  getRun().extents[base] = bytes;
  return base;
}

static int64_t getExtent(char *base) { return getRun().extents.lookup(base); }

/// Views may share a base, so each gets the longest of their extents.
static void declare(char *base, int64_t bytes, char *parent) {
  if (parent)
    bytes =
        base < parent ? 0 : std::min(bytes, parent + getExtent(parent) - base);
  int64_t &extent = getRun().extents[base];
  extent = std::max(extent, bytes);
}

static void fill(size_t number, char *base) {
  llvm::copy(getRun().host->contents[number], base);
}

static void push(int64_t value) { getRun().pushed.push_back(value); }

static void deliver(size_t number, char *base) {
  Run &run = getRun();
  run.results.resize(std::max(run.results.size(), number + 1));
  run.results[number] = {base, std::exchange(run.pushed, {})};
}

static void fail(size_t number) {
  std::string text;
  ArrayRef<int64_t> values = getRun().pushed;
  for (StringRef rest = getRun().host->messages[number]; !rest.empty();) {
    bool hasPlace = rest.contains("{}") && !values.empty();
    auto [part, later] =
        hasPlace ? rest.split("{}") : std::pair(rest, StringRef());
    text +=
        part.str() + (hasPlace ? std::to_string(values.consume_front()) : "");
    rest = later;
  }
  ChildProcess::giveUp(text);
}

/// From a half to 1, of either sign.
static double getNoise() {
  Run &run = getRun();
  double unit =
      static_cast<double>(run.random()) / std::minstd_rand::max() - 0.5;
  return run.noiseScale * (unit + std::copysign(0.5, unit));
}

static double roundInMode(double value, int64_t semantics, int64_t mode) {
  APFloat number(value);
  bool isInexact = false;
  number.convert(
      APFloat::EnumToSemantics(static_cast<APFloat::Semantics>(semantics)),
      static_cast<llvm::RoundingMode>(mode), &isInexact);
  return number.convertToDouble();
}

/// A bf16 is returned in the low bits of a float's register.
static float truncateToBF16(float value) {
  APFloat number(value);
  bool isInexact = false;
  number.convert(APFloat::BFloat(), APFloat::rmNearestTiesToEven, &isInexact);
  return llvm::bit_cast<float>(
      static_cast<uint32_t>(number.bitcastToAPInt().getZExtValue()));
}

/// Replaces `keys` by the indices that put them in order.
static void sortKeys(int64_t *keys, int64_t count) {
  auto order = llvm::to_vector(llvm::seq(count));
  llvm::stable_sort(order,
                    [&](int64_t x, int64_t y) { return keys[x] < keys[y]; });
  llvm::copy(order, keys);
}

static void waitAs(decltype(Fiber::state) state) {
  Run &run = getRun();
  Fiber &fiber = run.fibers[run.thread];
  fiber.state = state;
  swapcontext(&fiber.context, &run.scheduler);
}

static int64_t shuffle(int64_t offer, int64_t difference) {
  Run &run = getRun();
  Fiber &fiber = run.fibers[run.thread];
  size_t turn = fiber.shuffles++ % 2;
  fiber.offers[turn] = offer;
  waitAs(Fiber::AtShuffle);
  auto other = static_cast<size_t>(run.thread ^ difference);
  return other < run.fibers.size() ? run.fibers[other].offers[turn] : offer;
}

/// The blocks run in turn, and each thread until it has to wait for others.
static void launch(void (*kernel)(), int64_t blocks, int64_t threads) {
  Run &run = getRun();
  run.kernel = kernel;
  run.fibers.resize(threads);
  for (run.block = 0; run.block < blocks; ++run.block) {
    for (Fiber &fiber : run.fibers) {
      getcontext(&fiber.context);
      fiber.context.uc_stack = {fiber.stack.get(), 0, Fiber::kStackBytes};
      makecontext(
          &fiber.context,
          [] {
            getRun().kernel();
            waitAs(Fiber::Done);
          },
          0);
      fiber.state = Fiber::Ready;
      fiber.shuffles = 0;
    }
    auto getEarliest = [&] {
      return std::ranges::min_element(run.fibers, {}, &Fiber::state)->state;
    };
    for (auto due = Fiber::Ready; due != Fiber::Done; due = getEarliest())
      for (run.thread = 0; run.thread < threads; ++run.thread)
        if (Fiber &fiber = run.fibers[run.thread]; fiber.state == due)
          swapcontext(&run.scheduler, &fiber.context);
  }
}

ArrayRef<std::pair<StringRef, void *>> Host::getFunctions() {
  auto entry = [](StringRef name, auto *function) {
    return std::pair(name, reinterpret_cast<void *>(function));
  };
  static const std::array kFunctions = {
      entry("_mlir_memref_to_llvm_alloc", allocate),
      entry(
          "_mlir_memref_to_llvm_free", +[](void *base) { std::free(base); }),
      entry("__truncsfbf2", truncateToBF16),
      entry(
          "plain.barrier", +[] { waitAs(Fiber::AtBarrier); }),
      entry(
          "plain.block", +[] { return getRun().block; }),
      entry("plain.declare", declare),
      entry("plain.deliver", deliver),
      entry("plain.extent", getExtent),
      entry("plain.fail", fail),
      entry("plain.fill", fill),
      entry("plain.launch", launch),
      entry(
          "plain.move", +[](char *to, char *from,
                            size_t bytes) { std::memmove(to, from, bytes); }),
      entry("plain.noise", getNoise),
      entry("plain.push", push),
      entry("plain.round", roundInMode),
      entry("plain.shuffle", shuffle),
      entry("plain.sort", sortKeys),
      entry("plain.thread", +[] { return getRun().thread; })};
  return kFunctions;
}

std::vector<Tensor> Host::run(void (*entry)(), unsigned trial) const {
  Run &run = getRun();
  run.host = this;
  // Trials come in pairs that move in opposite ways, so that one of each pair
  // crosses any edge that is near.
  run.random.seed((trial + 1) / 2 * 7919 + 1);
  run.noiseScale = trial == 0 ? 0 : trial % 2 ? 1 : -1;
  entry();
  run.results.resize(resultTypes.size());
  std::vector<Tensor> tensors;
  for (auto [result, element] : llvm::zip_equal(run.results, resultTypes)) {
    if (!result.first)
      ChildProcess::giveUp("the program does not give all of its results");
    tensors.emplace_back(TensorSpec{element, result.second}, result.first,
                         nullptr);
  }
  return tensors;
}
