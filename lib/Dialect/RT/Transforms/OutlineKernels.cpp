//===- OutlineKernels.cpp - Turn tasks into kernel launches ---------------===//

#include "scull/Dialect/RT/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/Size.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLOUTLINEKERNELSPASS
#include "scull/Dialect/RT/Transforms/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;

static bool isOutside(rt::TasksOp loop, Value value) {
  return !loop.getRegion().isAncestor(value.getParentRegion());
}

/// A bound on `size` that is known before `loop` starts.
static std::optional<Size>
getBoundOutside(ImplicitLocOpBuilder &b, OpFoldResult size, rt::TasksOp loop) {
  auto value = dyn_cast<Value>(size);
  if (!value || getConstantIntValue(size) || isOutside(loop, value))
    return Size(b, size);
  auto minimum = value.getDefiningOp<arith::MinSIOp>();
  if (!minimum)
    return std::nullopt;
  std::optional<Size> first = getBoundOutside(b, minimum.getLhs(), loop);
  std::optional<Size> second = getBoundOutside(b, minimum.getRhs(), loop);
  return first && second ? min(*first, *second) : first ? first : second;
}

/// Places the buffers of a task in `scratch`. Returns how many bytes it needs.
static FailureOr<Size> placeInScratch(ImplicitLocOpBuilder &b, rt::TasksOp loop,
                                      Value scratch) {
  Size end = 0;
  WalkResult walk = loop.walk([&](memref::AllocOp alloc) -> WalkResult {
    Size bytes = getElementBytes(alloc.getType());
    for (OpFoldResult size : alloc.getMixedSizes()) {
      std::optional<Size> bound = getBoundOutside(b, size, loop);
      if (!bound)
        return alloc.emitOpError("has a size with no bound outside its task");
      bytes = bytes * *bound;
    }
    OpBuilder inside(alloc);
    alloc.replaceAllUsesWith(Value(
        memref::ViewOp::create(inside, alloc.getLoc(), alloc.getType(), scratch,
                               end.toValue(b), alloc.getDynamicSizes())));
    alloc.erase();
    // The extra line keeps equal buffers from competing for the same cache
    // sets.
    end = end + roundUp(bytes, rt::kAlignment) + rt::kAlignment;
    return WalkResult::advance();
  });
  if (walk.wasInterrupted())
    return failure();
  return end;
}

namespace {
class Outliner {
public:
  explicit Outliner(ModuleOp module) : symbols(module) {}
  LogicalResult outline(rt::TasksOp loop);

private:
  /// Adds `kernel` to the module, or gives an equal one that is there.
  func::FuncOp intern(OwningOpRef<func::FuncOp> kernel);

  SymbolTable symbols;
  DenseMap<llvm::hash_code, SmallVector<func::FuncOp, 1>> kernels;
  unsigned count = 0;
};
} // namespace

func::FuncOp Outliner::intern(OwningOpRef<func::FuncOp> kernel) {
  llvm::hash_code hash = hash_value(kernel->getFunctionType());
  kernel->getBody().walk([&](Operation *op) {
    hash = llvm::hash_combine(hash, op->getName(), op->hashProperties());
  });
  for (func::FuncOp known : kernels[hash])
    if (OperationEquivalence::isRegionEquivalentTo(
            &known.getBody(), &kernel->getBody(),
            OperationEquivalence::IgnoreLocations))
      return known;
  kernel->setName("kernel_" + std::to_string(count++));
  symbols.insert(*kernel);
  return kernels[hash].emplace_back(kernel.release());
}

LogicalResult Outliner::outline(rt::TasksOp loop) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  OwningOpRef<func::FuncOp> kernel =
      func::FuncOp::create(b.getLoc(), "kernel", b.getFunctionType({}, {}));
  kernel->setPrivate();
  kernel.get()->setAttr(rt::kKernelAttr, b.getUnitAttr());
  Block *body = kernel->addEntryBlock();
  IRMapping values;
  values.map(loop.getBody()->getArgument(0),
             body->addArgument(b.getIndexType(), b.getLoc()));
  Value scratch = body->addArgument(
      MemRefType::get({ShapedType::kDynamic}, b.getI8Type()), b.getLoc());
  FailureOr<Size> scratchBytes = placeInScratch(b, loop, scratch);
  if (failed(scratchBytes)) {
    loop.erase();
    return failure();
  }

  auto inside = ImplicitLocOpBuilder::atBlockEnd(b.getLoc(), body);
  SetVector<Value> captured;
  loop.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (operand != scratch && isOutside(loop, operand))
        captured.insert(operand);
  });
  SmallVector<Value> arguments;
  for (Value value : captured) {
    if (matchPattern(value, m_Constant())) {
      inside.clone(*value.getDefiningOp(), values);
      continue;
    }
    arguments.push_back(value);
    values.map(value, body->addArgument(value.getType(), b.getLoc()));
  }
  for (Operation &op : *loop.getBody())
    inside.clone(op, values);
  func::ReturnOp::create(inside);
  kernel->setType(b.getFunctionType(body->getArgumentTypes(), {}));

  Value tasks = loop.getCount(), cycles = loop.getCycles();
  Value bytes = scratchBytes->toValue(b);
  Operation *next = loop->getNextNode();
  loop.erase();
  b.setInsertionPoint(next);
  rt::LaunchOp::create(b, intern(std::move(kernel)).getName(), tasks, cycles,
                       bytes, arguments);
  return success();
}

namespace {
struct OutlinePass : scull::impl::ScullOutlineKernelsPassBase<OutlinePass> {
  void runOnOperation() override {
    Outliner outliner(getOperation());
    for (auto function : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      for (auto loop :
           llvm::make_early_inc_range(function.getOps<rt::TasksOp>()))
        if (failed(outliner.outline(loop)))
          return signalPassFailure();
  }
};
} // namespace
