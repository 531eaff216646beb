//===- Weights.cpp - The file of a library's weights ----------------------===//

#include "Parts.h"

#include "scull/Dialect/RT/IR/RT.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::scull;

aot::WeightsLayout::WeightsLayout(ArrayRef<Tensor> weights) {
  SmallVector<uint64_t> digests;
  header.bytes = sizeof(header);
  for (const Tensor &weight : weights) {
    offsets.push_back(llvm::alignToPowerOf2(header.bytes, rt::kAlignment));
    header.bytes = offsets.back() + weight.getSpec().getBytes();
    digests.append({llvm::xxh3_64bits(weight.getBytes()),
                    static_cast<uint64_t>(offsets.back())});
  }
  header.digest = llvm::xxh3_64bits(StringRef(
      reinterpret_cast<const char *>(digests.data()), digests.size_in_bytes()));
}

llvm::Error aot::WeightsLayout::write(ArrayRef<Tensor> weights,
                                      OutputFile &file) const {
  static constexpr std::array<char, rt::kAlignment> kZeros = {};
  SmallVector<StringRef> parts = {
      {reinterpret_cast<const char *>(&header), sizeof(header)}};
  int64_t end = sizeof(header);
  for (auto [weight, offset] : llvm::zip_equal(weights, offsets)) {
    parts.append({StringRef(kZeros.data(), offset - end), weight.getBytes()});
    end = offset + weight.getSpec().getBytes();
  }
  return file.write(parts);
}
