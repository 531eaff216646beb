//===- Kernel.cpp - A kernel as XTDK C++ ----------------------------------===//

#include "Kernel.h"

#include "Printer.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scull/Support/Location.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

static StringRef getMemoryName(Value buffer) {
  constexpr std::array kNames = {"gm", "sm", "lm"};
  return kNames[static_cast<size_t>(*getSpace(buffer.getType()))];
}

namespace {
class KernelPrinter : public Printer {
public:
  KernelPrinter() : Printer(/*isHost=*/false) {}
  FailureOr<KernelSource> run(KernelOp kernel, StringRef name);

private:
  LogicalResult printOther(Operation *op) override;
  void printArray(ArrayOp op);
  void printAlternate(AlternateOp op);
  void printDMA(DMAOp op);
  void printVectorLoad(VLoadOp op);
  void printVectorStore(VStoreOp op);

  std::string getElement(Value buffer) const {
    return getType(getElementTypeOrSelf(buffer));
  }
  std::string getAddress(Value buffer, Value index) const;
  /// Integers go through the intrinsics for floats.
  std::string getVectorAddress(Value buffer, Value index) const;
  /// What a value that is loaded from `array` is called.
  std::string getLoadedName(Value array) const {
    return StringRef(get(array)).split('_').first.str() + "_";
  }
};
} // namespace

std::string KernelPrinter::getAddress(Value buffer, Value index) const {
  if (matchPattern(index, m_Zero()))
    return get(buffer);
  return get(buffer) + " + " + get(index, Binding::Product);
}

std::string KernelPrinter::getVectorAddress(Value buffer, Value index) const {
  if (getElementTypeOrSelf(buffer).isF32())
    return getAddress(buffer, index);
  return format("({0}float *)({1})",
                getSpace(buffer.getType()) == Space::Shared ? "_shared_ptr_ "
                                                            : "",
                getAddress(buffer, index));
}

void KernelPrinter::printArray(ArrayOp op) {
  bind(op, {makeName(op.getName())});
  line("{0}{1}{2} {3}[{4}];", holdsVectors(op.getType()) ? "__simd__ " : "",
       getSpace(op.getType()) == Space::Shared ? "__shared__ " : "",
       getElement(op), get(op), op.getType().getNumElements());
}

void KernelPrinter::printAlternate(AlternateOp op) {
  std::string stem = StringRef(get(op.getEven())).split('_').first.str();
  for (auto [result, suffix, ifOdd, ifEven] :
       {std::tuple(op.getNow(), "_now", op.getOdd(), op.getEven()),
        std::tuple(op.getNext(), "_next", op.getEven(), op.getOdd())}) {
    if (result.use_empty())
      continue;
    bind(result, {makeName(stem + suffix)});
    line("{0} *const {1} = {2} % 2 ? {3} : {4};", getElement(result),
         get(result), get(op.getStep(), Binding::Product), get(ifOdd),
         get(ifEven));
  }
}

void KernelPrinter::printDMA(DMAOp op) {
  line("{0};", formatCall(getMemoryName(op.getFrom()).upper() + "2" +
                              getMemoryName(op.getTo()).upper() + "_ASYNC",
                          {getAddress(op.getFrom(), op.getFromIndex()),
                           getAddress(op.getTo(), op.getToIndex()),
                           format("{0} * sizeof({1})",
                                  get(op.getCount(), Binding::Product),
                                  getElement(op.getTo()))},
                          indent));
}

void KernelPrinter::printVectorLoad(VLoadOp op) {
  std::string load = format(op.getMask() ? "vload_{0}_float32x16_mz({1}, {2})"
                                         : "vload_{0}_float32x16({1})",
                            getMemoryName(op.getArray()),
                            getVectorAddress(op.getArray(), op.getIndex()),
                            op.getMask() ? get(op.getMask()) : "");
  bool isFloat = getElementTypeOrSelf(op.getType()).isF32();
  define(op, {isFloat ? load : "scull::toBits(" + load + ")"},
         getLoadedName(op.getArray()));
}

void KernelPrinter::printVectorStore(VStoreOp op) {
  bool isFloat = getElementTypeOrSelf(op.getValue()).isF32();
  SmallVector<std::string> arguments = {
      getVectorAddress(op.getArray(), op.getIndex()),
      format(isFloat ? "{0}" : "scull::toFloat({0})", get(op.getValue()))};
  if (op.getMask())
    arguments.push_back(get(op.getMask()));
  line("{0};", formatCall(format(op.getMask() ? "scull::store"
                                              : "vstore_{0}_float32x16",
                                 getMemoryName(op.getArray())),
                          arguments, indent));
}

