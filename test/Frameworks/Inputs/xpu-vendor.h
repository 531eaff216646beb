// What Paddle's headers name of the vendor's, beyond the simulator's runtime.h.
// It serves only to compile against them.

#pragma once

using XPUEvent = void *;
struct float16 {};
struct bfloat16 {};
namespace baidu::xpu::api {
struct Context;
}

// The vendor's runtime offers these names of CUDA's.
using cudaStream_t = struct Stream *;
using cudaEvent_t = struct Event *;
struct cudaDeviceProp {};
enum cudaError_t { cudaSuccess, cudaErrorNotReady };
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *, unsigned, int);
cudaError_t cudaStreamDestroy(cudaStream_t);
cudaError_t cudaStreamQuery(cudaStream_t);
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned);
