//===- Explain.cpp - What a plan moves, and why ---------------------------===//

#include "scull/Explain/Explain.h"

#include "Kernels.h"
#include "Steps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Compiler/StageRunner.h"
#include "scull/Dialect/Plan/IR/Contraction.h"
#include "scull/Dialect/Plan/IR/Lines.h"
#include "scull/Dialect/Plan/IR/Schedule.h"
#include "scull/Dialect/Plan/IR/Weights.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/RT/IR/Signature.h"
#include "scull/Dialect/Scull/IR/Flow.h"
#include "scull/Planner/CostModel.h"
#include "scull/Support/HostOps.h"
#include "scull/Support/Location.h"
#include "scull/Support/Text.h"
#include "scull/TensorIO/Types.h"

#include <set>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;
namespace json = llvm::json;

/// So many tasks keep the cores of a server busy.
constexpr int64_t kManyTasks = 32;

static int64_t getBytes(Value tensor) {
  auto type = cast<ShapedType>(tensor.getType());
  return type.getNumElements() * getElementBytes(type);
}

SmallVector<Operation *> scull::getKernels(func::FuncOp function) {
  SmallVector<Operation *> kernels;
  walkFlow(function.front(), [&](Operation *op) {
    if (isa<SweepOp>(op) || isLineOp(op))
      kernels.push_back(op);
  });
  return kernels;
}

/// The tensor whose memory a line op writes into, or null.
static Value findUpdated(Operation *op) {
  auto carried = dyn_cast<BlockArgument>(getLineInputs(op).front().get());
  if (!carried || carried.getOwner() != op->getBlock())
    return getUpdatedInPlace(op->getResult(0));
  auto counted = dyn_cast<LoopOp>(op->getParentOp());
  bool isCarried = counted ? carried.getArgNumber() < counted.getInits().size()
                           : isFlowOp(op->getParentOp());
  return isCarried && isa<plan::ScatterOp>(op) && isCarriedInPlace(carried)
             ? carried
             : Value();
}

/// How much `kernel` reads of each tensor, which counts once at most.
static llvm::MapVector<Value, int64_t> getBytesRead(Operation *kernel) {
  llvm::MapVector<Value, int64_t> read;
  auto add = [&](Value part, int64_t more) {
    int64_t &bytes = read[getViewBase(part)];
    bytes = std::min(bytes + more, getBytes(getViewBase(part)));
  };
  auto sweep = dyn_cast<SweepOp>(kernel);
  if (!sweep) {
    Value updated = findUpdated(kernel);
    for (OpOperand &input : getLineInputs(kernel))
      add(input.get(), getBytes(input.get() == updated
                                    ? cast<plan::ScatterOp>(kernel).getUpdates()
                                    : input.get()));
    return read;
  }
  for (Value input : sweep.getInputs())
    add(input, getBytes(input));
  for (auto part : sweep.getOps<tensor::ExtractSliceOp>())
    if (!sweep->isAncestor(part.getSource().getParentBlock()->getParentOp()))
      add(part.getSource(), getBytes(part.getSource()));
  // A gather takes no more elements than its phase has.
  sweep.walk([&](ReadOp op) {
    int64_t elements = 1;
    for (int64_t dim : getPhaseDims(op->getParentOfType<linalg::GenericOp>()))
      elements *= sweep.getStaticDomain()[dim];
    add(op.getSource(), elements * getElementBytes(op.getType()));
  });
  return read;
}

static Explanation::Kernel describeLineOp(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  auto [outer, length, inner] = Lines::of(b, op);
  Explanation::Kernel kernel = {
      listSources(op->getLoc()),
      {outer.getStatic(), length.getStatic(), inner.getStatic()},
      {1}};
  kernel.kind = ("a " + op->getName().stripDialect()).str();
  for (auto [tensor, bytes] : getBytesRead(op))
    kernel.bytesRead += bytes;
  kernel.bytesWritten = getBytes(op->getResult(0));
  auto scatter = dyn_cast<plan::ScatterOp>(op);
  if (scatter && findUpdated(op)) {
    kernel.kind += " in place";
    kernel.bytesWritten = getBytes(scatter.getUpdates());
  } else if (scatter) {
    kernel.kind += isa<BlockArgument>(scatter.getX())
                       ? " into a copy, or into a donated argument,"
                       : " into a copy";
  }
  return kernel;
}

/// The planner names earlier kernels by their numbers among the sweeps.
static void renumber(std::string &split, ArrayRef<size_t> numberOfSweep) {
  StringRef rest = split;
  if (size_t sweep = 0; rest.consume_front("kernel ") &&
                        !rest.consumeInteger(10, sweep) &&
                        sweep < numberOfSweep.size())
    split = llvm::formatv("kernel {0}{1}", numberOfSweep[sweep], rest).str();
}

