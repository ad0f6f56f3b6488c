// The part of CUDA C++ that the emulator offers, included ahead of each .cu file.
// Overloads follow CUDA's own, so that a call which NVRTC refuses is refused here as well.
#pragma once

#include "abi.h"

// g++ does not instrument structs that a call passes or returns, so kernels inline every call.
#define __global__ __attribute__((flatten, noipa))
#define __noinline__
#define __forceinline__ inline
#define __device__
#define __host__
#define __constant__
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
// Other threads write through the same pointer during a barrier, which C's restrict forbids.
#define __restrict__
// Blocks run one at a time. Without `used`, a variable that is never written would fold to zero.
#define __shared__ static __attribute__((used))
// `build.py` points each `extern __shared__` array here.
extern "C" {
alignas(16) __shared__ char emulator_dynamic_shared[emulator::kMaxSharedBytes];
}

// Constant as far as any one thread can tell, which also keeps it from being instrumented.
EMULATOR_API const emulator::Position emulator_position;
#define threadIdx (emulator_position.thread)
#define blockIdx (emulator_position.block)
#define blockDim (emulator_position.block_size)
#define gridDim (emulator_position.grid_size)
constexpr int warpSize = emulator::kWarpSize;

using size_t = __SIZE_TYPE__;
using ptrdiff_t = __PTRDIFF_TYPE__;

#include "arithmetic.h"
#include "atomics.h"
#include "collectives.h"
#include "vectors.h"
