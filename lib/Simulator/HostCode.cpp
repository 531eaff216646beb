//===- HostCode.cpp - Connect host code to the simulated device -----------===//

#include "Build.h"
#include "Device.h"
#include "Hooks.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace mlir::scull;
using namespace mlir::scull::xpu;
using namespace mlir::scull::xpu::sim;

static bool isWordPart(char c) { return isAlnum(c) || c == '_'; }

/// The length of the comment, literal, word or single character at the start.
static size_t measureToken(StringRef text) {
  auto through = [&](StringRef end, size_t from) {
    size_t at = text.find(end, from);
    return at == StringRef::npos ? text.size() : at + end.size();
  };
  if (text.starts_with("/*"))
    return through("*/", 2);
  if (text.starts_with("//")) {
    size_t length = through("\n", 2);
    while (length < text.size() &&
           text.take_front(length - 1).rtrim(" \t\r").ends_with("\\"))
      length = through("\n", length);
    return length;
  }
  if (text[0] == '"' || text[0] == '\'') {
    size_t at = 1;
    while (at < text.size() && text[at] != text[0] && text[at] != '\n')
      at += text[at] == '\\' ? 2 : 1;
    return std::min(at + 1, text.size());
  }
  StringRef word = text.take_while(isWordPart);
  StringRef rest = text.drop_front(word.size());
  if (is_contained({"R", "LR", "uR", "UR", "u8R"}, word) &&
      rest.consume_front("\""))
    return through((")" + rest.split('(').first + "\"").str(), word.size());
  // This is followed by template arguments, and is no launch.
  if (word == "operator" && rest.ltrim().starts_with("<<"))
    return through("<<", word.size());
  return std::max<size_t>(word.size(), 1);
}

static StringRef skipBlanks(StringRef text) {
  while ((text = text.ltrim()).starts_with("//") || text.starts_with("/*"))
    text = text.drop_front(measureToken(text));
  return text;
}

/// Takes from `text` all that precedes `end` outside parentheses, and `end`.
static std::optional<StringRef> takeUntil(StringRef &text, StringRef end) {
  int depth = 0;
  for (size_t at = 0; at < text.size() && depth >= 0;
       at += measureToken(text.substr(at))) {
    StringRef rest = text.substr(at);
    // Template arguments may end in >>> too.
    if (depth == 0 && rest.consume_front(end) &&
        (end != ">>>" || skipBlanks(rest).starts_with("(")))
      return std::exchange(text, rest).take_front(at);
    depth += (text[at] == '(') - (text[at] == ')');
  }
  return std::nullopt;
}

Expected<std::string> sim::rewriteLaunches(const SourceFile &file) {
  std::string result;
  for (StringRef text = file.text; !text.empty();) {
    if (!text.consume_front("<<<")) {
      size_t length = measureToken(text);
      result += text.take_front(length);
      text = text.drop_front(length);
      continue;
    }
    std::optional<StringRef> grid = takeUntil(text, ">>>");
    std::optional<StringRef> gap = takeUntil(text, "(");
    std::optional<StringRef> arguments = takeUntil(text, ")");
    if (!grid || !gap || !arguments)
      return makeError("{0}:{1}: expected kernel<<<clusters, cores>>>(...)",
                       file.name, StringRef(result).count('\n') + 1);
    result +=
        (*gap + "(" + *arguments + "), scull_xpu_launch(" + *grid + ")").str();
  }
  return result;
}

void sim::guardHostAccesses(Module &host) {
  auto mayBeDevice = [](llvm::Value *pointer) {
    return !isa<AllocaInst, GlobalValue>(getUnderlyingObject(pointer));
  };
  for (Function &function : host) {
    for (Instruction &access : instructions(function)) {
      IRBuilder<> builder(&access);
      if (auto *block = dyn_cast<MemIntrinsic>(&access)) {
        for (llvm::Value *pointer : block->args())
          if (pointer->getType()->isPointerTy() && mayBeDevice(pointer))
            block->setLength(callHook(builder, &guardHostLength,
                                      {pointer, block->getLength()}));
      } else if (isa<LoadInst, StoreInst>(access)) {
        Use &pointer = access.getOperandUse(isa<StoreInst>(access));
        if (mayBeDevice(pointer))
          pointer = callHook(builder, &guardHostPointer, {pointer});
      }
    }
  }
}

void sim::defineStub(Function &declaration, const Kernel &kernel) {
  IRBuilder<> builder(
      BasicBlock::Create(declaration.getContext(), "", &declaration));
  llvm::Value *count = builder.getInt64(declaration.arg_size());
  llvm::Value *arguments = builder.CreateAlloca(builder.getInt64Ty(), count);
  for (Argument &argument : declaration.args())
    builder.CreateStore(convertBits(builder, &argument, builder.getInt64Ty()),
                        builder.CreateConstGEP1_32(builder.getInt64Ty(),
                                                   arguments,
                                                   argument.getArgNo()));
  callHook(builder, &stageKernel,
           {getAddress(builder, &kernel), arguments, count});
  builder.CreateRetVoid();
}
