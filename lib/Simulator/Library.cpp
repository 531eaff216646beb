//===- Library.cpp - The matrix products of the vendor's library ----------===//

#include "Device.h"

#include <cstring>

using namespace llvm;
using namespace mlir::scull::xpu::sim;

/// The library's statuses.
constexpr int kInvalidParameter = 1, kRuntimeError = 2;
/// The products of such sizes cannot overflow.
constexpr int64_t kMostElements = INT32_MAX;

namespace {
/// One operand, as it lies in memory.
struct Matrices {
  int64_t locate(int64_t matrix, int64_t row) const {
    return (matrix * matrixStep + row * rowStep) * int64_t(sizeof(float));
  }
  int64_t getRowBytes() const { return columns * int64_t(sizeof(float)); }

  StringRef name;
  Pointer start;
  int64_t rows, columns, rowStep, matrixStep;
  int64_t bytes = 0;
  Allocation *allocation = nullptr;
};
} // namespace

static std::string findProblem(Device &device, Matrices &operand, int64_t batch,
                               bool isRead) {
  if (operand.rowStep < operand.columns || operand.rowStep > kMostElements ||
      operand.matrixStep < 0 || operand.matrixStep > kMostElements ||
      (operand.name == "y" && batch > 1 &&
       operand.matrixStep < operand.rows * operand.rowStep))
    return "has rows that overlap, or a step out of range";
  if (batch * operand.matrixStep > kMostElements ||
      operand.rows * operand.rowStep > kMostElements)
    return "is too large";
  operand.bytes =
      operand.locate(batch - 1, operand.rows - 1) + operand.getRowBytes();
  if (std::string problem = device.findProblem(operand.start, operand.bytes);
      !problem.empty())
    return problem;
  if (operand.start.getOffset() % sizeof(float) != 0)
    return "is misaligned";
  operand.allocation = &device.allocations[operand.start.getIndex()];
  const uint8_t *defined =
      operand.allocation->getDefined() + operand.start.getOffset();
  for (int64_t row = 0; isRead && row < batch * operand.rows; ++row)
    if (std::memchr(defined +
                        operand.locate(row / operand.rows, row % operand.rows),
                    0, operand.getRowBytes()))
      return "is uninitialised";
  return {};
}

static float *getRow(const Matrices &operand, int64_t matrix, int64_t row) {
  return reinterpret_cast<float *>(operand.allocation->getData() +
                                   operand.start.getOffset() +
                                   operand.locate(matrix, row));
}

int Device::multiply(const Multiplication &call) {
  auto [batch, m, n, k] = call.sizes;
  auto refuse = [&](const Twine &problem) {
    fail((call.name + ": " + problem).str());
    return kInvalidParameter;
  };
  // What follows a failed launch would only trip over its missing results.
  if (status != Success)
    return Success;
  if (isInjected("library"))
    return kRuntimeError;
  if (!call.context)
    return refuse("the context is null");
  if (any_of(call.sizes,
             [](int64_t size) { return size < 1 || size > kMostElements; }))
    return refuse("a size is below 1, or too large");
  auto describe = [&](StringRef name, size_t index, int64_t rows,
                      int64_t columns, bool isTransposed) {
    return Matrices{name,
                    call.matrices[index],
                    isTransposed ? columns : rows,
                    isTransposed ? rows : columns,
                    call.steps[2 * index],
                    call.steps[2 * index + 1]};
  };
  Matrices x = describe("x", 0, m, k, call.isXTransposed),
           w = describe("w", 1, k, n, call.isWTransposed),
           y = describe("y", 2, m, n, false);
  for (Matrices *each : {&x, &w, &y})
    if (std::string problem =
            ::findProblem(*this, *each, batch, each != &y || call.beta != 0);
        !problem.empty())
      return refuse(each->name + " " + problem);
  for (const Matrices &factor : {x, w}) {
    if (factor.start.bits < y.start.bits + y.bytes &&
        y.start.bits < factor.start.bits + factor.bytes)
      return refuse("y overlaps " + factor.name);
    factor.allocation->readUntil = nextWait;
  }
  y.allocation->writtenUntil = nextWait;
  counters.libraryFlops += 2 * batch * m * n * k;

  // The library does not say in which order it sums, so no order is favoured.
  std::vector<double> row(k), sums(n);
  for (int64_t matrix = 0; matrix < batch; ++matrix) {
    for (int64_t i = 0; i < m; ++i) {
      for (int64_t term = 0; term < k; ++term)
        row[term] = call.isXTransposed ? getRow(x, matrix, term)[i]
                                       : getRow(x, matrix, i)[term];
      std::ranges::fill(sums, 0);
      for (int64_t outer = 0; outer < w.rows; ++outer) {
        const float *elements = getRow(w, matrix, outer);
        for (int64_t inner = 0; inner < w.columns; ++inner)
          if (call.isWTransposed)
            sums[outer] += row[inner] * elements[inner];
          else
            sums[inner] += row[outer] * elements[inner];
      }
      float *results = getRow(y, matrix, i);
      for (int64_t j = 0; j < n; ++j)
        results[j] =
            static_cast<float>(call.alpha * sums[j] +
                               (call.beta != 0 ? call.beta * results[j] : 0));
      std::memset(y.allocation->getDefined() + y.start.getOffset() +
                      y.locate(matrix, i),
                  0xff, y.getRowBytes());
    }
  }
  return Success;
}
