//===- Mappings.cpp - A model's op under another op's name ----------------===//

#include "scull/Import/Common/Mappings.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/Twine.h"

#include <mutex>

using namespace llvm;
using namespace mlir;

constexpr StringLiteral kONNX = "onnx.", kPaddle = "pd_op.";

namespace {
struct Table {
  /// It is never destroyed, since other threads may import while a process
  /// ends.
  static Table &get() {
    static auto *table = new Table;
    return *table;
  }

  std::mutex mutex;
  StringMap<std::string> ops;
};
} // namespace

/// Paddle's reader puts the dialect before the name of a custom operator.
static std::string getKey(StringRef prefix, StringRef op) {
  if (prefix == kPaddle)
    op.consume_front("custom_op.");
  return (prefix + op).str();
}

static void addMapping(StringRef prefix, StringRef name, StringRef op) {
  Table &table = Table::get();
  std::lock_guard lock(table.mutex);
  table.ops[getKey(prefix, name)] = op;
}

void scull::mapONNXOp(StringRef domain, StringRef type, StringRef op) {
  bool isStandard = domain.empty() || domain == "ai.onnx";
  addMapping(kONNX, isStandard ? type.str() : (domain + "." + type).str(), op);
}

void scull::mapPaddleOp(StringRef name, StringRef op) {
  addMapping(kPaddle, name, op);
}

std::optional<std::string> scull::importer::findMapping(StringRef prefix,
                                                        StringRef op) {
  Table &table = Table::get();
  std::lock_guard lock(table.mutex);
  auto found = table.ops.find(getKey(prefix, op));
  return found == table.ops.end() ? std::nullopt : std::optional(found->second);
}
