//===- Model.h - A model that a framework has saved -------------*- C++ -*-===//

#ifndef SCULL_IMPORT_MODEL_H
#define SCULL_IMPORT_MODEL_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "scull/Import/Common/Graph.h"

namespace mlir::scull {

/// A model needs what Scull lacks.
struct Unsupported : llvm::ErrorInfo<Unsupported, llvm::StringError> {
  explicit Unsupported(const std::string &message,
                       std::optional<size_t> wantedInput = std::nullopt)
      : ErrorInfo(message, llvm::inconvertibleErrorCode()),
        wantedInput(wantedInput) {}
  // NOLINTNEXTLINE(readability-identifier-naming): LLVM's name for it.
  static char ID;

  /// The input whose elements would let the import go on.
  std::optional<size_t> wantedInput;
};

enum class ModelFormat : uint8_t { ONNX, PIR };

/// The contents of its files, from which a program is built for any sizes.
/// Copies share them, and may be used by many threads.
class Model {
public:
  /// Whether `path` names a folder, or a file of a model by its extension.
  static bool isModel(StringRef path);
  /// With a `format`, `path` is a file of any name.
  static llvm::Expected<Model>
  open(StringRef path, std::optional<ModelFormat> format = std::nullopt);
  /// A model that has no folder, and so no external data.
  static llvm::Expected<Model> readONNX(StringRef bytes);

  StringRef getPath() const { return path; }
  /// Each has an element type.
  ArrayRef<importer::Port> getInputs() const { return contents->graph.inputs; }
  std::vector<std::string> getOutputNames() const;
  /// The tensors that are arguments. Their names differ.
  ArrayRef<const importer::Stored *> getWeights() const { return weights; }
  std::vector<Tensor> getWeightValues() const;
  /// Fails if a file has been written over since its weights were mapped.
  llvm::Error checkFiles() const;

  /// The elements of some inputs, for those that decide a size or an axis.
  using Elements = ArrayRef<std::optional<Tensor>>;

  /// Builds the model's ops on values for its inputs and for its weights.
  llvm::Expected<SmallVector<Value>> build(ImplicitLocOpBuilder &builder,
                                           ValueRange inputs,
                                           ValueRange weightValues,
                                           Elements elements = {}) const;

  /// A module whose function takes the inputs and, unless it `embedsWeights`,
  /// the weights. `types` are those of the inputs, where they are known better
  /// than the model states them.
  llvm::Expected<OwningOpRef<ModuleOp>>
  toModule(MLIRContext &context, ArrayRef<std::optional<TensorSpec>> types = {},
           Elements elements = {}, bool embedsWeights = false) const;

private:
  Model(std::string path, importer::Contents read);
  static llvm::Expected<Model> read(StringRef path,
                                    function_ref<importer::Contents()> reader);

  std::string path;
  std::shared_ptr<const importer::Contents> contents;
  std::vector<const importer::Stored *> weights;
};

/// As in "2x?xf32", or "*xf32" for any rank.
std::string describeType(const importer::Port &port);
/// Whether `port` takes a tensor of `spec`, or all of those that it stands for.
bool accepts(const importer::Port &port, const TensorSpec &spec);

} // namespace mlir::scull

#endif // SCULL_IMPORT_MODEL_H
