//===- Bounds.cpp - Check each access -------------------------------------===//
//
// Every element that is touched must lie in the allocation, or the view of one,
// that its buffer comes from. A scalar's indices must also lie in the buffer's
// own shape. A vector may run on into the next row.
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scull/Support/Limits.h"
#include "scull/Support/Location.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plain;

namespace {
class BoundsChecker {
public:
  BoundsChecker(MLIRContext *context, Host &host)
      : b(UnknownLoc::get(context), context), host(host) {}

  void declare(Operation *op);
  void check(Operation *op);

private:
  void requireBelow(Size index, Size limit, const Twine &message);
  void checkScalar(Value buffer, ValueRange indices);
  /// Gives a function that checks the element so far after that at `indices`.
  std::function<void(Size)> locate(Value buffer, ValueRange indices);
  void checkLanes(Value buffer, ValueRange indices, Value mask,
                  Value offsets = {});
  /// How many elements there are from the base of `buffer` on.
  Size getExtent(Value buffer);

  ImplicitLocOpBuilder b;
  Host &host;
  StringRef access;
  DenseMap<Value, Value> extents;
};
} // namespace

void BoundsChecker::requireBelow(Size index, Size limit, const Twine &message) {
  std::array values = {index.toValue(b), limit.toValue(b)};
  Value holds = b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult,
                                              values[0], values[1]);
  if (!matchPattern(holds, m_One()))
    host.buildRequirement(b, holds,
                          describePlace(b.getLoc()) + "'" + access +
                              "' is out of bounds: " + message,
                          values);
}

Size BoundsChecker::getExtent(Value buffer) {
  Value &extent = extents[buffer];
  if (!extent) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointAfterValue(buffer);
    Value base = Host::getBase(b, buffer);
    Size bytes(b, Host::call(b, "extent", base, b.getIndexType()));
    extent = (bytes / getElementBytes(buffer.getType())).toValue(b);
  }
  return {b, extent};
}

std::function<void(Size)> BoundsChecker::locate(Value buffer,
                                                ValueRange indices) {
  auto layout = memref::ExtractStridedMetadataOp::create(b, buffer);
  Size first(b, layout.getConstifiedMixedOffset());
  for (auto [index, stride] :
       llvm::zip_equal(indices, layout.getConstifiedMixedStrides()))
    first = first + Size(b, index) * Size(b, stride);
  return [this, first, extent = getExtent(buffer)](Size distance) {
    requireBelow(first + distance, extent,
                 "it touches element {} of a buffer that has {}");
  };
}

void BoundsChecker::checkScalar(Value buffer, ValueRange indices) {
  // A bare address is written as a buffer of no size, or of an impossible one.
  if (ArrayRef<int64_t> shape = cast<MemRefType>(buffer.getType()).getShape();
      shape.size() == 1 && (shape[0] == 0 || shape[0] > kMaxTensorBytes))
    return locate(buffer, indices)(0);
  for (auto [dim, index, size] :
       llvm::enumerate(indices, memref::getMixedSizes(b, b.getLoc(), buffer)))
    requireBelow(Size(b, index), Size(b, size),
                 "index {} of dimension " + Twine(dim) + ", whose size is {}");
  if (!buffer.getDefiningOp<memref::AllocOp>())
    locate(buffer, indices)(0);
}

void BoundsChecker::checkLanes(Value buffer, ValueRange indices, Value mask,
                               Value offsets) {
  auto checkAt = locate(buffer, indices);
  auto type = cast<VectorType>(mask.getType());
  auto extract = [&](Value lanes, Size lane) -> Value {
    auto flat =
        VectorType::get(type.getNumElements(), getElementTypeOrSelf(lanes));
    return vector::ExtractOp::create(
        b, b.createOrFold<vector::ShapeCastOp>(flat, lanes),
        lane.toFoldResult(b));
  };
  buildLoop(b, type.getNumElements(), [&](Size lane) {
    b.setInsertionPointToStart(
        scf::IfOp::create(b, extract(mask, lane)).thenBlock());
    checkAt(offsets ? Size(b, convertScalarToDtype(b, b.getLoc(),
                                                   extract(offsets, lane),
                                                   b.getIndexType(), false))
                    : lane);
  });
}

void BoundsChecker::check(Operation *op) {
  b.setInsertionPoint(op);
  b.setLoc(op->getLoc());
  access = op->getName().getStringRef();
  TypeSwitch<Operation *>(op)
      .Case<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp>(
          [&](auto op) { checkScalar(op.getMemref(), op.getIndices()); })
      .Case<vector::LoadOp, vector::StoreOp>([&](auto op) {
        SmallVector<Value> last(op.getIndices());
        for (auto [index, size] :
             llvm::zip(llvm::reverse(last),
                       llvm::reverse(op.getVectorType().getShape())))
          index = (Size(b, index) + (size - 1)).toValue(b);
        locate(op.getBase(), op.getIndices())(0);
        locate(op.getBase(), last)(0);
      })
      .Case<vector::MaskedLoadOp, vector::MaskedStoreOp>([&](auto op) {
        checkLanes(op.getBase(), op.getIndices(), op.getMask());
      })
      .Case<vector::GatherOp, vector::ScatterOp>([&](auto op) {
        checkLanes(op.getBase(), op.getOffsets(), op.getMask(),
                   op.getIndices());
      });
}

/// Tells the host of a buffer that it has not allocated. Gives that a new name,
/// so that its extent is asked for afterwards.
void BoundsChecker::declare(Operation *op) {
  Value buffer = op->getResult(0);
  auto uses = llvm::to_vector(llvm::make_pointer_range(buffer.getUses()));
  b.setInsertionPointAfter(op);
  Size bytes = product(getSizes(b, buffer)) * getElementBytes(buffer.getType());
  Value parent = isa<memref::ViewOp>(op) ? Host::getBase(b, op->getOperand(0))
                                         : Size(0).toValue(b);
  Value base = Host::getBase(b, buffer);
  Host::call(b, "declare", {base, bytes.toValue(b), parent});
  Value declared = memref::CastOp::create(b, buffer.getType(), buffer);
  for (OpOperand *use : uses)
    use->set(declared);
}

void plain::checkBounds(ModuleOp module, Host &host) {
  SmallVector<Operation *> ops;
  module.walk([&](Operation *op) { ops.push_back(op); });
  BoundsChecker checker(module.getContext(), host);
  for (Operation *op : ops) {
    // The host's memory is aligned, and it knows a buffer by where that starts.
    if (auto alloc = dyn_cast<memref::AllocOp>(op))
      alloc.removeAlignmentAttr();
    if (isa<memref::ViewOp, memref::GetGlobalOp, memref::AllocaOp>(op))
      checker.declare(op);
  }
  for (Operation *op : ops)
    checker.check(op);
}
