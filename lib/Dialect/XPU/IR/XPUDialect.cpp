//===- XPUDialect.cpp - The xpu dialect -----------------------------------===//

#include "scull/Dialect/XPU/IR/XPU.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/DialectImplementation.h"
#include "scull/Support/Size.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

#include "scull/Dialect/XPU/IR/XPUDialect.cpp.inc"
#include "scull/Dialect/XPU/IR/XPUEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "scull/Dialect/XPU/IR/XPUAttrs.cpp.inc"

void XPUDialect::initialize() {
  addAttributes<SpaceAttr>();
  addOperations<
#define GET_OP_LIST
#include "scull/Dialect/XPU/IR/XPUOps.cpp.inc"
      >();
}

std::optional<Space> xpu::getSpace(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  auto space = dyn_cast_if_present<SpaceAttr>(memref ? memref.getMemorySpace()
                                                     : nullptr);
  return space ? std::optional(space.getValue()) : std::nullopt;
}

MemRefType xpu::getFlatType(int64_t size, Type element, Space space) {
  return MemRefType::get(size, element, AffineMap(),
                         SpaceAttr::get(element.getContext(), space));
}

bool xpu::isFlat(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return memref && memref.getRank() == 1 && memref.getLayout().isIdentity();
}

bool xpu::holdsVectors(MemRefType array) {
  Type element = array.getElementType();
  return (element.isF32() || element.isInteger(32)) && array.hasStaticShape() &&
         array.getNumElements() % kLanes == 0;
}

int64_t xpu::getDeviceBytes(Type element) {
  return element.isIndex() ? sizeof(int32_t) : getElementBytes(element);
}

