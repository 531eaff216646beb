//===- xdnn.h - The products of the vendor's library ------------*- C++ -*-===//

#pragma once

#include "xpu/runtime.h"

#include <stdlib.h>
#include <type_traits>

/// Both products, with a step between rows and one between matrices.
extern "C" int scull_xpu_multiply(const char *name, const void *context,
                                  const int64_t (&sizes)[4],
                                  const float *const (&matrices)[3],
                                  const int64_t (&steps)[6], bool x_trans,
                                  bool w_trans, float alpha, float beta);
extern "C" void scull_xpu_count_contexts(int change);

namespace baidu {
namespace xpu {
namespace api {

enum Error_t {
  SUCCESS = 0,
  INVALID_PARAM = 1,
  RUNTIME_ERROR = 2,
  NO_ENOUGH_WORKSPACE = 3,
  NOT_IMPLEMENT = 4,
};

struct Context {
  void set_stream(XPUStream stream) { xpu_stream = stream; }

  XPUStream xpu_stream;
};

inline Context *create_context() {
  scull_xpu_count_contexts(1);
  return static_cast<Context *>(calloc(1, sizeof(Context)));
}

inline void destroy_context(Context *ctx) {
  scull_xpu_count_contexts(-1);
  free(ctx);
}

struct Activation_t {
  enum act_enum { LINEAR = 0, RELU = 1 };
  Activation_t(act_enum type) : type(type) {}

  act_enum type;
};

template <typename TX, typename TW, typename TY, typename TGEMM>
int fc_fusion(Context *ctx, const TX *x, const TW *w, TY *y, int64_t m,
              int64_t n, int64_t k, bool x_trans, bool w_trans,
              const float *x_maxptr, const float *w_maxptr, float *y_maxptr,
              int64_t ldx, int64_t ldw, int64_t ldy, float alpha, float beta,
              const float *bias, const Activation_t &act) {
  if (!std::is_same<TGEMM, float>::value || x_maxptr || w_maxptr || y_maxptr ||
      bias || act.type != Activation_t::LINEAR)
    return NOT_IMPLEMENT;
  return scull_xpu_multiply("fc_fusion", ctx, {1, m, n, k}, {x, w, y},
                            {ldx, 0, ldw, 0, ldy, 0}, x_trans, w_trans, alpha,
                            beta);
}

template <typename TX, typename TW, typename TY, typename TGEMM>
int fc_batched(Context *ctx, int64_t batch_size, bool x_trans, bool w_trans,
               int64_t m, int64_t n, int64_t k, float alpha, const TX *x,
               int64_t stride_a, const TW *w, int64_t stride_b, float beta,
               TY *y, int64_t stride_c, const float *x_maxptr,
               const float *w_maxptr) {
  if (!std::is_same<TGEMM, float>::value || x_maxptr || w_maxptr)
    return NOT_IMPLEMENT;
  return scull_xpu_multiply(
      "fc_batched", ctx, {batch_size, m, n, k}, {x, w, y},
      {x_trans ? m : k, stride_a, w_trans ? k : n, stride_b, n, stride_c},
      x_trans, w_trans, alpha, beta);
}

} // namespace api
} // namespace xpu
} // namespace baidu
