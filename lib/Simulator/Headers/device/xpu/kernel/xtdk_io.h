//===- xtdk_io.h - Printing from a kernel -----------------------*- C++ -*-===//
//
// Kernels that print nothing include this too. `printf` and `memdump` are not
// simulated, so a call of either does not compile.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "xpu/kernel/xtdk.h"
