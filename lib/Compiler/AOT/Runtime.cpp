//===- Runtime.cpp - Give a program a runtime of its own ------------------===//

#include "Parts.h"

#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Runtime/Standalone.h"
#include "scull/Support/Text.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/IPO/Internalize.h"

using namespace mlir;
using namespace mlir::scull;
using llvm::Constant;

static StringRef findBitcode(StringRef arch) {
  for (auto [name, bytes] :
       std::initializer_list<std::pair<StringRef, StringRef>>{
#include "scull/RuntimeBitcode.inc"
       })
    if (name == arch)
      return bytes;
  return {};
}

namespace {
/// Builds the constants of `scullProgram`, field by field.
class Description {
public:
  explicit Description(llvm::Module &module)
      : module(module), b(module.getContext()) {}

  Constant *build(const Program &program, const Donations &donations,
                  Constant *entry, int64_t extensions);

private:
  Constant *store(Constant *value, bool isConstant = true) {
    return new llvm::GlobalVariable(module, value->getType(), isConstant,
                                    llvm::GlobalValue::PrivateLinkage, value);
  }
  Constant *storeWords(ArrayRef<int64_t> words) {
    return store(llvm::ConstantDataArray::get(b.getContext(), words));
  }
  Constant *group(ArrayRef<Constant *> fields) {
    return llvm::ConstantStruct::getAnon(b.getContext(), fields);
  }
  Constant *storeTypes(ArrayRef<TensorSpec> specs);

  llvm::Module &module;
  llvm::IRBuilder<> b;
};
} // namespace

Constant *Description::storeTypes(ArrayRef<TensorSpec> specs) {
  SmallVector<Constant *> types;
  for (const TensorSpec &spec : specs) {
    auto [code, bits, lanes] = getInfo(spec.element).dlpack;
    auto shape = llvm::map_to_vector(
        spec.shape, [](int64_t size) { return std::max<int64_t>(size, -1); });
    types.push_back(group({b.getInt8(code), b.getInt8(bits), b.getInt16(lanes),
                           b.getInt32(shape.size()), storeWords(shape)}));
  }
  return store(group(types));
}

Constant *Description::build(const Program &program, const Donations &donations,
                             Constant *entry, int64_t extensions) {
  SmallVector<TensorSpec> arguments = program.getArguments(),
                          results = program.getResults();
  Constant *device = module.getNamedValue(rt::kDeviceCodeSymbol);
  SmallVector<int64_t> lifetimes;
  for (auto [type, time, start, order] : donations.lifetimes)
    lifetimes.append({type, time, start, order});
  return group(
      {entry, b.getInt32(arguments.size()), b.getInt32(results.size()),
       storeTypes(arguments), storeTypes(results),
       device ? device : Constant::getNullValue(b.getPtrTy()),
       store(Constant::getNullValue(b.getPtrTy()), /*isConstant=*/false),
       store(llvm::ConstantDataArray::getString(b.getContext(),
                                                program.getName())),
       b.getInt64(extensions),
       lifetimes.empty() ? Constant::getNullValue(b.getPtrTy())
                         : storeWords(lifetimes)});
}

llvm::Error aot::addRuntime(LLVMProgram &code, const Program &program,
                            const Machine &machine, StringRef prefix) {
  llvm::Module &module = *code.module;
  StringRef bitcode = findBitcode(machine.triple.getArchName());
  if (bitcode.empty())
    return makeError(
        "this build of Scull has no runtime for {0}: install its C "
        "and C++ headers, and build Scull again",
        machine.triple.getArchName());
  std::string symbol = rt::getEntrySymbol(program.getName());
  llvm::Function *entry = module.getFunction(symbol);
  if (!entry)
    return makeError("the program has no function {0}", symbol);
  Constant *description = Description(module).build(program, code.donations,
                                                    entry, machine.extensions);
  module.insertGlobalVariable(new llvm::GlobalVariable(
      description->getType(), /*isConstant=*/true,
      llvm::GlobalValue::ExternalLinkage, description, "scullProgram"));

  auto runtime = llvm::parseBitcodeFile({bitcode, "runtime"}, *code.context);
  if (!runtime)
    return runtime.takeError();
  (*runtime)->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(*runtime)))
    return makeError("the program has a name that the runtime needs");
  constexpr std::array<StringRef, 2> kShared = {"scullRunOnWorkers1",
                                                "scullPoolOwners1"};
  for (StringRef name : kShared)
    module.getNamedValue(name)->setLinkage(llvm::GlobalValue::WeakAnyLinkage);
  constexpr StringLiteral kExport = "scullExport";
  llvm::internalizeModule(module, [&](const llvm::GlobalValue &value) {
    return llvm::is_contained(kShared, value.getName()) ||
           value.getName().starts_with(kExport);
  });
  for (llvm::Function &function : module) {
    if (!function.getName().starts_with(kExport))
      continue;
    std::string name =
        (prefix + function.getName().substr(kExport.size())).str();
    if (llvm::GlobalValue *other = module.getNamedValue(name))
      other->setName(name + ".own");
    function.setName(name);
  }
  // A program needs one driver at most.
  llvm::ModuleAnalysisManager analyses;
  llvm::GlobalDCEPass().run(module, analyses);
  return llvm::Error::success();
}
