// Matrix products by the vendor's library, XDNN.

#ifndef SCULL_PRODUCTS_H
#define SCULL_PRODUCTS_H

#include "scull-host.h"
#include "xpu/xdnn.h"

namespace {

// Each matrix of `y` becomes the product of an m x k one of `x` and a k x n one
// of `w`. All are dense. The last type asks for arithmetic in f32.
inline bool multiply(Call &call, long long batch, long long m, long long n,
                     long long k, const float *x, bool isXTransposed,
                     const float *w, bool isWTransposed, float *y) {
  namespace xdnn = baidu::xpu::api;
  if (batch == 0 || m == 0 || n == 0 || k == 0)
    return true;
  if (!call.library) {
    xdnn::Context *own = xdnn::create_context();
    if (!own)
      return call.called("create_context", SCULL_XPU_RUNTIME_ERROR);
    own->set_stream(call.stream);
    call.library = own;
    call.closeLibrary = [](void *library) {
      xdnn::destroy_context(static_cast<xdnn::Context *>(library));
    };
  }
  auto *context = static_cast<xdnn::Context *>(call.library);
  if (batch > 1)
    return call.called("fc_batched",
                       xdnn::fc_batched<float, float, float, float>(
                           context, batch, isXTransposed, isWTransposed, m, n,
                           k, /*alpha=*/1, x, m * k, w, k * n, /*beta=*/0, y,
                           m * n, nullptr, nullptr));
  return call.called(
      "fc_fusion",
      xdnn::fc_fusion<float, float, float, float>(
          context, x, w, y, m, n, k, isXTransposed, isWTransposed, nullptr,
          nullptr, nullptr, isXTransposed ? m : k, isWTransposed ? k : n, n,
          /*alpha=*/1, /*beta=*/0, nullptr, xdnn::Activation_t::LINEAR));
}

} // namespace

#endif // SCULL_PRODUCTS_H
