//===- Trace.h - Build a program one op at a time ---------------*- C++ -*-===//

#ifndef SCULL_TRACING_TRACE_H
#define SCULL_TRACING_TRACE_H

#include "scull/Compiler/Program.h"
#include "scull/Dialect/Scull/Transforms/Tape.h"
#include "scull/Import/Common/Graph.h"

#include <deque>

namespace mlir::scull {

class Model;

/// One function with static shapes, in a context of its own. Derivatives are
/// built at once, so it has no calls. Diagnostics come back as errors.
class Trace {
public:
  using Values = SmallVector<Value>;
  /// What `outputs` need of the ops since `beginBody` gave `start`.
  struct Body {
    size_t start;
    Values outputs;
  };

  Trace();

  /// For the ops that follow.
  void setLocation(StringRef file, unsigned line);
  llvm::Expected<Value> addArgument(const TensorSpec &spec);
  Value addIndex(int64_t value);
  Value addConstant(const Tensor &tensor);
  /// `attributes` is a dictionary in MLIR's syntax. `result` is for the ops
  /// that do not infer theirs. An optional operand may be null, and the last
  /// ones may be left out.
  llvm::Expected<Values> addOp(StringRef name, ValueRange operands,
                               StringRef attributes,
                               const std::optional<TensorSpec> &result);
  /// The same for an op that a user names, as `importer::createNamed` does.
  llvm::Expected<Values> addNamedOp(StringRef name, ValueRange operands,
                                    const importer::Settings &settings,
                                    const std::optional<TensorSpec> &result);
  /// Parses a program in this trace's context.
  llvm::Expected<Program> parseProgram(llvm::MemoryBufferRef source,
                                       std::optional<StringRef> entry);
  /// Copies in the entry function of such a program.
  llvm::Expected<Values> addProgram(Program program, ValueRange arguments);
  /// As `Model::build`.
  llvm::Expected<Values> addModel(const Model &model, ValueRange inputs,
                                  ValueRange weightValues,
                                  ArrayRef<std::optional<Tensor>> elements);
  /// For ops that others build. They are counted like any.
  ImplicitLocOpBuilder &getBuilder() { return b; }
  /// Makes a new trace the finished function of `Model::toModule`, whose sizes
  /// may be open.
  llvm::Expected<func::FuncOp> become(const Model &model,
                                      ArrayRef<std::optional<TensorSpec>> types,
                                      ArrayRef<std::optional<Tensor>> elements);

  /// Gives the number of a new tape, and its inputs, which stand for `values`.
  std::pair<size_t, Values> beginTape(ValueRange values);
  llvm::Expected<Values> pullBack(size_t tape, ValueRange outputs,
                                  ValueRange seeds);
  llvm::Error checkLinear(size_t tape, ValueRange outputs) {
    return attempt([&] { return tapes[tape].checkLinear(outputs); });
  }

  /// Gives the number of a new body, and its arguments. Its ops are added like
  /// any, and the four methods below then copy them into a region.
  llvm::Expected<std::pair<size_t, Values>>
  beginBody(ArrayRef<TensorSpec> arguments);
  llvm::Expected<Values> addLoop(const Body &step, int64_t steps,
                                 ValueRange inits, ValueRange inputs,
                                 bool reverse);
  /// The first carried value is the mask that says whether to go on.
  llvm::Expected<Values> addWhile(const Body &step, ValueRange inits);
  llvm::Expected<Values> addIf(Value mask, const Body &taken,
                               const Body &other);
  llvm::Expected<Values> addCustomGradient(const Body &rule, ValueRange outputs,
                                           ValueRange inputs);
  /// As `buildBatched`.
  llvm::Expected<Values> addBatched(const Body &example, int64_t size,
                                    ValueRange batches);

  /// Ends the function. Fails if it uses a body's argument outside that.
  llvm::Error finish(ValueRange results);
  /// After that, gives the positions of the arguments that are left.
  SmallVector<size_t> dropUnusedArguments();
  /// Then promises that these arguments are the same on every call.
  void fixArguments(ArrayRef<size_t> positions);
  /// Or gives each of these arguments the type f32 or i32, if it is only ever
  /// cast to that.
  void narrowArguments(ArrayRef<size_t> positions);
  func::FuncOp getFunction() const { return function; }
  /// As `Program::getWeights`.
  const std::vector<Tensor> &getWeights() const { return weights; }
  /// Those that no result needs are counted too.
  int64_t countOps() const { return built.count; }

  /// Runs `work`, and gives the diagnostics if it fails.
  llvm::Error attempt(function_ref<LogicalResult()> work);

private:
  /// In their order.
  SmallVector<Operation *> findOps(const Body &body);
  Values copy(ArrayRef<Operation *> ops, const Body &body,
              ValueRange arguments);
  /// Runs `build`, unless an op since the start of `body` has effects.
  llvm::Expected<Values> useBody(const Body &body,
                                 function_ref<FailureOr<Values>()> build);
  /// Fails past the limit on ops, before memory runs out, or if interrupted.
  llvm::Error checkResources();
  void updateFunctionType();

  MLIRContext context;
  OwningOpRef<ModuleOp> module;
  func::FuncOp function;
  std::vector<Tensor> weights;
  OpCounter built;
  int64_t nextCheck = 0;
  ExprBuilder b;
  std::deque<Tape> tapes;
  /// Each is a cast of nothing, whose results are the arguments.
  std::vector<Operation *> bodyStarts;
};

} // namespace mlir::scull

#endif // SCULL_TRACING_TRACE_H
