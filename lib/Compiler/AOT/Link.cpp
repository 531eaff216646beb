//===- Link.cpp - Make a shared library of objects ------------------------===//

#include "Parts.h"

#include "lld/Common/Driver.h"
#include "scull/Support/OutputFile.h"
#include "scull/Support/Text.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/InterfaceStub/ELFObjHandler.h"
#include "llvm/InterfaceStub/IFSStub.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/FileSystem.h"

#include <mutex>

LLD_HAS_DRIVER(elf)

/// lld's link-time optimiser names Polly, which Debian's LLVM archives lack.
/// Only machine code is linked here, so a plugin without passes serves.
LLVM_LIBRARY_VISIBILITY llvm::PassPluginLibraryInfo getPollyPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Polly", "", [](llvm::PassBuilder &) {}};
}

using namespace llvm;
using mlir::scull::makeError;

/// The system's libraries that `objects` call.
static std::vector<std::string>
listNeeded(ArrayRef<std::unique_ptr<object::ObjectFile>> objects) {
  // The last two are part of libc only from glibc 2.34 on.
  std::vector<std::string> names = {"libm.so.6", "libc.so.6", "libdl.so.2",
                                    "libpthread.so.0"};
  // These convert f16 where no instruction does.
  auto isConversion = [](const object::SymbolRef &symbol) {
    StringRef name = cantFail(symbol.getName());
    return name.starts_with("__extend") || name.starts_with("__trunc");
  };
  if (any_of(objects, [&](const auto &object) {
        return any_of(object->symbols(), isConversion);
      }))
    names.emplace_back("libgcc_s.so.1");
  return names;
}

static Error runLinker(ArrayRef<std::string> words) {
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  std::string messages;
  raw_string_ostream out(messages);
  auto arguments = map_to_vector(
      words, [](const std::string &word) { return word.c_str(); });
  if (lld::lldMain(arguments, out, out, {{lld::Gnu, &lld::elf::link}}).retCode)
    return makeError("linking failed: {0}", StringRef(messages).rtrim());
  return Error::success();
}

Expected<std::string>
mlir::scull::aot::linkShared(ArrayRef<std::string> objects, StringRef soname) {
  SmallVector<std::unique_ptr<object::ObjectFile>> parsed;
  SmallVector<SourceFile> files;
  for (auto [index, bytes] : enumerate(objects)) {
    files.push_back({formatv("part{0}.o", index), bytes});
    if (Error error = object::ObjectFile::createELFObjectFile({bytes, "part"})
                          .moveInto(parsed.emplace_back()))
      return error;
  }
  SmallString<128> folder;
  if (std::error_code code = sys::fs::createUniqueDirectory("scull", folder))
    return makeError("cannot make a temporary folder: {0}", code.message());
  scope_exit removeFolder(
      [&] { std::ignore = sys::fs::remove_directories(folder); });
  auto getPath = [&](StringRef name) { return (folder + "/" + name).str(); };
  if (Error error = writeFiles(folder, files))
    return error;

  // Workers may be running its code when the library is closed.
  std::vector<std::string> words = {"ld.lld",
                                    "-shared",
                                    "-znodelete",
                                    "-znow",
                                    "--gc-sections",
                                    "--eh-frame-hdr",
                                    "--build-id",
                                    "--threads=1",
                                    "-Bsymbolic-non-weak-functions",
                                    ("--soname=" + soname).str(),
                                    "--output=" + getPath("program.so")};
  for (const SourceFile &file : files)
    words.push_back(getPath(file.name));
  // An empty library of the right name makes the linker record the need for it.
  for (const std::string &name : listNeeded(parsed)) {
    ifs::IFSStub stub;
    stub.SoName = name;
    stub.Target = {
        .Arch = cast<object::ELFObjectFileBase>(*parsed.front()).getEMachine(),
        .Endianness = ifs::IFSEndiannessType::Little,
        .BitWidth = ifs::IFSBitWidthType::IFS64};
    if (Error error =
            ifs::writeBinaryStub(words.emplace_back(getPath(name)), stub))
      return error;
  }
  if (Error error = runLinker(words))
    return error;
  auto library = MemoryBuffer::getFile(getPath("program.so"));
  if (!library)
    return makeError("linking failed: {0}", library.getError().message());
  return (*library)->getBuffer().str();
}
