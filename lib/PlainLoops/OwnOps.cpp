//===- OwnOps.cpp - What Scull's lower dialects mean ----------------------===//

#include "Lowering.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Support/Location.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plain;
using Values = SmallVector<Value>;
using Test = arith::CmpIPredicate;

void plain::buildLoop(ImplicitLocOpBuilder &b, Size count,
                      function_ref<void(Size)> body) {
  Value zero = Size(0).toValue(b), one = Size(1).toValue(b);
  auto loop = scf::ForOp::create(b, zero, count.toValue(b), one);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  body(Size(b, loop.getInductionVar()));
}

static SmallVector<Size> getDims(ImplicitLocOpBuilder &b, Value shaped) {
  return toSizes(b, isa<TensorType>(shaped.getType())
                        ? tensor::getMixedSizes(b, b.getLoc(), shaped)
                        : memref::getMixedSizes(b, b.getLoc(), shaped));
}

/// The first index is not wrapped, so that an access past the end shows.
SmallVector<Value> plain::unflatten(ImplicitLocOpBuilder &b, Value shaped,
                                    Size flat) {
  SmallVector<Size> sizes = getDims(b, shaped);
  Values indices(sizes.size());
  for (size_t dim : llvm::reverse(llvm::seq(sizes.size()))) {
    Size size = max(sizes[dim], 1);
    indices[dim] = (dim == 0 ? flat : flat % size).toValue(b);
    flat = flat / size;
  }
  return indices;
}

static Value load(ImplicitLocOpBuilder &b, Value shaped, ValueRange indices) {
  if (isa<TensorType>(shaped.getType()))
    return tensor::ExtractOp::create(b, shaped, indices);
  return memref::LoadOp::create(b, shaped, indices);
}

Value plain::loadFlat(ImplicitLocOpBuilder &b, Value shaped, Size flat) {
  return load(b, shaped, unflatten(b, shaped, flat));
}

Value plain::copyToBuffer(ImplicitLocOpBuilder &b, Value tensor) {
  Value buffer =
      memref::AllocOp::create(b, tensor::getMixedSizes(b, b.getLoc(), tensor),
                              getElementTypeOrSelf(tensor));
  bufferization::MaterializeInDestinationOp::create(
      b, TypeRange(), tensor, buffer, /*restrict=*/true, /*writable=*/true);
  return buffer;
}

static Value castTo(ImplicitLocOpBuilder &b, Value shaped, Type type) {
  if (shaped.getType() == type)
    return shaped;
  if (isa<TensorType>(type))
    return tensor::CastOp::create(b, type, shaped);
  return memref::CastOp::create(b, type, shaped);
}

Value plain::toTensor(ImplicitLocOpBuilder &b, Value buffer, Type type) {
  Type own = memref::getTensorTypeFromMemRefType(buffer.getType());
  return castTo(
      b, bufferization::ToTensorOp::create(b, own, buffer, /*restrict=*/true),
      type);
}

namespace {
/// Each method builds what an op does, and gives its results.
class Expander {
public:
  Expander(Operation *op, Host &host) : b(op->getLoc(), op), host(host) {}

