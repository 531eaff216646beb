//===- LoadedLibrary.cpp - Call what scull-compile wrote ------------------===//

#include "scull/Compiler/AOT/LoadedLibrary.h"

#include "scull/Runtime/Interrupts.h"
#include "scull/Support/Text.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SHA256.h"
#include "llvm/TargetParser/Host.h"

#include <map>
#include <mutex>

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;
using namespace mlir::scull;

bool LoadedLibrary::isMachineCode(StringRef path) {
  // Reading a pipe would use it up.
  if (path == "-" || !sys::fs::is_regular_file(path))
    return false;
  auto start = MemoryBuffer::getFileSlice(path, 4, 0);
  return start && (*start)->getBuffer() == StringRef(ELF::ElfMagic);
}

/// The name of the function that gives the file's `ScullLibrary`.
static Expected<std::string> findDescriptor(MemoryBufferRef bytes) {
  auto file = object::ELF64LEObjectFile::create(bytes);
  if (!file)
    return makeError("it is damaged: {0}", toString(file.takeError()));
  if (file->getELFFile().getHeader().e_type != ELF::ET_DYN)
    return makeError("it is no shared library: compile with --emit=shared");
  Triple host(sys::getProcessTriple());
  if (file->getArch() != host.getArch())
    return makeError("it is for {0}, and this machine is {1}",
                     Triple::getArchTypeName(file->getArch()),
                     host.getArchName());
  std::vector<std::string> names;
  for (const object::ELFSymbolRef &symbol : file->getDynamicSymbolIterators())
    if (StringRef name = expectedToOptional(symbol.getName()).value_or("");
        name.starts_with("scull_") && name.ends_with("_library"))
      names.push_back(name.str());
  if (names.size() != 1)
    return makeError("it holds {0} of Scull's, and must hold one",
                     countOf(std::ssize(names), "program"));
  return names.front();
}

static std::vector<TensorSpec> toSpecs(ArrayRef<ScullTensorType> types) {
  std::vector<TensorSpec> specs;
  for (const ScullTensorType &type : types)
    for (const ElementInfo &info : getElementInfos())
      if (info.dlpack.code == type.dtype.code &&
          info.dlpack.bits == type.dtype.bits)
        specs.push_back({info.type, {type.shape, type.shape + type.rank}});
  return specs;
}

/// The system would take a path that it has seen for the library that was there
/// then, so it gets a copy under a name that is never used again.
Expected<LoadedLibrary> LoadedLibrary::load(MemoryBufferRef bytes) {
  static std::mutex mutex;
  // By the hash of their files.
  static std::map<std::array<uint8_t, 32>, LoadedLibrary> opened;
  std::scoped_lock lock(mutex);
  auto hash = SHA256::hash(arrayRefFromStringRef(bytes.getBuffer()));
  if (auto known = opened.find(hash); known != opened.end())
    return known->second;
  Expected<std::string> symbol = findDescriptor(bytes);
  if (!symbol)
    return symbol.takeError();
  int copy = memfd_create(symbol->substr(0, 200).c_str(), MFD_CLOEXEC);
  if (copy < 0 || write(copy, bytes.getBufferStart(), bytes.getBufferSize()) !=
                      std::ssize(bytes.getBuffer())) {
    std::error_code code = errnoAsErrorCode();
    close(copy);
    return errorCodeToError(code);
  }
  void *handle =
      dlopen(formatv("/proc/self/fd/{0}", copy).str().c_str(), RTLD_NOW);
  if (!handle) {
    close(copy);
    return makeError("{0}", dlerror());
  }
  auto *describe = reinterpret_cast<const ScullLibrary *(*)()>(
      dlsym(handle, symbol->c_str()));
  if (!describe)
    return makeError("it does not define {0}", *symbol);
  if (int32_t version = describe()->abiVersion; version > SCULL_ABI_VERSION)
    return makeError(
        "it has version {0} of the interface, and this Scull knows "
        "only those up to {1}",
        version, int(SCULL_ABI_VERSION));
  if (Error error = toError(scullAdoptPools(describe())))
    return error;
  LoadedLibrary &result = opened[hash];
  const ScullLibrary &library = *(result.library = describe());
  result.arguments = toSpecs(ArrayRef(library.arguments, library.numArguments));
  result.results = toSpecs(ArrayRef(library.results, library.numResults));
  result.argumentNames.resize(library.numArguments);
  result.resultNames.resize(library.numResults);
  std::string prefix = symbol->substr(0, symbol->rfind('_'));
  if (auto *getModel = reinterpret_cast<const ScullModel *(*)()>(
          dlsym(handle, (prefix + "_model").c_str()))) {
    result.model = getModel();
    std::copy_n(result.model->argumentNames, library.numArguments,
                result.argumentNames.begin());
    std::copy_n(result.model->resultNames, library.numResults,
                result.resultNames.begin());
  }
  result.setAllocator = reinterpret_cast<decltype(setAllocator)>(
      dlsym(handle, (prefix + "_set_allocator").c_str()));
  if (auto *setCheck = reinterpret_cast<decltype(&scullSetInterruptCheck)>(
          dlsym(handle, (prefix + "_set_interrupt_check").c_str())))
    setCheck([]() -> int { return scullIsInterrupted(); });
  return result;
}

/// The copy that is loaded lies in no folder.
Error LoadedLibrary::openWeights(StringRef libraryPath) const {
  if (!model || !model->weightsFile)
    return Error::success();
  SmallString<128> path;
  if (std::error_code code = sys::fs::real_path(libraryPath, path))
    return errorCodeToError(code);
  sys::path::remove_filename(path);
  sys::path::append(path, model->weightsFile);
  return toError(model->openWeights(path.c_str()), library->error);
}

Expected<LoadedLibrary> LoadedLibrary::open(StringRef path) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false,
                                    /*IsVolatile=*/true);
  Expected<LoadedLibrary> loaded =
      file ? load(**file) : errorCodeToError(file.getError());
  if (Error error = loaded ? loaded->openWeights(path) : loaded.takeError())
    return makeError("cannot open '{0}': {1}", path,
                     toString(std::move(error)));
  return loaded;
}

template <typename Function, typename Outputs>
Error LoadedLibrary::invoke(Function function, ArrayRef<DLTensor> inputs,
                            Outputs outputs) const {
  if (Error error = toError(scullShareSettings(library)))
    return error;
  if (ScullAllocator allocator = scullGetAllocator(); setAllocator)
    setAllocator(allocator.allocate, allocator.host);
  return toError(
      function(inputs.data(), std::ssize(inputs), outputs, library->numResults),
      library->error);
}

Error LoadedLibrary::describe(ArrayRef<DLTensor> inputs,
                              DLTensor *outputs) const {
  return invoke(library->shapes, inputs, outputs);
}

Error LoadedLibrary::run(ArrayRef<DLTensor> inputs,
                         const DLTensor *outputs) const {
  return invoke(library->run, inputs, outputs);
}

Error LoadedLibrary::call(ArrayRef<DLTensor> inputs,
                          DLManagedTensor **outputs) const {
  return handleErrors(invoke(library->call, inputs, outputs),
                      [&](const OutOfMemory &) {
                        // The library can empty no pools but its own.
                        scullTrimMemory();
                        return invoke(library->call, inputs, outputs);
                      });
}

Expected<std::vector<Tensor>>
LoadedLibrary::operator()(ArrayRef<Tensor> inputs) const {
  return callWithTensors(inputs, results,
                         [&](ArrayRef<DLTensor> given, DLManagedTensor **made) {
                           return call(given, made);
                         });
}
