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
                  Constant *entry, const ArtifactOptions &options,
                  const aot::WeightsLayout &layout);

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
  Constant *storeText(StringRef text) {
    return store(llvm::ConstantDataArray::getString(b.getContext(), text));
  }
  Constant *getNull() { return Constant::getNullValue(b.getPtrTy()); }
  /// For the runtime to keep a pointer in.
  Constant *storeSlot() { return store(getNull(), /*isConstant=*/false); }
  Constant *storeTypes(ArrayRef<TensorSpec> specs);
  Constant *storeWeights(ArrayRef<Tensor> weights, ArrayRef<int64_t> offsets);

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

Constant *Description::storeWeights(ArrayRef<Tensor> weights,
                                    ArrayRef<int64_t> offsets) {
  SmallVector<Constant *> tensors;
  for (auto [weight, offset] : llvm::zip_equal(weights, offsets)) {
    const TensorSpec &spec = weight.getSpec();
    auto [code, bits, lanes] = getInfo(spec.element).dlpack;
    tensors.push_back(
        group({getNull(), b.getInt32(kDLCPU), b.getInt32(0),
               b.getInt32(spec.shape.size()), b.getInt8(code), b.getInt8(bits),
               b.getInt16(lanes), storeWords(spec.shape), getNull(),
               b.getInt64(offset)}));
  }
  return store(group(tensors));
}

Constant *Description::build(const Program &program, const Donations &donations,
                             Constant *entry, const ArtifactOptions &options,
                             const aot::WeightsLayout &layout) {
  SmallVector<TensorSpec> arguments = program.getInputs(),
                          results = program.getResults();
  ArrayRef<Tensor> weights = program.getWeights();
  Constant *device = module.getNamedValue(rt::kDeviceCodeSymbol);
  Constant *function =
      group({entry, b.getInt32(arguments.size()), b.getInt32(results.size()),
             storeTypes(arguments), storeTypes(results),
             device ? device : getNull(), storeSlot(),
             b.getInt32(weights.size()), storeWeights(weights, layout.offsets),
             weights.empty() ? getNull() : storeSlot()});
  SmallVector<int64_t> lifetimes;
  for (auto [type, time, start, order] : donations.lifetimes)
    lifetimes.append({type, time, start, order});
  SmallVector<Constant *> names;
  for (auto list : {program.getInputNames(), program.getResultNames()})
    for (const std::string &name : list)
      names.push_back(storeText(name));
  return group({function, storeText(program.getName()),
                b.getInt64(options.machine.extensions),
                lifetimes.empty() ? getNull() : storeWords(lifetimes),
                store(group(names)),
                weights.empty() ? getNull() : storeText(options.weightsName),
                llvm::ConstantDataArray::getString(b.getContext(),
                                                   layout.header.magic.data()),
                b.getInt64(layout.header.digest),
                b.getInt64(layout.header.bytes)});
}

llvm::Error aot::addRuntime(llvm::Module &module, const Program &program,
                            const Donations &donations,
                            const ArtifactOptions &options,
                            const WeightsLayout &layout, StringRef prefix) {
  const Machine &machine = options.machine;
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
  Constant *description =
      Description(module).build(program, donations, entry, options, layout);
  module.insertGlobalVariable(new llvm::GlobalVariable(
      description->getType(), /*isConstant=*/true,
      llvm::GlobalValue::ExternalLinkage, description, "scullProgram"));

  auto runtime =
      llvm::parseBitcodeFile({bitcode, "runtime"}, module.getContext());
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
