//===- ProductSchedule.h - How a contraction meets registers ----*- C++ -*-===//
//
// A register tile holds a few rows of the result, each a few vectors long. For
// each term it loads those vectors of one factor, and multiplies them by one
// element of the other for each row. A panel is the part of the first factor
// that is as wide as a tile.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_TARGET_CPU_PRODUCTSCHEDULE_H
#define SCULL_LIB_TARGET_CPU_PRODUCTSCHEDULE_H

#include "ProductTile.h"
#include "scull/Dialect/Plan/IR/Contraction.h"
#include "scull/Target/CPU/Hardware.h"

namespace mlir::scull::cpu {

/// Terms are summed in blocks, those in groups, and those in sections. Nothing
/// else decides the order, so nothing else changes a bit of a result. A block
/// of one panel is also what is packed at a time.
constexpr int64_t kBlockTerms = 64;
/// A sum of so few terms has blocks of half the length, or its error would be
/// over twice that of a library that keeps a sum in each lane.
constexpr int64_t kFewTerms = 2 * kBlockTerms - 1;
constexpr int64_t kGroupTerms = 8 * kBlockTerms;
constexpr int64_t kSectionTerms = 64 * kGroupTerms;

/// On a phase whose panels are packed already: its innermost column loop, the
/// input that is packed, and the width of a panel. That input's strides lead to
/// the start of each panel, within which the columns are contiguous.
constexpr StringLiteral kPanelsAttr = "cpu.panels";

struct ProductSchedule {
  ProductSchedule(linalg::GenericOp phase, const plan::Factors &factors,
                  const Hardware &target);

  /// How the panels reach the registers.
  enum class Source : uint8_t {
    /// Loaded from where they are, and transposed in registers if need be.
    InPlace,
    /// Copied by each task into scratch memory, which may transpose them.
    Copied,
    /// Laid out for all tasks: by the first call, if they are fixed.
    Packed
  };

  int64_t getWidth() const { return vectors * lanes; }
  /// Gives `phase` its `kPanelsAttr`.
  void markAsPacked(linalg::GenericOp phase) const;

  /// The factor that is loaded as vectors, and the other one.
  plan::Factor panel, other;
  /// Each loop has one of these parts, and each list starts with the outermost.
  /// The columns are contiguous in all operands, and the lanes run along them.
  SmallVector<unsigned> outerLoops, rowLoops, columnLoops, summedLoops;
  /// Whether the other factor has the columns too, as in a depthwise
  /// convolution. It is then loaded as vectors as well.
  bool isDepthwise = false;
  std::optional<SharedWindow> window;
  Source source = Source::Copied;
  /// Whether the panel's columns are not contiguous where it is stored.
  bool isTransposed = false;
  /// Whether the other factor is copied into scratch memory too.
  bool copiesOther = false;
  int64_t lanes = 1, vectors = 1, rows = 1;
};

} // namespace mlir::scull::cpu

#endif // SCULL_LIB_TARGET_CPU_PRODUCTSCHEDULE_H