bool xpu::isOnDevice(Operation *op) {
  return op->getParentOfType<KernelOp>() || op->getParentOfType<GridOp>();
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

static ParseResult parseKernelBody(OpAsmParser &parser, Region &region) {
  SmallVector<OpAsmParser::Argument> arguments;
  if (parser.parseArgumentList(arguments, OpAsmParser::Delimiter::Paren,
                               /*allowType=*/true) ||
      parser.parseRegion(region, arguments))
    return failure();
  if (region.empty())
    region.emplaceBlock();
  return success();
}

static void printKernelBody(OpAsmPrinter &printer, Operation *,
                            Region &region) {
  printer << '(';
  llvm::interleaveComma(region.getArguments(), printer, [&](auto argument) {
    printer.printRegionArgument(argument);
  });
  printer << ") ";
  printer.printRegion(region, /*printEntryBlockArgs=*/false);
}

static LogicalResult verifyClusters(Operation *op, Value clusters) {
  std::optional<int64_t> count = getConstantIntValue(clusters);
  if (!count || (*count >= 1 && *count <= kMaxClusters))
    return success();
  return op->emitOpError("needs 1 to ")
         << kMaxClusters << " clusters, but has " << *count;
}

LogicalResult GridOp::verify() { return verifyClusters(*this, getClusters()); }

LogicalResult LaunchOp::verify() {
  return verifyClusters(*this, getClusters());
}

LogicalResult KernelOp::verify() {
  for (auto [index, type] : llvm::enumerate(getBody()->getArgumentTypes()))
    if (!type.isIntOrIndex() &&
        !(isFlat(type) && getSpace(type) == Space::Global))
      return emitOpError("argument ")
             << index << " must be an integer or a dense 1-D memref in global "
             << "memory, but is " << type;
  WalkResult result = walk([](Operation *op) -> WalkResult {
    if (isa<memref::LoadOp, memref::StoreOp>(op) &&
        llvm::any_of(op->getOperandTypes(),
                     [](Type type) { return getSpace(type) == Space::Global; }))
      return op->emitOpError("touches global memory, which only DMA reaches");
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel =
      symbols.lookupNearestSymbolFrom<KernelOp>(*this, getKernelAttr());
  if (!kernel)
    return emitOpError() << getKernelAttr() << " is not an xpu.kernel";
  if (kernel.getBody()->getArgumentTypes() != getArguments().getTypes())
    return emitOpError("must pass the kernel's arguments, which are (")
           << kernel.getBody()->getArgumentTypes() << ")";
  return success();
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

LogicalResult ArrayOp::verify() {
  if (getType().hasStaticShape() && getType().getNumElements() > 0 &&
      getType().getElementType().isIntOrIndexOrFloat())
    return success();
  return emitOpError("must hold a fixed, positive count of numbers");
}

LogicalResult DMAOp::verify() {
  if ((getSpace(getFrom().getType()) == Space::Global) ==
      (getSpace(getTo().getType()) == Space::Global))
    return emitOpError("must have global memory at exactly one end");
  std::optional<int64_t> count = getConstantIntValue(getCount());
  if (count && *count <= 0)
    return emitOpError("must copy at least one element, or the device faults");
  for (MemRefType type : {getFrom().getType(), getTo().getType()})
    if (count && getSpace(type) != Space::Global && type.hasStaticShape() &&
        *count > type.getNumElements())
      return emitOpError("copies ")
             << *count << " elements, but an end has " << type.getNumElements();
  return success();
}

LogicalResult ReadOp::verify() {
  if (getLine().getType().hasStaticShape() &&
      getTag().getType().getElementType().isIndex())
    return success();
  return emitOpError(
      "needs a line of a fixed size, and a tag that is an index");
}

//===----------------------------------------------------------------------===//
// Exchanges
//===----------------------------------------------------------------------===//

template <typename Op>
static LogicalResult verifyExchange(Op op) {
  int64_t peers = getConstantIntValue(op.getPeers()).value_or(1);
  int64_t teams = getConstantIntValue(op.getTeams()).value_or(1);
  if (peers < 1 || teams < 1 || peers > kCoresInCluster / teams)
    return op.emitOpError("needs 1 to ")
           << kCoresInCluster << " peers in all its teams";
  if constexpr (requires { op.getCombiner(); }) {
    StringRef name = arith::stringifyAtomicRMWKind(op.getCombiner());
    Type element = op.getPart().getType().getElementType();
    if (op.getCombiner() == arith::AtomicRMWKind::assign ||
        name.ends_with("f") != isa<FloatType>(element))
      return op.emitOpError("cannot combine ") << element << " with " << name;
  }
  return success();
}

LogicalResult AllReduceOp::verify() { return verifyExchange(*this); }
LogicalResult BroadcastOp::verify() { return verifyExchange(*this); }
LogicalResult ReduceOp::verify() { return verifyExchange(*this); }

//===----------------------------------------------------------------------===//
// Vectors
//===----------------------------------------------------------------------===//

static LogicalResult verifyAccess(Operation *op, MemRefType array, Value index,
                                  Value mask) {
  if (mask && getSpace(array) != Space::Local)
    return op->emitOpError("has a mask only in local memory");
  if (holdsVectors(array) &&
      getConstantIntValue(index).value_or(0) % kLanes == 0)
    return success();
  return op->emitOpError("must be aligned: the array's size and the index must "
                         "be multiples of ")
         << kLanes;
}

LogicalResult VLoadOp::verify() {
  return verifyAccess(*this, getArray().getType(), getIndex(), getMask());
}

LogicalResult VStoreOp::verify() {
  return verifyAccess(*this, getArray().getType(), getIndex(), getMask());
}

LogicalResult VBinaryOp::verify() {
  Type element = getElementTypeOrSelf(getRhs());
  if (getElementTypeOrSelf(getLhs()) != element)
    return emitOpError("needs operands of one element type");
  if (element.isF32() ? getKind() > Operator::Mul : getKind() == Operator::Mul)
    return emitOpError("has no ")
           << stringifyOperator(getKind()) << " for " << element;
  if (getKind() >= Operator::Sll && isa<VectorType>(getLhs().getType()))
    return emitOpError("shifts by a scalar");
  if (getKind() == Operator::Sub && element.isInteger() &&
      isa<VectorType>(getLhs().getType()))
    return emitOpError("subtracts integers only from a scalar");
  return success();
}

#define GET_OP_CLASSES
#include "scull/Dialect/XPU/IR/XPUOps.cpp.inc"
