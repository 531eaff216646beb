//===- FileKind.cpp - Name the files that Scull cannot read ---------------===//

#include "scull/Support/FileKind.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

#include <string_view>

using namespace llvm;
using namespace std::literals;
using mlir::scull::FileKind;

/// Enough to tell every kind, so that a large file is not read.
constexpr size_t kHeadBytes = 4096;

constexpr StringLiteral kUnpack = "unpack it first";
constexpr StringLiteral kSaveAgain = "save it as UTF-8";

namespace {
struct Signature {
  size_t offset;
  std::string_view bytes;
  StringRef name, advice;
};
} // namespace

/// The first that matches counts.
constexpr Signature kSignatures[] = {
    {0, "\x93NUMPY", "a NumPy .npy file"},
    {0, "ML\xEFR", "MLIR bytecode", "scull-opt can turn it into text"},
    {0, "BC\xC0\xDE", "LLVM bitcode"},
    {0, "\177ELF", "machine code (ELF)"},
    {0, "\xCF\xFA\xED\xFE", "machine code for macOS"},
    {0, "MZ\x90", "machine code for Windows"},
    {0, "!<arch>\n", "a static library"},
    {0, "\x03\x02\x23\x07", "a SPIR-V module"},
    {0, "\0asm"sv, "a WebAssembly module"},
    {0, "GGUF", "a GGUF model"},
    {0, "\x89HDF\r\n\x1A\n", "an HDF5 file"},
    {4, "TFL3", "a TensorFlow Lite model"},
    {4, "ORTM", "an ONNX Runtime model"},
    {4, "ET12", "an ExecuTorch program"},
    {0, "MATLAB ", "a MATLAB file"},
    {0, "PAR1", "a Parquet file"},
    {0, "ARROW1", "an Arrow file"},
    {0, "SQLite format 3", "an SQLite database"},
    {0, "\x1F\x8B", "compressed with gzip", kUnpack},
    {0, "BZh", "compressed with bzip2", kUnpack},
    {0, "\3757zXZ", "compressed with xz", kUnpack},
    {0, "\x28\xB5\x2F\xFD", "compressed with zstd", kUnpack},
    {0, "\x04\x22\x4D\x18", "compressed with LZ4", kUnpack},
    {0, "7z\xBC\xAF", "a 7z archive", kUnpack},
    {0, "Rar!\x1A", "a RAR archive", kUnpack},
    {257, "ustar\0"sv, "a tar archive", kUnpack},
    {257, "ustar  \0"sv, "a tar archive", kUnpack},
    {0, "%PDF-", "a PDF document"},
    {0, "\x89PNG", "a PNG image"},
    {0, "\xFF\xD8\xFF", "a JPEG image"},
    {0, "\xFF\xFE\0\0"sv, "UTF-32 text", kSaveAgain},
    {0, "\0\0\xFE\xFF"sv, "UTF-32 text", kSaveAgain},
    {0, "\xFF\xFE", "UTF-16 text", kSaveAgain},
    {0, "\xFE\xFF", "UTF-16 text", kSaveAgain},
    {0, "version https://git-lfs.", "a Git LFS pointer",
     "git lfs pull fetches the file itself"},
};

/// By the name of its first member, which follows a header of 30 bytes.
static FileKind identifyZip(StringRef head) {
  StringRef member;
  if (head.size() >= 30)
    member = head.substr(30, support::endian::read16le(head.data() + 26));
  if (member.ends_with(".npy"))
    return {"a zip archive of NumPy arrays (.npz)"};
  if (member.ends_with(".pkl") || member.contains("/data/"))
    return {"a PyTorch checkpoint (a zip archive)"};
  return {"a zip archive"};
}

/// From protocol 2 on, a pickle starts with its number.
static std::optional<FileKind> identifyPickle(StringRef head,
                                              StringRef extension) {
  if (head.size() < 3 || head[0] != '\x80' || head[1] < 2 || head[1] > 5)
    return std::nullopt;
  if (head.take_front(32).contains("\x8A\x0A\x6C\xFC\x9C\x46"))
    return FileKind{"a PyTorch checkpoint (a pickle)"};
  return FileKind{extension == ".pdparams" || extension == ".pdopt"
                      ? "a pickle from paddle.save"
                      : "a Python pickle"};
}

/// A protocol buffer that starts with a small `ir_version`, and goes on with
/// another field of ONNX's `ModelProto`.
static bool isONNX(StringRef head) {
  return head.size() > 2 && head[0] == 0x08 && head[1] > 0 && head[1] < 32 &&
         StringRef("\x12\x1A\x22\x28\x32\x3A\x42").contains(head[2]);
}

