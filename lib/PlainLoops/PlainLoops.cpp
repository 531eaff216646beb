//===- PlainLoops.cpp - Run IR through upstream's loops -------------------===//

#include "scull/PlainLoops/PlainLoops.h"

#include "Lowering.h"
#include "mlir/Conversion/Passes.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/SCF/Transforms/Passes.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Transforms/Passes.h"
#include "scull/Conversion/Passes.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Support/Location.h"
#include "scull/Support/Machine.h"
#include "scull/Support/Resources.h"
#include "scull/Support/Text.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plain;
namespace orc = llvm::orc;

constexpr StringLiteral kEntry = "plain.entry";

struct PlainLoops::State {
  Host host;
  std::vector<Tensor> arguments;
  std::unique_ptr<orc::LLJIT> jit;
  void (*entry)() = nullptr;
};

static bool isKnown(Operation *op) {
  static constexpr std::array<StringRef, 17> kDialects = {
      "affine", "arith",  "bufferization", "builtin", "cf",     "func",
      "index",  "linalg", "llvm",          "math",    "memref", "plan",
      "rt",     "scf",    "tensor",        "tosa",    "ub"};
  if (auto shuffle = dyn_cast<gpu::ShuffleOp>(op))
    return shuffle.getMode() == gpu::ShuffleMode::XOR;
  // What is left of a kernel, or of an entry, once its target has compiled it.
  if (isa<LLVM::LLVMFuncOp>(op))
    return cast<LLVM::LLVMFuncOp>(op).getLinkage() == LLVM::Linkage::Internal &&
           !op->hasAttr("gpu.kernel");
  StringRef dialect = op->getName().getDialectNamespace();
  return !isa<rt::DeviceCodeOp, rt::DispatchOp>(op) &&
         (llvm::is_contained(kDialects, dialect) || dialect == "vector" ||
          isa<LoopOp, NextOp, gpu::BarrierOp, gpu::BlockIdOp, gpu::ThreadIdOp,
              gpu::BlockDimOp, gpu::GridDimOp, gpu::GPUFuncOp, gpu::GPUModuleOp,
              gpu::LaunchFuncOp, gpu::LaunchOp, gpu::ReturnOp,
              gpu::TerminatorOp>(op));
}

Operation *PlainLoops::findUnknownOp(ModuleOp module) {
  Operation *found = nullptr;
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    found = isKnown(op) ? nullptr : op;
    return found ? WalkResult::interrupt() : WalkResult::advance();
  });
  return found;
}

/// Builds a function with no arguments that calls `function`.
static LogicalResult buildEntry(func::FuncOp function,
                                ArrayRef<Tensor> arguments, Host &host) {
  ImplicitLocOpBuilder b(function.getLoc(), function);
  b.setInsertionPointToEnd(
      func::FuncOp::create(b, kEntry, b.getFunctionType({}, {}))
          .addEntryBlock());
  SmallVector<Value> values;
  for (auto [type, tensor] :
       llvm::zip(function.getArgumentTypes(), arguments)) {
    auto dense =
        MemRefType::get(tensor.getSpec().shape, getElementTypeOrSelf(type));
    Value buffer = host.buildBuffer(b, dense, tensor.getBytes());
    values.push_back(isa<TensorType>(type)
                         ? toTensor(b, buffer, type)
                         : b.createOrFold<memref::CastOp>(type, buffer));
  }
  for (OpResult result : func::CallOp::create(b, function, values).getResults())
    Host::buildResult(b, result.getResultNumber(), copyToBuffer(b, result));
  func::ReturnOp::create(b);
  // The user's name may be that of a function of the C library.
  function.setPrivate();
  return SymbolTable(function->getParentOp()).rename(function, "plain.program");
}

/// A model's weights would take long to go through LLVM.
static LogicalResult passResources(ModuleOp module, Host &host) {
  auto pass = [&](arith::ConstantOp op) -> WalkResult {
    auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValue());
    if (!resource)
      return success();
    FailureOr<ArrayRef<char>> bytes = getResourceBytes(resource, op.getLoc());
    if (failed(bytes))
      return failure();
    ImplicitLocOpBuilder b(op.getLoc(), op);
    ShapedType type = resource.getType();
    Value buffer = host.buildBuffer(
        b, MemRefType::get(type.getShape(), type.getElementType()),
        {bytes->data(), bytes->size()});
    op.replaceAllUsesWith(toTensor(b, buffer, type));
    op.erase();
    return success();
  };
  return failure(module.walk(pass).wasInterrupted());
}

