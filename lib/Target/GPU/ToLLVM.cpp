//===- ToLLVM.cpp - Convert the kernels to the LLVM dialect ---------------===//

#include "scull/Target/GPU/Passes.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/GPUToLLVMSPV/GPUToLLVMSPVPass.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Transforms/DialectConversion.h"
#include "scull/Support/ToLLVM.h"
#include "scull/Target/GPU/Hardware.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLGPUTOLLVMPASS
#include "scull/Target/GPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::simt;

static WalkResult refuseLibraryCalls(Operation *op) {
  bool needsCall = isa<math::MathDialect>(op->getDialect())
                       ? !isa<math::AbsFOp, math::AbsIOp, math::CeilOp,
                              math::CopySignOp, math::FloorOp, math::FmaOp,
                              math::RsqrtOp, math::SqrtOp, math::TruncOp>(op)
                       : isa<arith::RemFOp>(op);
  if (!needsCall)
    return success();
  return emitError(op->getLoc(), "a GPU does not support '")
         << op->getName() << "'";
}

static WalkResult refuseShuffle(gpu::ShuffleOp op) {
  return emitError(op.getLoc(),
                   "the kernels are already lowered for an arch with warps");
}

/// For the functions of scull-share-math.
static void useDeviceConvention(Operation *op) {
  if (auto call = dyn_cast<LLVM::CallOp>(op))
    call.setCConv(LLVM::CConv::SPIR_FUNC);
  else if (auto function = dyn_cast<LLVM::LLVMFuncOp>(op);
           function && function.getLinkage() == LLVM::Linkage::Internal)
    function.setCConv(LLVM::CConv::SPIR_FUNC);
}

/// PoCL 7.1 takes a branch right after a barrier to be uniform, and sends all
/// work-items the way of the last one. A fence is something that stays between.
static void separateFromBranch(gpu::BarrierOp barrier) {
  OpBuilder b(barrier->getNextNode());
  LLVM::FenceOp::create(b, barrier.getLoc(), LLVM::AtomicOrdering::acquire,
                        "workgroup");
}

/// This comes first, or upstream's patterns for NVVM would call libdevice.
static LogicalResult convertArithmetic(gpu::GPUModuleOp module,
                                       const LLVMTypeConverter &converter,
                                       Api api) {
  RewritePatternSet patterns(module.getContext());
  LLVMConversionTarget target(*module.getContext());
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  populateSCFToControlFlowConversionPatterns(patterns);
  // LLVM would make these OpenCL's fmax and fmin, which drop a NaN.
  if (api == Api::OpenCL) {
    arith::populateArithExpandOpsPatterns(patterns);
    target.addIllegalOp<LLVM::MaximumOp, LLVM::MinimumOp>();
  }
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns);
  target.addLegalDialect<cf::ControlFlowDialect>();
  target.addIllegalDialect<arith::ArithDialect, math::MathDialect>();
  return applyPartialConversion(module, target, std::move(patterns));
}

static LogicalResult convertRest(gpu::GPUModuleOp module,
                                 const LLVMTypeConverter &converter, Api api) {
  RewritePatternSet patterns(module.getContext());
  SymbolTableCollection symbols;
  if (api == Api::CUDA)
    populateGpuToNVVMConversionPatterns(converter, patterns);
  else
    populateGpuToLLVMSPVConversionPatterns(converter, patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns, &symbols);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  LLVMConversionTarget target(*module.getContext());
  target.addLegalDialect<NVVM::NVVMDialect>();
  target.addLegalOp<gpu::GPUModuleOp>();
  return applyFullConversion(module, target, std::move(patterns));
}

namespace {
struct ToLLVMPass : scull::impl::ScullGPUToLLVMPassBase<ToLLVMPass> {
  using Base::Base;

  void runOnOperation() override {
    gpu::GPUModuleOp module = getOperation();
    FailureOr<Hardware> target = Hardware::get(arch, module.getLoc());
    if (failed(target) || module.walk(refuseLibraryCalls).wasInterrupted())
      return signalPassFailure();
    if (target->warp == 1 && module.walk(refuseShuffle).wasInterrupted())
      return signalPassFailure();
    if (target->api == Api::OpenCL && target->warp > 1)
      for (auto kernel : module.getOps<gpu::GPUFuncOp>())
        kernel->setAttr("intel_reqd_sub_group_size",
                        Builder(kernel).getI32IntegerAttr(target->warp));
    // Else ptxas would rather spill than give a block all the registers.
    if (target->api == Api::CUDA)
      for (auto kernel : module.getOps<gpu::GPUFuncOp>())
        kernel->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                        Builder(kernel).getI32IntegerAttr(1));
    if (target->api == Api::OpenCL) {
      module.walk(useDeviceConvention);
      module.walk(separateFromBranch);
    }
    LowerToLLVMOptions options(&getContext());
    options.useBarePtrCallConv = true;
    LLVMTypeConverter converter(&getContext(), options);
    // Few drivers have 16-bit floats, and scull-expand-math has left no
    // arithmetic on them.
    if (target->api == Api::OpenCL)
      converter.addConversion([](FloatType type) -> std::optional<Type> {
        if (type.getWidth() != 16)
          return std::nullopt;
        return IntegerType::get(type.getContext(), 16);
      });
    if (failed(convertArithmetic(module, converter, target->api)) ||
        failed(convertRest(module, converter, target->api)))
      return signalPassFailure();
    finishConversion(module);
  }
};
} // namespace
