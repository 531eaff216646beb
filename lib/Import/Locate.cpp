//===- Locate.cpp - Find the main file of a model -------------------------===//

#include "Locate.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
namespace fs = llvm::sys::fs;
namespace paths = llvm::sys::path;

constexpr std::array<StringRef, 5> kPaddleExtensions = {
    ".json", ".pdiparams", ".pdmodel", ".pdopt", ".pdparams"};

static std::string getExtension(StringRef path) {
  return paths::extension(path).lower();
}

/// In the order of their names. Hidden ones, such as macOS adds, are left out.
static std::vector<std::string> listFiles(StringRef folder) {
  std::vector<std::string> files;
  std::error_code code;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, code), end;
       !code && entry != end; entry.increment(code)) {
    llvm::SmallString<128> path(folder);
    paths::append(path, paths::filename(entry->path()));
    if (!paths::filename(path).starts_with(".") && !fs::is_directory(path))
      files.emplace_back(path);
  }
  llvm::sort(files);
  return files;
}

/// The files that are `prefix` and one of `extensions`, in either case.
static std::vector<std::string> findBeside(StringRef prefix,
                                           ArrayRef<StringRef> extensions) {
  std::vector<std::string> files = listFiles(paths::parent_path(prefix));
  llvm::erase_if(files, [&](StringRef file) {
    return paths::stem(file) != paths::filename(prefix) ||
           !llvm::is_contained(extensions, getExtension(file));
  });
  return files;
}

bool Model::isModel(StringRef path) {
  std::string extension = getExtension(path);
  return extension == ".onnx" ||
         llvm::is_contained(kPaddleExtensions, extension) ||
         fs::is_directory(path) ||
         (!path.empty() && !fs::exists(path) &&
          !findBeside(path, kPaddleExtensions).empty());
}

/// A folder may have other JSON, such as a tokeniser's.
static bool isPaddleProgram(StringRef path) {
  return getExtension(path) == ".json" && fs::is_regular_file(path) &&
         FileBytes::open(path, "the file").bytes.contains("\"base_code\"");
}

/// `path` as one word of a shell.
static std::string quote(StringRef path) {
  return "'" + llvm::join(llvm::split(path, '\''), "'\\''") + "'";
}

static std::string findInFolder(StringRef folder) {
  std::vector<std::string> files = listFiles(folder), models;
  llvm::copy_if(files, std::back_inserter(models), [](StringRef file) {
    return getExtension(file) == ".onnx" || isPaddleProgram(file);
  });
  if (models.empty())
    llvm::copy_if(files, std::back_inserter(models), [](StringRef file) {
      return getExtension(file) == ".pdmodel";
    });
  if (models.empty())
    refuse("the folder holds no .onnx file and no program of Paddle's");
  if (models.size() > 1)
    refuse("the folder holds several models, so name one of them: {0}",
           llvm::join(llvm::map_to_vector(models,
                                          [](StringRef model) {
                                            return toPrintable(
                                                paths::filename(model));
                                          }),
                      ", "));
  return models.front();
}

std::pair<std::string, ModelFormat> importer::locateModel(StringRef given) {
  std::string path =
      fs::is_directory(given) && findBeside(given, {".json"}).empty()
          ? findInFolder(given)
          : given.str();
  std::string extension = getExtension(path);
  if (extension == ".onnx")
    return {path, ModelFormat::ONNX};
  if (extension == ".json" && fs::exists(path))
    return {path, ModelFormat::PIR};
  StringRef prefix = path;
  if (extension == ".pdiparams" || extension == ".pdmodel")
    prefix = prefix.drop_back(extension.size());
  std::vector<std::string> programs = findBeside(prefix, {".json"});
  if (llvm::is_contained(programs, (prefix + ".json").str()))
    return {(prefix + ".json").str(), ModelFormat::PIR};
  if (programs.size() > 1)
    refuse("'{0}' and '{1}' differ only in case: remove one", programs[0],
           programs[1]);
  if (!programs.empty())
    return {programs.front(), ModelFormat::PIR};
  if (std::vector<std::string> old = findBeside(prefix, {".pdmodel"});
      !old.empty())
    lack("it is in the format of Paddle 2. With Paddle 3, this converts it:\n"
         "  python -c \"import sys, paddle; core = paddle.base.core; "
         "old = core.ProgramDesc(open(sys.argv[1], 'rb').read()); "
         "core.serialize_pir_program(paddle.pir.translate_to_pir(old), "
         "sys.argv[2])\" {0} {1}",
         quote(old.front()), quote((prefix + ".json").str()));
  if (extension == ".pdparams" || extension == ".pdopt")
    lack("it is a pickle from paddle.save, with no program in it: use "
         "paddle.jit.save");
  refuse("there is no program from paddle.jit.save there");
}