LogicalResult KernelPrinter::printOther(Operation *op) {
  auto call = [&](const Twine &name, StringRef after = "") {
    auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value value) { return get(value); });
    define(op->getResult(0), {format("{0}({1}){2}", name.str(),
                                     llvm::join(operands, ", "), after),
                              after.empty() ? Binding::Atom : Binding::Loose});
  };
  bool isKnown = true;
  TypeSwitch<Operation *>(op)
      .Case([&](CoreIdOp op) { define(op, {"core_id()"}, "core"); })
      .Case([&](ClusterIdOp op) { define(op, {"cluster_id()"}, "cluster"); })
      .Case([&](ArrayOp op) { printArray(op); })
      .Case([&](AlternateOp op) { printAlternate(op); })
      .Case([&](DMAOp op) { printDMA(op); })
      .Case([&](VLoadOp op) { printVectorLoad(op); })
      .Case([&](VStoreOp op) { printVectorStore(op); })
      .Case([&](BarrierOp) { line("sync_cluster();"); })
      .Case([&](FenceOp op) {
        constexpr std::array kNames = {"mfence", "mfence_sm", "mfence_lm"};
        line("{0}();", kNames[static_cast<size_t>(op.getScope())]);
      })
      .Case([&](memref::LoadOp op) {
        define(
            op,
            {format("{0}[{1}]", get(op.getMemref()), get(op.getIndices()[0]))},
            getLoadedName(op.getMemref()));
      })
      .Case([&](memref::StoreOp op) {
        line("{0}[{1}] = {2};", get(op.getMemref()), get(op.getIndices()[0]),
             get(op.getValue()));
      })
      .Case([&](ReadOp op) {
        std::string read =
            format("scull::read({0}, {1}, {2}, {3}, {4})", get(op.getSource()),
                   get(op.getIndex()), get(op.getSize()), get(op.getLine()),
                   get(op.getTag()));
        if (!matchPattern(op.getMask(), m_One()))
          read =
              format("{0} ? {1} : 0", get(op.getMask(), Binding::Atom), read);
        define(op, {read}, getLoadedName(op.getSource()));
      })
      .Case([&](VSplatOp) { call("scull::splat"); })
      .Case([&](VSelectOp) { call("scull::select"); })
      .Case([&](VMacOp) { call("vvmac_float32x16"); })
      .Case([&](VCompareOp op) {
        call("vv" + stringifyRelation(op.getRelation()) + "_float32x16",
             " & 0xffff");
      })
      .Case([&](VBinaryOp op) {
        bool isFloat = getElementTypeOrSelf(op.getType()).isF32();
        if (!isFloat && op.getKind() == Operator::Sub)
          return call("scull::subtract");
        call((isa<VectorType>(op.getLhs().getType()) ? "vv" : "sv") +
             stringifyOperator(op.getKind()) +
             (isFloat ? "_float32x16" : "_uint32x16"));
      })
      .Default([&](Operation *) { isKnown = false; });
  return isKnown ? success() : refuse(op);
}

FailureOr<KernelSource> KernelPrinter::run(KernelOp kernel, StringRef name) {
  KernelSource source = {name.str()};
  auto hints = kernel->getAttrOfType<ArrayAttr>(kNameAttr);
  SmallVector<std::string> parameters;
  for (auto [index, argument] :
       llvm::enumerate(kernel.getBody()->getArguments())) {
    auto hint = dyn_cast_if_present<StringAttr>(
        hints && index < hints.size() ? hints[index] : nullptr);
    bind(argument, {makeName(hint ? hint.strref() : "arg_")});
    bool isWritten = llvm::any_of(argument.getUsers(), [&](Operation *user) {
      return isa<DMAOp>(user) && cast<DMAOp>(user).getTo() == argument;
    });
    bool isBuffer = isa<MemRefType>(argument.getType());
    source.types.push_back(isBuffer
                               ? format("{0}{1} *", isWritten ? "" : "const ",
                                        getElement(argument))
                               : getType(argument.getType()));
    parameters.push_back(source.types.back() + (isBuffer ? "" : " ") +
                         get(argument));
  }
  if (failed(printBlock(*kernel.getBody())))
    return failure();

  source.text = "// Written by Scull, from:\n";
  for (const std::string &place : listSources(kernel.getLoc()))
    source.text += "//   " + quote(place) + "\n";
  source.text += "\n#include \"scull-device.h\"\n\n" +
                 formatCall("__global__ void " + name, parameters) + " {\n" +
                 text + "}\n";
  return source;
}

FailureOr<KernelSource> KernelSource::print(KernelOp kernel, StringRef name) {
  return KernelPrinter().run(kernel, name);
}
