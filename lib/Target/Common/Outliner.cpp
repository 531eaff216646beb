//===- Outliner.cpp - Separate kernels from their launches ----------------===//

#include "scull/Target/Common/Outliner.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/RegionUtils.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/HostOps.h"

using namespace mlir;
using namespace mlir::scull;

static DictionaryAttr getAttributesButName(Operation *symbol) {
  NamedAttrList attributes(symbol->getAttrDictionary());
  attributes.erase(SymbolTable::getSymbolAttrName());
  return attributes.getDictionary(symbol->getContext());
}

Operation *SymbolPool::intern(Operation *symbol) {
  DictionaryAttr attributes = getAttributesButName(symbol);
  llvm::hash_code hash = hash_value(attributes);
  symbol->getRegion(0).walk([&](Operation *op) {
    hash = llvm::hash_combine(hash, op->getName(), op->hashProperties());
  });
  for (Operation *known : symbols[hash])
    if (getAttributesButName(known) == attributes &&
        OperationEquivalence::isRegionEquivalentTo(
            &known->getRegion(0), &symbol->getRegion(0),
            OperationEquivalence::IgnoreLocations))
      return known;
  ++count;
  return symbols[hash].emplace_back(symbol);
}

void Outliner::moveBody(Operation *op, Region &body,
                        ArrayRef<Value> arguments) {
  body.takeBody(op->getRegion(0));
  IRMapping inside;
  for (Value value : arguments)
    inside.map(value, body.addArgument(value.getType(), value.getLoc()));
  body.walk([&](Operation *user) {
    for (OpOperand &operand : user->getOpOperands())
      if (Value argument = inside.lookupOrNull(operand.get()))
        operand.set(argument);
  });
}

/// Copies into `region` the constants that it uses, and the arithmetic behind
/// scalars that a launch cannot pass. Gives the other values.
static SmallVector<Value> capture(Region &region) {
  SmallVector<OpOperand *> uses;
  visitUsedValuesDefinedAbove(region,
                              [&](OpOperand *use) { uses.push_back(use); });
  auto b = OpBuilder::atBlockBegin(&region.front());
  IRMapping copies;
  SetVector<Value> arguments;
  std::function<void(Value)> import = [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (!matchPattern(value, m_Constant()) &&
        !(op && value.getType().isIntOrFloat() && isPure(op))) {
      arguments.insert(value);
    } else if (!copies.contains(value)) {
      llvm::for_each(op->getOperands(), import);
      b.clone(*op, copies);
    }
  };
  for (OpOperand *use : uses) {
    import(use->get());
    use->set(copies.lookupOrDefault(use->get()));
  }
  return llvm::to_vector(arguments);
}

LogicalResult Outliner::outline(Operation *op) {
  if (failed(prepare(op)))
    return failure();
  SmallVector<Value> arguments = capture(op->getRegion(0));
  OwningOpRef<Operation *> built = buildKernel(op, arguments, kernels.size());
  if (!built)
    return failure();
  Operation *kernel = kernels.intern(*built);
  if (kernel == *built)
    symbols.insert(built.release());
  ImplicitLocOpBuilder b(op->getLoc(), op);
  buildLaunch(b, op, kernel, arguments);
  op->erase();
  return success();
}

static void inlineLaunches(func::CallOp call, func::FuncOp callee) {
  OpBuilder b(call);
  IRMapping values;
  values.map(callee.getArguments(), call.getOperands());
  for (Operation &op : callee.front().without_terminator()) {
    // Such a view only tells the callee its argument's sizes.
    if (auto view = dyn_cast<memref::SubViewOp>(op);
        view && view.getType() == view.getSourceType() &&
        isa<BlockArgument>(view.getSource()) && view.hasZeroOffset() &&
        view.hasUnitStride())
      values.map(view.getResult(), values.lookup(view.getSource()));
    else
      b.clone(op, values)->setLoc(call.getLoc());
  }
  call.erase();
}

LogicalResult Outliner::outlineIn(func::FuncOp function) {
  bool hasCalls = false;
  SmallVector<Operation *> ops = getHostOps(function);
  for (Operation &op : llvm::make_pointee_range(ops)) {
    auto call = dyn_cast<func::CallOp>(op);
    if (func::FuncOp callee = call ? sweeps.lookup(call.getCallee()) : nullptr;
        callee && !function->hasAttr(rt::kSweepAttr)) {
      if (failed(outlineIn(callee)))
        return failure();
      inlineLaunches(call, callee);
      hasCalls = true;
    } else if (isParallel(&op) && failed(outline(&op))) {
      return failure();
    }
  }
  // Each copy has brought its own arithmetic on sizes, which every call runs.
  if (hasCalls) {
    IRRewriter rewriter(function.getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, function);
  }
  return success();
}

LogicalResult Outliner::run(ModuleOp module) {
  SmallVector<func::FuncOp> callers;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function->hasAttr(rt::kSweepAttr) && function.getBody().hasOneBlock())
      sweeps[function.getName()] = function;
    else
      callers.push_back(function);
  }
  for (func::FuncOp function : callers)
    if (failed(outlineIn(function)))
      return failure();
  for (func::FuncOp function : llvm::make_second_range(sweeps))
    function.erase();
  sweeps.clear();
  return success();
}