template <typename... Passes>
static LogicalResult runPasses(ModuleOp module, Passes... each) {
  Host::declareFunctions(module);
  PassManager passes(module.getContext(), ModuleOp::getOperationName(),
                     OpPassManager::Nesting::Implicit);
  (passes.addPass(std::move(each)), ...);
  return passes.run(module);
}

/// For the ops that upstream does not lower, or as with `clampf` in MLIR 22,
/// lowers wrongly.
static void decomposeAggregates(ModuleOp module) {
  IRRewriter rewriter(module);
  module.walk([&](Operation *op) {
    rewriter.setInsertionPoint(op);
    if (auto pack = dyn_cast<linalg::PackOp>(op))
      (void)linalg::lowerPack(rewriter, pack);
    else if (auto unpack = dyn_cast<linalg::UnPackOp>(op))
      (void)linalg::lowerUnPack(rewriter, unpack);
    else if (auto clamp = dyn_cast<math::ClampFOp>(op))
      rewriter.replaceOpWithNewOp<arith::MaximumFOp>(
          op,
          arith::MinimumFOp::create(rewriter, op->getLoc(), clamp.getValue(),
                                    clamp.getMax()),
          clamp.getMin());
    else if (auto bitcast = dyn_cast<tensor::BitcastOp>(op))
      rewriter.replaceOpWithNewOp<arith::BitcastOp>(op, bitcast.getType(),
                                                    bitcast.getSource());
    else if (auto aggregate = dyn_cast<linalg::AggregatedOpInterface>(op))
      if (auto results = aggregate.decomposeOperation(rewriter);
          succeeded(results))
        rewriter.replaceOp(op, *results);
  });
}

/// Upstream drops what an output held if the body does not use it, though an
/// empty reduction must give just that.
static void readOutputs(linalg::LinalgOp op) {
  if (op.getNumReductionLoops() == 0)
    return;
  Operation *yield = op.getBlock()->getTerminator();
  ImplicitLocOpBuilder b(op.getLoc(), yield);
  for (auto [old, next] :
       llvm::zip_equal(op.getRegionOutputArgs(), yield->getOpOperands()))
    if (old.use_empty())
      next.set(arith::SelectOp::create(b, arith::ConstantIntOp::create(b, 1, 1),
                                       next.get(), old));
}

static LogicalResult bufferize(ModuleOp module) {
  decomposeAggregates(module);
  module.walk(readOutputs);
  bufferization::OneShotBufferizePassOptions options;
  options.allowReturnAllocsFromLoops = true;
  // With no analysis, there is none that could be wrong.
  options.copyBeforeWrite = true;
  if (failed(runPasses(module, createConvertElementwiseToLinalgPass(),
                       bufferization::createOneShotBufferizePass(options),
                       createLinalgGeneralizeNamedOpsPass())))
    return failure();
  // Upstream's copy calls a library, whose accesses would not be checked.
  module.walk([](memref::CopyOp op) {
    OpBuilder b(op);
    linalg::makeMemRefCopyOp(b, op.getLoc(), op.getSource(), op.getTarget());
    op.erase();
  });
  return success();
}

static LogicalResult lowerMathAndTransfers(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  populateMathToLibmConversionPatterns(patterns);
  vector::populateVectorTransferLoweringPatterns(patterns);
  SmallVector<Operation *> ops;
  module.walk([&](Operation *op) {
    if ((isInexact(op) && !isa<math::RsqrtOp>(op)) ||
        isa<VectorTransferOpInterface>(op))
      ops.push_back(op);
  });
  return applyOpPatternsGreedily(
      ops, std::move(patterns),
      GreedyRewriteConfig().setStrictness(
          GreedyRewriteStrictness::ExistingAndNewOps));
}