/// Without a byte-order mark, every other byte of ASCII is 0.
static bool isUTF16(StringRef head) {
  auto isWide = [](StringRef text) {
    for (size_t at = 0; at + 1 < text.size(); at += 2)
      if (text[at + 1] || !(isPrint(text[at]) || isSpace(text[at])))
        return false;
    return text.size() > 4;
  };
  return isWide(head.take_front(16)) ||
         (head.starts_with("\0"sv) && isWide(head.substr(1, 16)));
}

static std::optional<FileKind> identifyBinary(StringRef head,
                                              StringRef extension) {
  // The length of its header comes first, and may look like any signature.
  if (head.substr(4).starts_with("\0\0\0\0{"sv))
    return FileKind{"a safetensors file"};
  for (const Signature &known : kSignatures)
    if (head.substr(known.offset).starts_with(known.bytes))
      return FileKind{known.name, known.advice};
  if (head.starts_with("PK\x03\x04") || head.starts_with("PK\x05\x06"))
    return identifyZip(head);
  if (isONNX(head))
    return FileKind{"an ONNX model", "a model's name must end in .onnx, and "
                                     "scull-translate prints it as a program"};
  if (isUTF16(head))
    return FileKind{"UTF-16 text", kSaveAgain};
  return identifyPickle(head, extension);
}

static bool startsAsMLIR(StringRef text) {
  for (text = text.ltrim(); text.starts_with("//"); text = text.ltrim())
    text = text.drop_until([](char c) { return c == '\n' || c == '\r'; });
  // An alias, a result, a dictionary of resources, or an op.
  return text.empty() ||
         Regex(R"(^([#!][A-Za-z_][^[:space:]]*[[:space:]]*=|%|\{-#|module|)"
               R"("?[a-z_]+\.[a-z_.]+("\(|[[:space:]]+[@%a-z])))")
             .match(text.take_front(kHeadBytes));
}

/// For the binary formats that have no signature.
static StringRef nameBinary(StringRef extension) {
  return StringSwitch<StringRef>(extension)
      .Case(".onnx", "an ONNX model")
      .Cases({".data", ".onnx_data"},
             "binary data, such as the weights beside an .onnx file")
      .Case(".pdiparams", "the weights of a Paddle program")
      .Case(".pdmodel", "a program of Paddle 2")
      .Case(".pb", "a protocol buffer, such as a TensorFlow graph")
      .Case(".mlmodel", "a Core ML model")
      .Case(".msgpack", "a MessagePack file")
      .Default("binary data");
}

static StringRef nameText(StringRef head, StringRef extension) {
  if (head.starts_with("<"))
    return head.contains_insensitive("html") ? "an HTML page" : "XML";
  if (head.starts_with("{") || head.starts_with("["))
    return "JSON";
  if (head.find_first_not_of("0123456789+-.eE,; \t\r\n") == StringRef::npos)
    return "a table of numbers in text";
  if (head.starts_with("HloModule"))
    return "an XLA HLO module";
  if (head.starts_with("; ModuleID"))
    return "LLVM IR";
  return StringSwitch<StringRef>(extension)
      .Cases({".csv", ".tsv"}, "a table in text (CSV)")
      .Cases({".c", ".cc", ".cpp", ".cu", ".h", ".xpu"}, "C or C++ source")
      .Case(".py", "Python source")
      .Case(".ll", "LLVM IR")
      .Case(".ptx", "PTX")
      .Case(".s", "assembly")
      .Case(".md", "Markdown")
      .Cases({".yaml", ".yml"}, "YAML")
      .Case(".pkl", "a Python pickle")
      .Default("");
}

std::optional<FileKind> mlir::scull::identifyFile(StringRef path,
                                                  StringRef contents) {
  std::string extension = sys::path::extension(path).lower();
  StringRef head = contents.take_front(kHeadBytes);
  if (std::optional<FileKind> kind = identifyBinary(head, extension))
    return kind;
  contents.consume_front("\xEF\xBB\xBF");
  if (startsAsMLIR(contents))
    return std::nullopt;
  head = contents.ltrim().take_front(kHeadBytes);
  if (head.starts_with("\x1B["))
    return FileKind{"text with a terminal's colour codes"};
  if (any_of(head.bytes(), [](uint8_t c) { return c < ' ' && !isSpace(c); }))
    return FileKind{nameBinary(extension)};
  if (head.starts_with("{") && head.contains("\"base_code\""))
    return FileKind{"a Paddle program",
                    "a model's name must end in .json, and scull-translate "
                    "prints it as a program"};
  if (StringRef name = nameText(head, extension); !name.empty())
    return FileKind{name, "", /*mayBeSource=*/!head.starts_with("<")};
  return std::nullopt;
}

std::string FileKind::explain(StringRef wanted) const {
  return ("it is " + name + ", not " + wanted + (advice.empty() ? "" : "; ") +
          advice)
      .str();
}
