//===- ToLLVM.cpp - Convert to the LLVM dialect ---------------------------===//

#include "scull/Target/CPU/Passes.h"

#include "RuntimeCalls.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/IR/Threading.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/ModuleParts.h"
#include "scull/Support/ToLLVM.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLCPUTOLLVMPASS
#include "scull/Target/CPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;

/// For the ops that have no direct counterpart in the LLVM dialect.
static FrozenRewritePatternSet getExpansions(MLIRContext *context) {
  RewritePatternSet patterns(context);
  memref::populateExpandStridedMetadataPatterns(patterns);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  vector::populateVectorMaskMaterializationPatterns(
      patterns, /*force32BitVectorIndices=*/true);
  vector::populateVectorMaskOpLoweringPatterns(patterns);
  vector::populateVectorStepLoweringPatterns(patterns);
  vector::populateVectorInsertExtractStridedSliceTransforms(patterns);
  return patterns;
}

/// Loops go first. Otherwise a back edge is converted before the loop's entry,
/// and upstream crashes if it passes on an argument of the block that it
/// enters.
static FrozenRewritePatternSet getBranches(MLIRContext *context) {
  RewritePatternSet patterns(context);
  populateSCFToControlFlowConversionPatterns(patterns);
  return patterns;
}

static FrozenRewritePatternSet getConversions(LLVMTypeConverter &converter) {
  RewritePatternSet patterns(&converter.getContext());
  populateAffineToStdConversionPatterns(patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  return patterns;
}

/// Upstream would find the same, but makes an LLVM context for each access.
static void stateAlignments(ModuleOp module) {
  module.walk([](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<vector::LoadOp, vector::StoreOp, vector::MaskedLoadOp,
              vector::MaskedStoreOp, vector::GatherOp>([](auto access) {
          Type element = getElementTypeOrSelf(access.getBase());
          if (!access.getAlignment() && element.isIntOrFloat() &&
              llvm::is_contained({8U, 16U, 32U, 64U},
                                 element.getIntOrFloatBitWidth()))
            access.setAlignment(element.getIntOrFloatBitWidth() / 8);
        });
  });
}

/// Whether `function` is a kernel whose conversion adds no symbol to a module.
static bool canConvertAlone(Operation *function) {
  auto addsSymbol = [](Operation *op) {
    return isa<memref::AllocOp, memref::CopyOp, memref::DeallocOp,
               vector::PrintOp>(op)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return isa<func::FuncOp>(function) && function->hasAttr(rt::kKernelAttr) &&
         !function->walk(addsSymbol).wasInterrupted();
}

namespace {
struct ToLLVMPass : scull::impl::ScullCPUToLLVMPassBase<ToLLVMPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    LLVMTypeConverter converter(&getContext());
    if (failed(cpu::lowerRuntimeCalls(module, converter)))
      return signalPassFailure();
    FrozenRewritePatternSet expansions = getExpansions(&getContext()),
                            branches = getBranches(&getContext()),
                            conversions = getConversions(converter);
    ConversionTarget unstructured(getContext());
    unstructured.addIllegalDialect<scf::SCFDialect>();
    unstructured.markUnknownOpDynamicallyLegal(
        [](Operation *) { return true; });
    LLVMConversionTarget target(getContext());
    target.addLegalOp<ModuleOp>();
    auto convert = [&](ModuleOp part) {
      stateAlignments(part);
      if (failed(applyPatternsGreedily(
              part, expansions,
              GreedyRewriteConfig().setRegionSimplificationLevel(
                  GreedySimplifyRegionLevel::Disabled))) ||
          failed(applyPartialConversion(part, unstructured, branches,
                                        {.allowPatternRollback = false})) ||
          failed(applyFullConversion(part, target, conversions,
                                     {.allowPatternRollback = false})))
        return failure();
      finishConversion(part);
      return success();
    };
    constexpr int64_t kLeastOpsOfPart = 300;
    ModuleParts parts(
        module,
        llvm::filter_to_vector(llvm::make_pointer_range(module.getOps()),
                               canConvertAlone),
        kLeastOpsOfPart);
    if (failed(failableParallelForEach(&getContext(), parts.getAll(), convert)))
      signalPassFailure();
  }
};
} // namespace
