//===- Ops.h - The families of ONNX's ops -----------------------*- C++ -*-===//

#ifndef SCULL_LIB_IMPORT_ONNX_OPS_H
#define SCULL_LIB_IMPORT_ONNX_OPS_H

#include "scull/Import/Common/Idioms.h"

namespace mlir::scull::importer::onnx {

void addAttention(Rules &rules);
void addElementwise(Rules &rules);
void addFlow(Rules &rules);
void addImages(Rules &rules);
void addIndexing(Rules &rules);
void addNorms(Rules &rules);
void addProducts(Rules &rules);
void addRecurrent(Rules &rules);
void addReductions(Rules &rules);
void addResampling(Rules &rules);
void addShapes(Rules &rules);
void addSignals(Rules &rules);

/// The type that the attribute `name` numbers. 0 counts as left out.
ElementType getElement(const Call &call, StringRef name,
                       std::optional<ElementType> usual = std::nullopt);

/// A list that has moved from an attribute to an input. Nothing if the node has
/// neither.
std::optional<Sizes> findList(const Call &call, StringRef name, size_t input);
std::optional<Ints> findKnownList(const Call &call, StringRef name,
                                  size_t input);

/// A convolution with the attributes of `call`.
Term convolve(const Call &call, Term x, Term filter);
/// `bias` has an element for each channel, or is null.
Term addBias(Term x, Term bias);

} // namespace mlir::scull::importer::onnx

#endif // SCULL_LIB_IMPORT_ONNX_OPS_H