static Explanation::Kernel describe(SweepOp sweep) {
  Explanation::Kernel kernel = {listSources(sweep.getLoc()),
                                sweep.getStaticDomain()};
  for (int64_t dim : llvm::seq(sweep.getRank()))
    if (sweep.isWhole(dim))
      kernel.wholeDims.push_back(dim);
  kernel.runsOnce = runsOnce(sweep);
  llvm::append_range(
      kernel.scheduled,
      llvm::to_vector_of<std::string>(
          UserSchedule::of(sweep).value_or(UserSchedule()).getTargetKeys()));
  kernel.phases = llvm::range_size(sweep.getOps<linalg::GenericOp>());
  for (auto phase : sweep.getOps<linalg::GenericOp>()) {
    double flops = isContraction(phase) ? 2 : 0;
    for (int64_t dim : getPhaseDims(phase))
      flops *= static_cast<double>(kernel.domain[dim]);
    kernel.flops += flops;
  }
  for (auto [tensor, bytes] : getBytesRead(sweep))
    kernel.bytesRead += bytes;
  for (Value output : sweep.getOutputs())
    kernel.bytesWritten += getBytes(output);
  if (ArrayAttr splits = sweep.getSplitsAttr())
    llvm::append_range(
        kernel.splits,
        llvm::map_range(splits.getAsValueRange<StringAttr>(), json::fixUTF8));
  return kernel;
}

/// Counts what the phases move when each is a sweep of its own.
static void countUnfused(Explanation::Kernel &kernel, SweepOp sweep) {
  kernel.isUnfused = true;
  kernel.bytesRead = kernel.bytesWritten = 0;
  ArrayRef<int64_t> domain = sweep.getStaticDomain();
  for (auto phase : sweep.getOps<linalg::GenericOp>()) {
    for (OpOperand &operand : phase->getOpOperands()) {
      if (phase.isDpsInput(&operand) &&
          phase.getMatchingBlockArgument(&operand).use_empty())
        continue;
      int64_t bytes = getElementBytes(operand.get().getType());
      for (auto [loop, dim] : llvm::enumerate(getPhaseDims(phase)))
        if (phase.getMatchingIndexingMap(&operand).isFunctionOfDim(loop))
          bytes *= domain[dim];
      (phase.isDpsInput(&operand) ? kernel.bytesRead : kernel.bytesWritten) +=
          bytes;
    }
  }
}

static void addTasks(Explanation::Kernel &kernel, SweepOp sweep,
                     std::optional<TilingSummary> summary) {
  if (!summary)
    return countUnfused(kernel, sweep);
  kernel.tiling = *summary;
  kernel.tasks = summary->tiles;
  kernel.bytesWritten += summary->partialBytes;
  kernel.bytesRead += summary->partialBytes;
}

/// The bytes of the arguments and prepared weights that a call reads, and of
/// the results.
static int64_t getMinimumBytes(func::FuncOp function) {
  DenseMap<Value, int64_t> read;
  for (Operation *kernel : getKernels(function))
    for (auto [tensor, bytes] : getBytesRead(kernel))
      if (!kernel->hasAttr(kOnceAttr) &&
          ((isa<BlockArgument>(tensor) &&
            tensor.getParentBlock() == &function.front()) ||
           (tensor.getDefiningOp<SweepOp>() && isFixed(tensor))))
        read[tensor] = std::min(read[tensor] + bytes, getBytes(tensor));
  // The kernels of a loop read its operands under other names.
  for (Value argument : function.getArguments())
    if (llvm::any_of(argument.getUsers(), isFlowOp))
      read[argument] = getBytes(argument);
  int64_t bytes = llvm::sum_of(llvm::make_second_range(read), int64_t(0));
  for (Value result : function.front().getTerminator()->getOperands())
    bytes += getBytes(result);
  return bytes;
}

/// The tensors that reach `tensor` through branches and loops, or else itself.
static SmallVector<Value> findSources(Value tensor) {
  SetVector<Value> reached;
  auto reach = [&](Value value) {
    auto cast = value.getDefiningOp<tensor::CastOp>();
    reached.insert(getViewBase(cast ? cast.getSource() : value));
  };
  reach(tensor);
  SmallVector<Value> sources;
  for (size_t next = 0; next < reached.size(); ++next) {
    Value value = reached[next];
    auto argument = dyn_cast<BlockArgument>(value);
    Operation *op =
        argument ? argument.getOwner()->getParentOp() : value.getDefiningOp();
    auto counted = dyn_cast<LoopOp>(op);
    if (!isFlowOp(op)) {
      sources.push_back(value);
    } else if (argument) {
      unsigned index = argument.getArgNumber();
      reach(op->getOperand(counted ? index + 1 : index));
      if (!counted || index < counted.getInits().size())
        reach(op->getResult(index));
    } else {
      for (Region &region : op->getRegions().drop_front(isa<scf::WhileOp>(op)))
        reach(region.front().back().getOperand(
            cast<OpResult>(value).getResultNumber()));
    }
  }
  return sources;
}