  Values expand(LoopOp op);
  Values expand(plan::SweepOp op);
  Values expand(plan::ReadOp op) {
    return {orZero(op.getMask(), op.getType(), [&] {
      return loadFlat(b, op.getSource(), Size(b, op.getIndex()));
    })};
  }
  Values expand(plan::ViewOp op);
  Values expand(plan::GatherOp op);
  Values expand(rt::ResultOp op) {
    Value buffer = memref::AllocOp::create(b, op.getType(), op.getSizes());
    Host::buildResult(b, static_cast<int64_t>(op.getIndex()), buffer);
    return {buffer};
  }
  Values expand(rt::ArenaOp op) {
    return {castTo(b, allocateBytes(op.getBytes()), op.getType())};
  }
  Values expand(rt::KeepOp op) {
    return {memref::AllocOp::create(b, op.getType())};
  }
  Values expand(rt::TasksOp op);
  Values expand(rt::LaunchOp op);
  Values expand(rt::RequireOp op) {
    host.buildRequirement(b, op.getCondition(), op.getMessage(),
                          op.getValues());
    return {};
  }
  Values expand(cf::AssertOp op) {
    host.buildRequirement(b, op.getArg(),
                          describePlace(op.getLoc()) + op.getMsg());
    return {};
  }
  Values expand(rt::CheckOp op);
  Values expand(rt::TestOp op) {
    return {compareWithZero(Test::ne, load(b, op.getMask(), {}))};
  }
  Values expand(rt::CopyOp op);
  Values expandTrue() { return {arith::ConstantIntOp::create(b, 1, 1)}; }

private:
  Value compareWithZero(Test test, Value integer) {
    return arith::CmpIOp::create(
        b, test, integer,
        arith::ConstantIntOp::create(b, integer.getType(), 0));
  }
  Value allocateBytes(Value count) {
    return memref::AllocOp::create(
        b, MemRefType::get(ShapedType::kDynamic, b.getI8Type()), count);
  }
  Value orZero(Value mask, Type type, function_ref<Value()> build);
  Value generate(Type type, ArrayRef<Size> sizes,
                 function_ref<Value(ValueRange)> element);
  /// Moves the ops of `body` here, and gives the operands of its terminator.
  Values splice(Block &body, ValueRange arguments);

  ImplicitLocOpBuilder b;
  Host &host;
};
} // namespace

