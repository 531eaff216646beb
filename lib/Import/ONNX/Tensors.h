//===- Tensors.h - Read the tensors of an ONNX file -------------*- C++ -*-===//

#ifndef SCULL_LIB_IMPORT_ONNX_TENSORS_H
#define SCULL_LIB_IMPORT_ONNX_TENSORS_H

#include "scull/Import/Common/Graph.h"

#include <protozero/pbf_reader.hpp>

namespace mlir::scull::importer::onnx {

using Message = protozero::pbf_reader;

// The library only asserts that a field has the wire type that it is read as.
// These refuse one that has not.

llvm::StringRef readBytes(Message &message);
inline Message readMessage(Message &message) {
  llvm::StringRef bytes = readBytes(message);
  return {bytes.data(), bytes.size()};
}
int64_t readInteger(Message &message);
/// These append one number, or a packed list of them.
void readIntegers(Message &message, std::vector<int64_t> &integers);
template <typename Float>
void readReals(Message &message, std::vector<double> &reals);

/// Nothing for a type that Scull lacks.
std::optional<ElementType> findElement(int64_t dataType);
/// "Scull has no " and the type's name.
std::string explainLack(int64_t dataType);

class TensorReader {
public:
  explicit TensorReader(const FileBytes &model) : model(model) {}

  struct Read {
    std::string name;
    int64_t dataType = 0;
    /// Nothing if Scull lacks the type.
    std::optional<Tensor> tensor;
  };
  Read read(Message message);
  Read readSparse(Message message);
  MappedFiles getMappedFiles() const;

private:
  const FileBytes &openExternal(llvm::StringRef location);
  Tensor readExternal(llvm::StringRef name, const TensorSpec &spec,
                      const llvm::StringMap<llvm::StringRef> &place);

  const FileBytes &model;
  llvm::StringMap<FileBytes> externalFiles;
};

} // namespace mlir::scull::importer::onnx

#endif // SCULL_LIB_IMPORT_ONNX_TENSORS_H