static std::vector<Explanation::Storage> listTensors(func::FuncOp function) {
  llvm::MapVector<Value, Explanation::Storage> tensors;
  auto get = [&](Value part) -> Explanation::Storage & {
    return tensors[getViewBase(part)];
  };
  auto name = [&](Value value, StringRef role, size_t number) {
    get(value).roles.push_back(llvm::formatv("{0} {1}", role, number));
  };
  for (BlockArgument argument : function.getArguments())
    name(argument, "argument", argument.getArgNumber());
  for (auto [number, kernel] : llvm::enumerate(getKernels(function))) {
    for (auto [tensor, bytes] : getBytesRead(kernel))
      for (Value source : findSources(tensor))
        if (!llvm::is_contained(get(source).readers, number))
          get(source).readers.push_back(number);
    for (Value result : kernel->getResults())
      get(result).writer = number;
  }
  for (auto &[value, tensor] : tensors)
    tensor.spec = toSpec(value.getType());
  for (OpOperand &result : function.front().getTerminator()->getOpOperands())
    for (Value source : findSources(result.get()))
      name(source, "result", result.getOperandNumber());
  FunctionType signature = rt::getSignature(function);
  for (auto [argument, type] :
       llvm::zip_equal(function.getArguments(), signature.getInputs()))
    get(argument).spec = toSpec(type);
  for (auto [result, type] :
       llvm::zip_equal(function.front().getTerminator()->getOperands(),
                       signature.getResults()))
    for (Value source : findSources(result))
      get(source).spec = toSpec(type);
  auto all = llvm::make_second_range(tensors);
  return {all.begin(), all.end()};
}

/// Leaves the sizes of a call that has nothing to prepare.
static void assumePrepared(Block &entry) {
  for (Operation &op : llvm::make_early_inc_range(entry)) {
    ImplicitLocOpBuilder b(op.getLoc(), &op);
    SmallVector<Value> folded;
    if (isa<rt::FirstOp>(op))
      folded.push_back(arith::ConstantIntOp::create(b, 0, 1));
    else if (isa<arith::ArithDialect>(op.getDialect()))
      (void)b.tryFold(&op, folded);
    if (!folded.empty())
      op.replaceAllUsesWith(folded);
  }
}

FailureOr<Explanation> Explanation::create(Program program,
                                           const Pipeline &pipeline) {
  ModuleOp module = program.getModule();
  const Target &target = pipeline.getTarget();
  StageRunner stages(module, pipeline);
  if (failed(stages.runUpTo("plan")))
    return failure();
  func::FuncOp function = program.getTensorFunction();
  Location nowhere = UnknownLoc::get(module.getContext());
  if (!function)
    return emitError(nowhere, "only IR up to the plan stage can be explained");
  for (Operation *kernel : getKernels(function))
    if (llvm::any_of(kernel->getOperands(), [&](Value operand) {
          auto type = dyn_cast<ShapedType>(operand.getType());
          return type ? !type.hasStaticShape()
                      : !isLineOp(kernel) || !getConstantIntValue(operand);
        }))
      return emitError(nowhere, "explaining needs static shapes, so give an "
                                "input for each argument that has a ?");

  Explanation explanation;
  SmallVector<size_t> numberOfSweep;
  for (Operation *kernel : getKernels(function)) {
    auto sweep = dyn_cast<SweepOp>(kernel);
    if (sweep)
      numberOfSweep.push_back(explanation.kernels.size());
    explanation.kernels.push_back(sweep ? describe(sweep)
                                        : describeLineOp(kernel));
    for (std::string &split : explanation.kernels.back().splits)
      renumber(split, numberOfSweep);
  }
  auto steps = llvm::map_to_vector(getKernels(function), countSteps);
  explanation.tensors = listTensors(function);
  explanation.bytesMinimum = getMinimumBytes(function);

  if (failed(stages.runUpTo(target.summaryStage)))
    return failure();
  for (auto [number, sweep] :
       llvm::zip_equal(numberOfSweep, getHostOps<SweepOp>(function))) {
    bool isRefused = false;
    ScopedDiagnosticHandler watcher(module.getContext(), [&](Diagnostic &each) {
      isRefused |= each.getSeverity() == DiagnosticSeverity::Error;
      return failure();
    });
    addTasks(explanation.kernels[number], sweep,
             target.summarize(sweep, pipeline.getOptions()));
    if (isRefused)
      return failure();
  }
  double time = 0, parallelTime = 0;
  for (auto [kernel, runs] : llvm::zip_equal(explanation.kernels, steps)) {
    if (kernel.runsOnce)
      continue;
    double own = runs * CostModel::estimateTime(
                            {.bytes = static_cast<double>(kernel.bytesRead +
                                                          kernel.bytesWritten),
                             .flops = kernel.flops});
    time += own;
    parallelTime += kernel.tasks >= kManyTasks ? own : 0;
    explanation.flops += runs * kernel.flops;
    // A loop may have any number of steps.
    constexpr double kMostBytes = 0x1p62;
    explanation.bytesMoved += static_cast<int64_t>(std::min(
        runs * static_cast<double>(kernel.bytesRead + kernel.bytesWritten),
        kMostBytes - static_cast<double>(explanation.bytesMoved)));
  }
  explanation.parallelShare = time > 0 ? parallelTime / time : 0;
  if (failed(stages.runUpTo(getLastStage(target))))
    return failure();
  module.walk([&](rt::ArenaOp arena) {
    assumePrepared(*arena->getBlock());
    explanation.temporaryBytes =
        getConstantIntValue(arena.getBytes()).value_or(0);
  });
  return explanation;
}