Value Expander::orZero(Value mask, Type type, function_ref<Value()> build) {
  auto branch = scf::IfOp::create(b, type, mask, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(b, build());
  b.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(
      b, arith::ConstantOp::create(b, b.getZeroAttr(type)).getResult());
  return branch.getResult(0);
}

Value Expander::generate(Type type, ArrayRef<Size> sizes,
                         function_ref<Value(ValueRange)> element) {
  Values open;
  for (auto [size, stated] :
       llvm::zip_equal(sizes, cast<ShapedType>(type).getShape()))
    if (ShapedType::isDynamic(stated))
      open.push_back(size.toValue(b));
  return tensor::GenerateOp::create(
      b, type, open, [&](OpBuilder &body, Location, ValueRange indices) {
        OpBuilder::InsertionGuard guard(b);
        b.setInsertionPointToEnd(body.getBlock());
        tensor::YieldOp::create(b, element(indices));
      });
}

Values Expander::splice(Block &body, ValueRange arguments) {
  for (auto [argument, value] : llvm::zip_equal(body.getArguments(), arguments))
    argument.replaceAllUsesWith(castTo(b, value, argument.getType()));
  for (Operation &op : llvm::make_early_inc_range(body.without_terminator()))
    op.moveBefore(b.getBlock(), b.getInsertionPoint());
  return body.mightHaveTerminator()
             ? Values(body.getTerminator()->getOperands())
             : Values();
}

Values Expander::expand(LoopOp op) {
  Size steps(b, op.getSteps());
  size_t numCarried = op.getInits().size();
  Values inits;
  for (auto [init, result] : llvm::zip(op.getInits(), op.getResults()))
    inits.push_back(castTo(b, init, result.getType()));
  // A stack starts with rows of no elements, and takes the shape of each
  // step's.
  for (Value stack : op.getResults().drop_front(numCarried)) {
    SmallVector<Value> zeros(getTensorType(stack).getNumDynamicDims(),
                             Size(0).toValue(b));
    inits.push_back(tensor::EmptyOp::create(b, stack.getType(), zeros));
  }
  Value zero = Size(0).toValue(b), one = Size(1).toValue(b);
  auto loop = scf::ForOp::create(b, zero, op.getSteps(), one, inits);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  Size step(b, loop.getInductionVar());
  Value row = (op.getReverse() ? steps - 1 - step : step).toValue(b);
  Block &body = op.getRegion().front();
  Values arguments(loop.getRegionIterArgs().take_front(numCarried));
  for (Value input : op.getInputs()) {
    RankedTensorType type = getTensorType(input);
    arguments.push_back(generate(
        type.clone(type.getShape().drop_front()),
        ArrayRef(getDims(b, input)).drop_front(), [&](ValueRange indices) {
          return load(
              b, input,
              llvm::to_vector(llvm::concat<Value>(ValueRange(row), indices)));
        }));
  }
  Values next = splice(body, arguments);
  for (auto [place, value, old] :
       llvm::enumerate(next, loop.getRegionIterArgs())) {
    if (place >= numCarried) {
      SmallVector<Size> sizes = getDims(b, value);
      sizes.insert(sizes.begin(), steps);
      Value isFirst =
          arith::CmpIOp::create(b, Test::eq, loop.getInductionVar(), zero);
      value = generate(old.getType(), sizes, [&](ValueRange indices) {
        Value isNew = arith::OrIOp::create(
            b, isFirst, arith::CmpIOp::create(b, Test::eq, indices[0], row));
        Value earlier =
            orZero(compareWithZero(Test::eq, isNew), getElementTypeOrSelf(old),
                   [&] { return load(b, old, indices); });
        return arith::SelectOp::create(
            b, isNew, load(b, value, indices.drop_front()), earlier);
      });
    }
    value = castTo(b, value, old.getType());
  }
  scf::YieldOp::create(b, next);
  return loop.getResults();
}

/// The whole domain is one slice.
Values Expander::expand(plan::SweepOp op) {
  SmallVector<Size> domain = toSizes(b, op.getDomain());
  for (auto size : op.getOps<plan::SliceSizeOp>())
    size.replaceAllUsesWith(domain[size.getDim()].toValue(b));
  for (auto offset : op.getOps<plan::SliceOffsetOp>())
    offset.replaceAllUsesWith(Size(0).toValue(b));
  for (Operation &inner : llvm::make_early_inc_range(*op.getBody()))
    if (isa<plan::SliceSizeOp, plan::SliceOffsetOp>(inner))
      inner.erase();
  Value condition = op.getCondition() ? op.getCondition() : expandTrue()[0];
  auto branch = scf::IfOp::create(b, op.getResultTypes(), condition,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  b.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(b, op.getOutputs().take_front(op.getNumResults()));
  b.setInsertionPointToEnd(branch.thenBlock());
  Values arguments;
  for (const plan::SweepOperand &operand : op.getSweepOperands()) {
    Value &value = arguments.emplace_back(operand.value);
    if (!operand.isReduction())
      continue;
    Value identity = arith::getIdentityValue(
        operand.combiner, getElementTypeOrSelf(value), b, b.getLoc());
    if (auto fill = linalg::FillOp::create(b, identity, value);
        fill.getNumResults())
      value = fill.getResult(0);
  }
  Values results = splice(*op.getBody(), arguments);
  for (auto [result, type] : llvm::zip_equal(results, op.getResultTypes()))
    result = castTo(b, result, type);
  scf::YieldOp::create(b, results);
  return branch.getResults();
}

Values Expander::expand(plan::ViewOp op) {
  auto mix = [&](ArrayRef<int64_t> known, ValueRange unknown) {
    return toSizes(b, getMixedValues(known, unknown, b));
  };
  return {generate(op.getType(), mix(op.getStaticSizes(), op.getSizes()),
                   [&](ValueRange indices) {
                     Size flat = mix(op.getStaticOffset(), op.getOffset())[0];
                     for (auto [index, stride] :
                          llvm::zip_equal(indices, mix(op.getStaticStrides(),
                                                       op.getStrides())))
                       flat = flat + Size(b, index) * stride;
                     return loadFlat(b, op.getSource(), flat);
                   })};
}

Values Expander::expand(plan::GatherOp op) {
  size_t axis = op.getAxis(), inner = op.getX().getType().getRank() - axis - 1;
  return {
      generate(op.getType(), getDims(b, op.getOutput()), [&](ValueRange at) {
        Values where;
        for (auto [index, size] :
             llvm::zip_equal(at, op.getIndex().getType().getShape()))
          where.push_back(size == 1 ? Size(0).toValue(b) : index);
        Value chosen = arith::IndexCastOp::create(
            b, b.getIndexType(), load(b, op.getIndex(), where));
        where = at.take_front(axis);
        where.push_back(chosen);
        llvm::append_range(where, at.take_back(inner));
        Value inside = arith::CmpIOp::create(
            b, Test::ult, chosen, getDims(b, op.getX())[axis].toValue(b));
        return orZero(inside, op.getType().getElementType(),
                      [&] { return load(b, op.getX(), where); });
      })};
}

Values Expander::expand(rt::TasksOp op) {
  buildLoop(b, Size(b, op.getCount()),
            [&](Size task) { splice(*op.getBody(), task.toValue(b)); });
  return {};
}

Values Expander::expand(rt::LaunchOp op) {
  buildLoop(b, Size(b, op.getTasks()), [&](Size task) {
    Values arguments = {task.toValue(b), allocateBytes(op.getScratch())};
    llvm::append_range(arguments, op.getArguments());
    func::CallOp::create(b, op.getKernel(), TypeRange(), arguments);
    memref::DeallocOp::create(b, arguments[1]);
  });
  return {};
}

Values Expander::expand(rt::CheckOp op) {
  Values values = {arith::IndexCastOp::create(b, b.getIndexType(),
                                              load(b, op.getValue(), {}))};
  llvm::append_range(values, op.getSizes());
  host.buildRequirement(b,
                        compareWithZero(Test::eq, load(b, op.getCount(), {})),
                        op.getMessage(), values);
  return {};
}

Values Expander::expand(rt::CopyOp op) {
  Values arguments;
  for (Value buffer : {op.getTarget(), op.getSource()}) {
    Value base = Host::getBase(b, buffer);
    Size start =
        Size(b,
             memref::ExtractStridedMetadataOp::create(b, buffer).getOffset()) *
        getElementBytes(buffer.getType());
    Value end = (start + Size(b, op.getBytes())).toValue(b),
          extent = Host::call(b, "extent", base, b.getIndexType());
    host.buildRequirement(b, arith::CmpIOp::create(b, Test::ule, end, extent),
                          describePlace(b.getLoc()) +
                              "a copy runs to byte {} of a buffer that has {}",
                          {end, extent});
    arguments.push_back((Size(b, base) + start).toValue(b));
  }
  arguments.push_back(op.getBytes());
  Host::call(b, "move", arguments);
  return {};
}

void plain::expandOwnOps(ModuleOp module, Host &host) {
  SmallVector<Operation *> ops;
  module.walk([&](Operation *op) {
    if (!isa<plan::SliceSizeOp, plan::SliceOffsetOp, plan::YieldOp, NextOp>(op))
      ops.push_back(op);
  });
  for (Operation *op : ops) {
    if (isa<plan::ScanOp, plan::ScatterOp, plan::SortOp>(op)) {
      expandLineOp(op);
      continue;
    }
    auto results =
        TypeSwitch<Operation *, std::optional<Values>>(op)
            .Case<LoopOp, plan::SweepOp, plan::ReadOp, plan::ViewOp,
                  plan::GatherOp, rt::ResultOp, rt::ArenaOp, rt::KeepOp,
                  rt::TasksOp, rt::LaunchOp, rt::RequireOp, rt::CheckOp,
                  rt::TestOp, rt::CopyOp, cf::AssertOp>(
                [&](auto op) { return Expander(op, host).expand(op); })
            .Case<rt::FirstOp, rt::AliveOp>(
                [&](Operation *op) { return Expander(op, host).expandTrue(); })
            .Case<rt::UploadOp, rt::StreamedOp>(
                [](Operation *op) { return Values{op->getOperand(0)}; })
            .Case<rt::MarkOp, memref::PrefetchOp>(
                [](Operation *) { return Values(); })
            .Default(std::nullopt);
    if (results) {
      op->replaceAllUsesWith(*results);
      op->erase();
    }
  }
}
