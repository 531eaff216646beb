//===- CallTest.cpp - Arguments, results and failures of a call -----------===//

#include "Support.h"

#include <array>
#include <cstring>
#include <numeric>
#include <thread>

using namespace scull::test;
using Values = std::vector<int32_t>;

constexpr std::array<int64_t, 2> kAnyRows = {-1, 3};
constexpr ScullTensorType kMatrix = {kI32, 2, kAnyRows.data()};

static const void *lastArgument;

/// The identity on tensor<?x3xi32>.
static void copyRows(ScullFrame *frame, const int64_t *words) {
  const auto *argument = toPointer<const int32_t>(words[0]);
  lastArgument = argument;
  std::array<int64_t, 2> shape = {words[1], 3};
  auto *result = static_cast<int32_t *>(scullRtResult(frame, 0, shape.data()));
  launch(frame, words[1] * 3,
         [&](int64_t task, void *) { result[task] = argument[task]; });
}

namespace {
class Call : public testing::Test {
protected:
  Call() { std::iota(storage.begin(), storage.end(), 0); }

  ScullStatus call() {
    // A failure must overwrite whatever was here.
    DLManagedTensor stale = {argument};
    DLManagedTensor *raw = &stale;
    ScullStatus status = scullCall(&function, &argument, 1, &raw, 1);
    EXPECT_EQ(raw == nullptr, status != SCULL_OK);
    result.reset(status == SCULL_OK ? raw : nullptr);
    return status;
  }
  Values getValues() {
    if (call() != SCULL_OK)
      return {-1};
    auto *data = static_cast<int32_t *>(result->dl_tensor.data);
    return {data, data + result->dl_tensor.shape[0] * 3};
  }
  testing::AssertionResult isRefused(std::string_view words) {
    return failsWith(call(), SCULL_INVALID_ARGUMENT, words);
  }

  ScullFunction function = {copyRows, 1, 1, &kMatrix, &kMatrix};
  std::array<int32_t, 16> storage;
  std::array<int64_t, 2> shape = {2, 3}, strides = {3, 1};
  DLTensor argument = {.data = storage.data(),
                       .device = {kDLCPU, 0},
                       .ndim = 2,
                       .dtype = kI32,
                       .shape = shape.data(),
                       .strides = strides.data()};
  Owned result;
};
} // namespace