static std::string formatFlops(double flops) {
  const char *prefix = "kMGT";
  flops /= 1000;
  for (; flops >= 1000 && prefix[1]; ++prefix)
    flops /= 1000;
  return llvm::formatv("{0:F1} {1}FLOP", flops, *prefix);
}

static std::string describeWork(const Explanation::Kernel &kernel) {
  std::string text =
      llvm::formatv("reads {0}, writes {1}", formatBytes(kernel.bytesRead),
                    formatBytes(kernel.bytesWritten));
  return kernel.flops > 0 ? text + ", computes " + formatFlops(kernel.flops)
                          : text;
}

/// Empty if the target tells nothing of it.
static std::string describeTiling(const Explanation::Kernel &kernel) {
  SmallVector<std::string> parts;
  auto add = [&](StringRef key, ArrayRef<std::string> values) {
    if (!values.empty())
      parts.push_back(llvm::formatv(
          "{0} {1}{2}", key, llvm::join(values, " and "),
          llvm::is_contained(kernel.scheduled, key) ? " (scheduled)" : ""));
  };
  const TilingSummary &tiling = kernel.tiling;
  if (tiling.tile.empty())
    return "";
  add(kTileKey, formatShape(tiling.tile));
  if (!tiling.slice.empty())
    add(kSliceKey, formatShape(tiling.slice));
  SetVector<std::string, SmallVector<std::string>, std::set<std::string>>
      registers, lanes;
  for (const TilingSummary::Registers &each : tiling.registers) {
    registers.insert(formatShape(each.extents));
    if (each.lanes)
      lanes.insert(std::to_string(each.lanes));
  }
  add(kRegistersKey, registers.getArrayRef());
  add(kLanesKey, lanes.getArrayRef());
  return llvm::join(parts, ", ");
}

static json::Array listRegisters(const TilingSummary &tiling) {
  json::Array list;
  for (const TilingSummary::Registers &each : tiling.registers)
    list.push_back(json::Object{{"tile", each.extents}, {"lanes", each.lanes}});
  return list;
}

static std::string getHeading(size_t index, const Explanation::Kernel &kernel) {
  return llvm::formatv("kernel {0}: {1} over {2}", index,
                       kernel.kind.empty() ? countOf(kernel.phases, "phase")
                                           : kernel.kind,
                       formatShape(kernel.domain));
}

