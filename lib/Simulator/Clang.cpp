//===- Clang.cpp - Compile XPU sources to LLVM IR -------------------------===//

#include "Build.h"

#include "scull/Runtime/Interrupts.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

#include <map>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

static constexpr std::pair<StringLiteral, StringLiteral> kHeaders[] = {
#include "scull/SimulatorHeaders.inc"
};

static Expected<std::string> findClang() {
  if (const char *chosen = std::getenv("SCULL_CLANG"); chosen && *chosen) {
    ErrorOr<std::string> path = sys::findProgramByName(chosen);
    if (path && sys::fs::can_execute(*path))
      return *path;
    return makeError("SCULL_CLANG is '{0}', which cannot be run", chosen);
  }
  if (auto path = sys::findProgramByName("clang", {SCULL_LLVM_BINARIES}))
    return *path;
  for (StringRef name : {"clang-22", "clang"})
    if (auto path = sys::findProgramByName(name))
      return *path;
  return makeError("the XPU simulator needs clang 22: install it, or set "
                   "SCULL_CLANG to its path");
}

static Error save(const std::string &path, StringRef text) {
  std::error_code code =
      sys::fs::create_directories(sys::path::parent_path(path));
  if (!code) {
    raw_fd_ostream out(path, code);
    if (!code) {
      out << text;
      out.close();
      code = out.error();
      out.clear_error();
    }
  }
  if (code)
    return makeError("cannot write {0}: {1}", path, code.message());
  return Error::success();
}

namespace {
/// A temporary folder, and the runs of clang in it, which overlap.
class Workshop {
public:
  Workshop(StringRef clang, StringRef folder, const IncludeFolders &includes)
      : clang(clang), folder(folder), includes(includes) {}

  Error saveSources(ArrayRef<SourceFile> files);
  void startDevice(const Hardware &target);
  void startHost();
  Error finish();
  Expected<sim::Modules> load(LLVMContext &context) const;

private:
  struct Job {
    sys::ProcessInfo process;
    std::string log, problem;
  };

  void start(std::vector<std::string> arguments, StringRef ownFolder);
  std::string getOwnFolder(StringRef file) const {
    return includes.own.lookup(sys::path::filename(file));
  }

  std::string clang, folder;
  const IncludeFolders &includes;
  std::vector<std::string> deviceFiles, hostFiles;
  std::vector<Job> jobs;
};
} // namespace

Error Workshop::saveSources(ArrayRef<SourceFile> files) {
  for (auto [path, text] : kHeaders)
    if (Error error = save(folder + "/" + path.str(), text))
      return error;
  StringSet<> names;
  for (const SourceFile &file : files) {
    StringRef name = file.name;
    if (name.empty() || name.contains('/') || name.contains('\0'))
      return makeError("'{0}' is not the name of a file", name);
    if (!names.insert(name).second)
      return makeError("two files are named '{0}'", name);
    std::string path = folder + "/sources/" + file.name;
    if (name.ends_with_insensitive(".xpu"))
      deviceFiles.push_back(path);
    bool isHost = name.ends_with_insensitive(".cpp");
    if (isHost)
      hostFiles.push_back(path);
    Expected<std::string> text = isHost || name.ends_with_insensitive(".h")
                                     ? sim::rewriteLaunches(file)
                                     : file.text;
    if (!text)
      return text.takeError();
    if (Error error = save(path, *text))
      return error;
  }
  if (hostFiles.empty())
    return makeError("there is no host code: no file's name ends in .cpp");
  return Error::success();
}

void Workshop::start(std::vector<std::string> arguments, StringRef ownFolder) {
  arguments.insert(arguments.begin(), clang);
  // Last, so that the simulator's headers hide the vendor's. Clang would take a
  // path that starts with = for one in its sysroot.
  auto include = [&](StringRef path) {
    arguments.push_back(
        ((sys::path::is_relative(path) ? "-I./" : "-I") + path).str());
  };
  if (!ownFolder.empty())
    include(ownFolder);
  for_each(includes.shared, include);
  Job &job = jobs.emplace_back();
  job.log = formatv("{0}/{1}.log", folder, jobs.size());
  job.process = sys::ExecuteNoWait(
      clang, SmallVector<StringRef>(arguments.begin(), arguments.end()),
      std::nullopt, {StringRef(), job.log, job.log}, 0, &job.problem);
}