TEST_F(Call, ADenseArgumentIsNotCopied) {
  EXPECT_EQ(getValues(), (Values{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(lastArgument, storage.data());

  // The stride of a dimension of size 1 means nothing.
  shape[0] = 1;
  strides[0] = 99;
  argument.byte_offset = 8;
  EXPECT_EQ(getValues(), (Values{2, 3, 4}));
  EXPECT_EQ(lastArgument, &storage[2]);

  argument.strides = nullptr;
  EXPECT_EQ(getValues(), (Values{2, 3, 4}));
  EXPECT_EQ(lastArgument, &storage[2]);
}

TEST_F(Call, AResultGoesToItsDestination) {
  Values place(6, -1);
  DLTensor destination = argument;
  destination.data = place.data();
  const DLTensor *destinations = &destination;
  DLManagedTensor *raw = nullptr;
  auto callInto = [&] {
    return scullCallInto(&function, &argument, 1, &destinations, &raw, 1);
  };
  std::array<int64_t, 2> tooSmall = {1, 3};
  destination.shape = tooSmall.data();
  EXPECT_EQ(callInto(), SCULL_INVALID_ARGUMENT);
  EXPECT_EQ(place, Values(6, -1));

  destination.shape = shape.data();
  EXPECT_EQ(callInto(), SCULL_OK);
  EXPECT_EQ(place, (Values{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(raw, nullptr);
}

TEST_F(Call, AnyStridesWork) {
  strides = {1, 2};
  EXPECT_EQ(getValues(), (Values{0, 2, 4, 1, 3, 5}));
  strides = {8, 2};
  EXPECT_EQ(getValues(), (Values{0, 2, 4, 8, 10, 12}));
  strides = {0, 1};
  EXPECT_EQ(getValues(), (Values{0, 1, 2, 0, 1, 2}));
  strides = {-3, -1};
  argument.byte_offset = 5 * sizeof(int32_t);
  EXPECT_EQ(getValues(), (Values{5, 4, 3, 2, 1, 0}));
}

TEST_F(Call, AnUnalignedArgumentIsReadInPlace) {
  alignas(4) std::array<char, 25> bytes;
  std::memcpy(&bytes[1], storage.data(), 24);
  argument.data = &bytes[1];
  EXPECT_EQ(getValues(), (Values{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(lastArgument, argument.data);
}

TEST_F(Call, AnEmptyArgumentNeedsNoData) {
  shape[0] = 0;
  argument.data = nullptr;
  EXPECT_EQ(getValues(), Values());
}

TEST_F(Call, WrongCountsAreRefused) {
  std::array<DLManagedTensor *, 2> results;
  EXPECT_TRUE(failsWith(scullCall(&function, nullptr, 0, results.data(), 1),
                        SCULL_INVALID_ARGUMENT, "not 0 and 1"));
  EXPECT_TRUE(failsWith(scullCall(&function, &argument, 1, results.data(), 2),
                        SCULL_INVALID_ARGUMENT, "not 1 and 2"));
}

TEST_F(Call, WrongTypesAreRefused) {
  argument.dtype = {kDLFloat, 32, 1};
  EXPECT_TRUE(isRefused("argument 0 must be ?x3xi32, but is 2x3xf32"));
  argument.dtype = {kDLInt, 64, 1};
  EXPECT_TRUE(isRefused("but is 2x3xi64"));
  argument.dtype = {kDLUInt, 32, 1};
  EXPECT_TRUE(isRefused("but is 2x3xui32"));
  argument.dtype = {kDLInt, 32, 4};
  EXPECT_TRUE(isRefused("argument 0 must be"));
}

TEST_F(Call, WrongShapesAreRefused) {
  shape = {3, 2};
  EXPECT_TRUE(isRefused("must be ?x3xi32, but is 3x2xi32"));
  shape = {-2, 3};
  EXPECT_TRUE(isRefused("argument 0 has the negative size -2"));
  shape = {2, 3};
  argument.ndim = 1;
  EXPECT_TRUE(isRefused("but is 2xi32"));
}

TEST_F(Call, AnotherDeviceIsRefused) {
  argument.device.device_type = kDLOpenCL;
  EXPECT_TRUE(isRefused("argument 0 is not on the CPU"));
}

TEST_F(Call, EveryResultMustBeSet) {
  function.code = [](ScullFrame *, const int64_t *) {};
  EXPECT_TRUE(isRefused("leaves a result unset"));
}

TEST_F(Call, AFailedRequirementStopsTheCall) {
  function.code = [](ScullFrame *frame, const int64_t *words) {
    copyRows(frame, words);
    std::array<int64_t, 2> values = {words[1], -7};
    scullRtRequire(frame, 1, "this one holds", nullptr);
    scullRtRequire(frame, 0, "100%s of {} and {}", values.data());
    scullRtRequire(frame, 0, "this one comes too late", nullptr);
    EXPECT_EQ(scullRtArena(frame, 64), nullptr);
    launch(frame, 1, [](int64_t, void *) { ADD_FAILURE(); });
  };
  EXPECT_TRUE(isRefused("100%s of 2 and -7"));
  function.code = copyRows;
  EXPECT_EQ(call(), SCULL_OK);
}

TEST_F(Call, EachThreadHasItsOwnMessage) {
  argument.ndim = 1;
  ScullStatus status = call();
  std::thread([] { scullSetNumThreads(-1); }).join();
  EXPECT_TRUE(failsWith(status, SCULL_INVALID_ARGUMENT, "argument 0"));
}

TEST_F(Call, ACopyIsDenseAndOutlivesItsSource) {
  strides = {1, 2};
  DLManagedTensor *raw = nullptr;
  ASSERT_EQ(scullCopy(&argument, &raw), SCULL_OK);
  Owned copy(raw);
  storage.fill(0);
  shape.fill(0);
  argument = copy->dl_tensor;
  EXPECT_EQ(getValues(), (Values{0, 2, 4, 1, 3, 5}));
  EXPECT_EQ(lastArgument, argument.data);
}

namespace {
/// Keeps its argument's first element from the first call, and fails if that is
/// negative.
struct Keeping : testing::Test {
  ~Keeping() override { Owned owner(kept); }

  static void code(ScullFrame *frame, const int64_t *words) {
    int32_t given = *toPointer<int32_t>(words[0]);
    auto *buffer = static_cast<int32_t *>(scullRtKeep(frame, sizeof(given)));
    launch(frame, scullRtIsFirst(frame),
           [&](int64_t, void *) { *buffer = given; });
    if (auto during = std::exchange(meanwhile, nullptr))
      during();
    launch(frame, 1, [&](int64_t, void *) { seen = *buffer; });
    scullRtRequire(frame, given >= 0, "negative", nullptr);
  }
  int32_t call(int32_t given) {
    DLTensor argument = {.data = &given, .device = {kDLCPU, 0}, .dtype = kI32};
    return scullCall(&function, &argument, 1, nullptr, 0) ? -1 : seen;
  }

  static inline int32_t seen = 0;
  static inline std::function<void()> meanwhile;
  DLManagedTensor *kept = nullptr;
  ScullTensorType type = {kI32};
  ScullFunction function = {code, 1, 0, &type, nullptr, nullptr, &kept};
};
} // namespace

TEST_F(Keeping, WhatTheFirstCallToSucceedPreparesStays) {
  EXPECT_EQ(call(-5), -1);
  EXPECT_EQ(kept, nullptr);
  EXPECT_EQ(call(2), 2);
  EXPECT_EQ(call(3), 2);
}

TEST_F(Keeping, FirstCallsThatOverlapHaveBuffersOfTheirOwn) {
  meanwhile = [&] { EXPECT_EQ(call(7), 7); };
  EXPECT_EQ(call(2), 2);
  EXPECT_EQ(call(3), 7);
}

TEST_F(Keeping, WithNoPlaceToKeepThemEachCallIsTheFirst) {
  function.kept = nullptr;
  EXPECT_EQ(call(2), 2);
  EXPECT_EQ(call(3), 3);
}