static LogicalResult lower(ModuleOp module, StringRef name,
                           ArrayRef<Tensor> arguments, Host &host) {
  auto function = module.lookupSymbol<func::FuncOp>(name);
  if (!function || function.getNumArguments() > arguments.size())
    return emitError(module.getLoc(),
                     "the program has lost its entry function");
  // A read of what nothing has written then shows, as a NaN or a -1.
  host.garbage = rt::isLowered(function) ? '\xff' : 0;
  if (failed(runPasses(module, createSymbolDCEPass(),
                       createScullImportTosaPass())) ||
      failed(buildEntry(function, arguments, host)) ||
      failed(passResources(module, host)))
    return failure();
  unpackPanels(module);
  expandOwnOps(module, host);
  expandLaunches(module);
  if ((!rt::isLowered(function) &&
       failed(runPasses(module, createInlinerPass({}, [](OpPassManager &) {}),
                        createSymbolDCEPass()))) ||
      failed(bufferize(module)))
    return failure();
  addNoise(module);
  mendArithmetic(module);
  // CSE also drops the loads of the inputs that a body does not use.
  if (failed(runPasses(module, createConvertLinalgToLoopsPass(),
                       createForallToForLoopPass(),
                       createConvertVectorToSCFPass(), createLowerAffinePass(),
                       createCSEPass())) ||
      failed(lowerMathAndTransfers(module)))
    return failure();
  checkBounds(module, host);
  return runPasses(
      module, createConvertMathToFuncs(),
      memref::createExpandStridedMetadataPass(), createLowerAffinePass(),
      arith::createArithExpandOpsPass(), createSCFToControlFlowPass(),
      createConvertVectorToLLVMPass(),
      createFinalizeMemRefToLLVMConversionPass({.useGenericFunctions = true}),
      createConvertMathToLLVMPass(), createArithToLLVMConversionPass(),
      createConvertIndexToLLVMPass(), createConvertFuncToLLVMPass(),
      createConvertControlFlowToLLVMPass(), createUBToLLVMConversionPass(),
      createReconcileUnrealizedCastsPass());
}

static llvm::Expected<std::unique_ptr<orc::LLJIT>>
link(orc::ThreadSafeModule code) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  auto host = orc::JITTargetMachineBuilder::detectHost();
  if (!host)
    return host.takeError();
  host->getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  auto machine = host->setCodeGenOptLevel(llvm::CodeGenOptLevel::Less)
                     .createTargetMachine();
  if (!machine)
    return machine.takeError();
  if (llvm::Error error =
          runFunctionPasses(*code.getModuleUnlocked(), **machine,
                            "instsimplify,early-cse,simplifycfg,loop-mssa(loop-"
                            "rotate,licm,indvars),simplifycfg"))
    return error;
  auto jit = orc::LLJITBuilder()
                 .setJITTargetMachineBuilder(*host)
                 .setPlatformSetUp(orc::setUpInactivePlatform)
                 .create();
  if (!jit)
    return jit;
  orc::SymbolMap symbols;
  for (auto [name, address] : Host::getFunctions())
    symbols[(*jit)->mangleAndIntern(name)] = orc::ExecutorSymbolDef::fromPtr(
        address, llvm::JITSymbolFlags::Exported);
  if (llvm::Error error = llvm::joinErrors(
          (*jit)->getMainJITDylib().define(orc::absoluteSymbols(symbols)),
          (*jit)->addIRModule(std::move(code))))
    return error;
  return jit;
}

llvm::Expected<PlainLoops> PlainLoops::compile(ModuleOp module, StringRef entry,
                                               ArrayRef<Tensor> arguments,
                                               ArrayRef<TensorSpec> results) {
  MLIRContext &context = *module.getContext();
  DialectRegistry upstream;
  registerAllDialects(upstream);
  registerAllExtensions(upstream);
  context.appendDialectRegistry(upstream);
  context
      .loadDialect<arith::ArithDialect, bufferization::BufferizationDialect,
                   func::FuncDialect, linalg::LinalgDialect, LLVM::LLVMDialect,
                   math::MathDialect, memref::MemRefDialect, scf::SCFDialect,
                   tensor::TensorDialect>();
  PlainLoops loops;
  State &state = *(loops.state = std::make_shared<State>());
  state.arguments = arguments;
  for (const TensorSpec &spec : results)
    state.host.resultTypes.push_back(spec.element);

  std::string problem;
  ScopedDiagnosticHandler keepFirst(&context, [&](Diagnostic &diagnostic) {
    if (problem.empty())
      problem = describePlace(diagnostic.getLocation()) + diagnostic.str();
  });
  OwningOpRef<ModuleOp> copy = module.clone();
  auto codeContext = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> code;
  if (succeeded(lower(*copy, entry, state.arguments, state.host)))
    code = translateModuleToLLVMIR(*copy, *codeContext);
  if (!code)
    return makeError("upstream cannot make plain loops of the program: {0}",
                     problem);
  if (llvm::Error error =
          link({std::move(code), std::move(codeContext)}).moveInto(state.jit))
    return error;
  auto address = state.jit->lookup(kEntry);
  if (!address)
    return address.takeError();
  state.entry = address->toPtr<void()>();
  return loops;
}

llvm::Expected<std::vector<Tensor>> PlainLoops::run(unsigned trial) const {
  return runIsolated([&] { return state->host.run(state->entry, trial); });
}
