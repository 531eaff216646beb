//===- Standalone.h - What a library knows of its program -------*- C++ -*-===//
//
// The compiler defines `scullProgram`, and links it with a copy of the runtime.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_RUNTIME_STANDALONE_H
#define SCULL_RUNTIME_STANDALONE_H

#include "scull/Runtime/Lifetime.h"
#include "scull/Runtime/Runtime.h"

#include <array>

namespace scull::runtime {

/// An extension of x86-64: its name in LLVM, and where CPUID reports it.
struct Extension {
  enum Register : uint8_t { EAX, EBX, ECX, EDX };

  const char *name;
  uint32_t leaf;
  Register word;
  uint8_t bit;
  /// The registers that the system must save for it, as XCR0 names them.
  uint8_t state = 0;
};

/// A library uses no others, so that it can check all that it uses.
constexpr auto kExtensions = std::to_array<Extension>({
    {"sse3", 1, Extension::ECX, 0},
    {"ssse3", 1, Extension::ECX, 9},
    {"sse4.1", 1, Extension::ECX, 19},
    {"sse4.2", 1, Extension::ECX, 20},
    {"popcnt", 1, Extension::ECX, 23},
    {"avx", 1, Extension::ECX, 28, 0x06},
    {"f16c", 1, Extension::ECX, 29, 0x06},
    {"fma", 1, Extension::ECX, 12, 0x06},
    {"avx2", 7, Extension::EBX, 5, 0x06},
    {"bmi", 7, Extension::EBX, 3},
    {"bmi2", 7, Extension::EBX, 8},
    {"avx512f", 7, Extension::EBX, 16, 0xe6},
    {"avx512dq", 7, Extension::EBX, 17, 0xe6},
    {"avx512bw", 7, Extension::EBX, 30, 0xe6},
    {"avx512vl", 7, Extension::EBX, 31, 0xe6},
});

/// How the file of a library's weights starts.
struct WeightsHeader {
  bool operator==(const WeightsHeader &) const = default;

  std::array<char, 16> magic = std::to_array("Scull weights 1");
  /// Of the weights, and the size of the whole file.
  uint64_t digest = 0;
  int64_t bytes = 0;
};

struct Program {
  /// Its weights have no data, but their offsets in the file.
  ScullFunction function;
  const char *name;
  /// A bit for each of `kExtensions` that the code uses.
  int64_t extensions;
  /// Those of the arguments, the weights and the results. Null if no result may
  /// overwrite an argument.
  const ScullLifetime *lifetimes;
  /// Those of the arguments, then those of the results.
  const char *const *names;
  /// Without a folder, or null.
  const char *weightsFile;
  WeightsHeader weightsHeader;
};

} // namespace scull::runtime

extern "C" const scull::runtime::Program scullProgram;

#endif // SCULL_RUNTIME_STANDALONE_H