void Explanation::print(raw_ostream &out) const {
  for (auto [index, kernel] : llvm::enumerate(kernels)) {
    out << getHeading(index, kernel);
    if (!kernel.wholeDims.empty())
      out << ", whole along " << formatShape(kernel.wholeDims);
    if (kernel.runsOnce)
      out << ", in the first call only";
    if (kernel.isUnfused)
      out << ", too large for the device: each phase is a sweep of its own\n";
    else if (!kernel.kind.empty())
      out << '\n';
    else if (kernel.tiling.usesLibrary)
      out << ", with its contraction in the vendor's library\n";
    else
      out << ", in " << countOf(kernel.tasks, "task") << '\n';
    for (const std::string &source : kernel.sources)
      out << "  " << source << '\n';
    out << "  " << describeWork(kernel) << '\n';
    for (const std::string &split : kernel.splits)
      out << "  not merged with " << split << '\n';
    if (std::string tiling = describeTiling(kernel); !tiling.empty())
      out << "  " << tiling << '\n';
  }
  out << llvm::formatv("moves {0}, and the least possible is {1}",
                       formatBytes(bytesMoved), formatBytes(bytesMinimum));
  if (bytesMinimum > 0)
    out << llvm::formatv(" ({0:F2}x)", static_cast<double>(bytesMoved) /
                                           static_cast<double>(bytesMinimum));
  if (flops > 0)
    out << llvm::formatv("\ncontractions take {0}, and {1:P0} of the estimated "
                         "work is in kernels of {2} tasks or more",
                         formatFlops(flops), parallelShare, kManyTasks);
  out << "\ntemporaries take " << formatBytes(temporaryBytes) << '\n';
}

/// A Graphviz label with each line aligned left.
static std::string toLabel(ArrayRef<std::string> lines) {
  std::string label = "\"";
  for (const std::string &line : lines) {
    for (char c : line)
      label += c == '&'                ? "&amp;"
               : c == '"' || c == '\\' ? std::string{'\\', c}
                                       : std::string(1, c);
    label += "\\l";
  }
  return label + '"';
}

void Explanation::printGraph(raw_ostream &out) const {
  constexpr size_t kMaxSources = 12;
  out << "digraph kernels {\n  node [fontname=Helvetica, fontsize=10];\n";
  for (auto [index, kernel] : llvm::enumerate(kernels)) {
    std::vector<std::string> lines = {getHeading(index, kernel),
                                      describeWork(kernel)};
    llvm::append_range(lines, ArrayRef(kernel.sources).take_front(kMaxSources));
    if (kernel.sources.size() > kMaxSources)
      lines.push_back(
          llvm::formatv("and {0} more", kernel.sources.size() - kMaxSources));
    for (const std::string &split : kernel.splits)
      lines.push_back("not merged with " + split);
    out << llvm::formatv("  kernel{0} [shape=box, style=filled, "
                         "fillcolor=lightblue, label={1}];\n",
                         index, toLabel(lines));
  }
  for (auto [index, tensor] : llvm::enumerate(tensors)) {
    std::string role = !tensor.roles.empty() ? llvm::join(tensor.roles, ", ")
                       : tensor.writer       ? "temporary"
                                             : "constant";
    out << llvm::formatv("  tensor{0} [label=\"{1}\\n{2}\"{3}];\n", index, role,
                         tensor.spec.str(),
                         tensor.roles.empty() ? ", style=dashed" : "");
    if (tensor.writer)
      out << llvm::formatv("  kernel{0} -> tensor{1};\n", *tensor.writer,
                           index);
    for (size_t reader : tensor.readers)
      out << llvm::formatv("  tensor{0} -> kernel{1};\n", index, reader);
  }
  out << "}\n";
}

json::Value Explanation::toJSON() const {
  json::Array list;
  for (const Kernel &kernel : kernels)
    list.push_back(
        json::Object{{"sources", kernel.sources},
                     {"kind", kernel.kind.empty() ? "a sweep" : kernel.kind},
                     {"domain", kernel.domain},
                     {"whole_dims", kernel.wholeDims},
                     {"stages", kernel.phases},
                     {"tasks", kernel.tasks},
                     {"tile", kernel.tiling.tile},
                     {"slice", kernel.tiling.slice},
                     {"registers", listRegisters(kernel.tiling)},
                     {"scheduled", kernel.scheduled},
                     {"library", kernel.tiling.usesLibrary},
                     {"unfused", kernel.isUnfused},
                     {"once", kernel.runsOnce},
                     {"bytes_read", kernel.bytesRead},
                     {"bytes_written", kernel.bytesWritten},
                     {"flops", kernel.flops},
                     {"splits", kernel.splits}});
  json::Array stored;
  for (const Storage &tensor : tensors)
    stored.push_back(json::Object{{"roles", tensor.roles},
                                  {"type", tensor.spec.str()},
                                  {"writer", tensor.writer},
                                  {"readers", tensor.readers}});
  return json::Object{{"kernels", std::move(list)},
                      {"tensors", std::move(stored)},
                      {"bytes_moved", bytesMoved},
                      {"bytes_minimum", bytesMinimum},
                      {"flops", flops},
                      {"parallel_share", parallelShare},
                      {"temporary_bytes", temporaryBytes}};
}