void Workshop::startDevice(const Hardware &target) {
  // Without the driver, one process compiles many files. wasm32 has the card's
  // sizes of types and passes vectors whole; -O1 only marks variables' scopes.
  std::vector<std::string> arguments = {"-cc1",
                                        "-triple",
                                        "wasm32",
                                        "-emit-llvm-bc",
                                        "-std=c++11",
                                        "-O1",
                                        "-disable-llvm-passes",
                                        "-disable-llvm-verifier",
                                        "-relaxed-aliasing",
                                        "-fno-builtin",
                                        "-ffp-contract=off",
                                        "-flax-vector-conversions=none",
                                        "-debug-info-kind=line-tables-only",
                                        "-nostdsysteminc",
                                        "-nobuiltininc",
                                        "-Werror=integer-overflow",
                                        "-Werror=return-type",
                                        "-Werror=shift-count-overflow",
                                        "-ferror-limit",
                                        "5",
                                        "-I" + folder + "/device",
                                        "-D__" + target.arch.upper() + "__",
                                        "-xc++"};
  std::map<std::string, std::vector<std::string>> byFolder;
  for (const std::string &file : deviceFiles)
    byFolder.try_emplace(getOwnFolder(file), arguments)
        .first->second.push_back(file);
  for (auto &[ownFolder, all] : byFolder)
    start(std::move(all), ownFolder);
}

void Workshop::startHost() {
  for (const std::string &file : hostFiles)
    start({"-c", "-emit-llvm", "-std=c++11", "-O0", "-fPIC", "-w",
           "-ffp-contract=off", "-ferror-limit=5", "-I" + folder + "/host",
           "-xc++", file, "-o", file + ".bc"},
          getOwnFolder(file));
}

/// Leaves the process's status to be collected.
static bool waitUnlessInterrupted(pid_t process) {
  constexpr useconds_t kPause = 2000;
  siginfo_t ended = {};
  while (!waitid(P_PID, process, &ended, WEXITED | WNOHANG | WNOWAIT) &&
         !ended.si_pid) {
    if (scullIsInterrupted())
      return false;
    usleep(kPause);
  }
  return true;
}

Error Workshop::finish() {
  std::string report;
  bool isInterrupted = false;
  for (Job &job : jobs) {
    isInterrupted = isInterrupted || !waitUnlessInterrupted(job.process.Pid);
    if (isInterrupted && job.process.Pid)
      kill(job.process.Pid, SIGKILL);
    if (job.process.Pid &&
        sys::Wait(job.process, std::nullopt, &job.problem).ReturnCode == 0)
      continue;
    report += "\n" + job.problem;
    if (auto log = MemoryBuffer::getFile(job.log))
      report += (*log)->getBuffer().rtrim();
  }
  if (isInterrupted)
    return makeError("interrupted");
  if (report.empty())
    return Error::success();
  for (const char *part : {"/sources/", "/device/", "/host/"})
    report = join(split(report, folder + part), "");
  return makeError("clang cannot compile the sources:{0}", report);
}

static Expected<std::unique_ptr<Module>> readModule(const Twine &path,
                                                    LLVMContext &context) {
  auto buffer = MemoryBuffer::getFile(path);
  if (!buffer)
    return makeError("clang wrote no {0}", sys::path::filename(path.str()));
  return parseBitcodeFile(**buffer, context);
}

/// The linker would end the process on finding this.
static Error checkDistinct(const Module &first, const Module &second) {
  auto isStrong = [](const GlobalValue *value) {
    return value && value->hasExternalLinkage() && !value->isDeclaration();
  };
  for (const GlobalValue &value : second.global_values())
    if (isStrong(&value) && isStrong(first.getNamedValue(value.getName())))
      return makeError("two host files define '{0}'",
                       demangle(value.getName()));
  return Error::success();
}

Expected<sim::Modules> Workshop::load(LLVMContext &context) const {
  sim::Modules modules;
  for (StringRef file : deviceFiles)
    if (Error error = readModule(file.drop_back(3) + "bc", context)
                          .moveInto(modules.device.emplace_back()))
      return error;
  for (StringRef file : hostFiles) {
    auto module = readModule(file + ".bc", context);
    if (!module)
      return module.takeError();
    if (!modules.host)
      modules.host = std::move(*module);
    else if (Error error = checkDistinct(*modules.host, **module))
      return error;
    else if (Linker::linkModules(*modules.host, std::move(*module)))
      return makeError("cannot link {0}", sys::path::filename(file));
  }
  return modules;
}

Expected<sim::Modules> sim::compile(ArrayRef<SourceFile> files,
                                    const Hardware &target,
                                    const IncludeFolders &includeFolders,
                                    LLVMContext &context) {
  for (StringRef path : includeFolders.shared)
    if (!sys::fs::is_directory(path))
      return makeError("there is no folder '{0}' to include files from", path);
  Expected<std::string> clang = findClang();
  if (!clang)
    return clang.takeError();
  SmallString<128> folder;
  if (std::error_code code =
          sys::fs::createUniqueDirectory("scull-xpu", folder))
    return makeError("cannot make a temporary folder: {0}", code.message());
  scope_exit cleanUp(
      [&] { std::ignore = sys::fs::remove_directories(folder); });

  Workshop workshop(*clang, folder, includeFolders);
  if (Error error = workshop.saveSources(files))
    return error;
  workshop.startDevice(target);
  workshop.startHost();
  if (Error error = workshop.finish())
    return error;
  return workshop.load(context);
}
