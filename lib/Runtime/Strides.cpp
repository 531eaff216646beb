//===- Strides.cpp - The strides of dense tensors -------------------------===//

#include "Strides.h"

#include "Memory.h"

#include <algorithm>
#include <bit>
#include <span>

using namespace scull::runtime;

namespace {
/// A node of a trie over the bits of a hash, which needs no lock and so
/// survives `fork`. The strides follow it in memory.
struct Node {
  std::span<int64_t> getStrides() {
    return {reinterpret_cast<int64_t *>(this + 1), rank};
  }

  size_t rank;
  std::array<std::atomic<Node *>, 2> children = {};
};
} // namespace

static void fillStrides(const ScullTensorType &type, int64_t *strides) {
  // Unsigned, since the other sizes of an empty tensor may have any product.
  uint64_t stride = 1;
  for (int dim = type.rank; dim-- > 0;) {
    strides[dim] = static_cast<int64_t>(stride);
    stride *= std::max<int64_t>(type.shape[dim], 1);
  }
}

DLTensor scull::runtime::describeDense(void *data, DLDevice device,
                                       const ScullTensorType &type,
                                       int64_t *room) {
  int64_t *strides = std::copy_n(type.shape, type.rank, room);
  fillStrides(type, strides);
  return {data, device, type.rank, type.dtype, room, strides};
}

int64_t *scull::runtime::getLastingStrides(const ScullTensorType &type) {
  static constinit std::atomic<Node *> root = nullptr;
  Array<int64_t> room(type.rank);
  if (!room.data())
    return nullptr;
  fillStrides(type, room.data());
  std::span<int64_t> wanted(room.data(), type.rank);
  uint64_t hash = 0;
  for (int64_t stride : wanted)
    hash = (hash + stride) * 0x9e3779b97f4a7c15;

  for (std::atomic<Node *> *slot = &root;; hash = std::rotl(hash, 1)) {
    Node *node = *slot;
    if (!node) {
      void *memory = allocateBytes(sizeof(Node) + wanted.size_bytes());
      if (!memory)
        return nullptr;
      auto *made = new (memory) Node{wanted.size()};
      std::ranges::copy(wanted, made->getStrides().begin());
      if (slot->compare_exchange_strong(node, made))
        node = made;
      else
        std::free(made);
    }
    if (std::ranges::equal(node->getStrides(), wanted))
      return node->getStrides().data();
    slot = &node->children[hash >> 63];
  }
}
