// Kernels that must compute the right answer and raise no alarm.
#include "scan.cuh"

constexpr int kBlock = 256;
using u64 = unsigned long long;

extern "C" __global__ void __launch_bounds__((kBlock), 1)
    block_sums(const double* __restrict__ values, long long n, double* sums) {
    __shared__ double partial[kBlock];
    const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    partial[threadIdx.x] = i < n ? values[i] : 0.0;
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x >= half) return;
        partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    sums[blockIdx.x] = partial[0];
}

#define TYPED_KERNELS(suffix, T)                                                      \
    extern "C" __global__ void scan_##suffix(T* values) {                             \
        T& value = values[blockIdx.x * blockDim.x + threadIdx.x];                     \
        value = block_scan(value);                                                    \
    }                                                                                 \
    extern "C" __global__ void shuffle_##suffix(const T* values, int width, T* out) { \
        const T value = values[threadIdx.x];                                          \
        out += 4 * threadIdx.x;                                                       \
        out[0] = __shfl_sync(kAllLanes, value, 11, width);                            \
        out[1] = __shfl_up_sync(kAllLanes, value, 3, width);                          \
        out[2] = __shfl_down_sync(kAllLanes, value, 3, width);                        \
        out[3] = __shfl_xor_sync(kAllLanes, value, 5, width);                         \
    }

TYPED_KERNELS(int32, int)
TYPED_KERNELS(uint64, u64)
TYPED_KERNELS(float32, float)
TYPED_KERNELS(float64, double)

extern "C" __global__ void votes(const int* values, unsigned* out) {
    const int value = values[threadIdx.x];
    out += 7 * threadIdx.x;
    out[0] = __ballot_sync(kAllLanes, value);
    out[1] = __any_sync(kAllLanes, value);
    out[2] = __all_sync(kAllLanes, value);
    out[3] = __match_any_sync(kAllLanes, value);
    out[4] = __syncthreads_count(value);
    out[5] = __syncthreads_or(value);
    out[6] = __syncthreads_and(value);
}

// Each half of a warp reverses its values, in step with itself only.
extern "C" __global__ void reverse_halves(unsigned char* values) {
    __shared__ unsigned char staged[kBlock];
    staged[threadIdx.x] = values[threadIdx.x];
    __syncwarp(threadIdx.x % warpSize < 16 ? 0x0000ffffu : 0xffff0000u);
    values[threadIdx.x] = staged[threadIdx.x ^ 15];
    __syncwarp();
    staged[threadIdx.x ^ 31] = 0;
}

extern "C" __global__ void histogram(const unsigned char* bins, int n, u64* counts) {
    __shared__ unsigned local[256];
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) local[bin] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        atomicAdd(&local[bins[i]], 1u);
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) atomicAdd(&counts[bin], local[bin]);
}

extern "C" __global__ void atomics(const long long* values, long long* out) {
    const long long value = values[blockIdx.x * blockDim.x + threadIdx.x];
    u64* bits = reinterpret_cast<u64*>(out);
    atomicMin(&out[0], value);
    atomicMax(&out[1], value);
    atomicOr(&bits[2], value & 0xff0);
    for (u64 seen = 0, expected = 1; seen != expected;) {
        expected = seen;
        seen = atomicCAS(&bits[3], expected, expected + value);
    }
    atomicAdd(&bits[5], atomicExch(&bits[4], value));
}

extern "C" __global__ void take_tickets(int* counter, int* tickets) {
    tickets[blockIdx.x * blockDim.x + threadIdx.x] = atomicAdd(counter, 1);
}

struct Axpy {
    const double* x;
    double* y;
    double a;
    int n;
};

extern "C" __global__ void axpy(bool negate, Axpy job, short offset, void* unused) {
    const auto scaled = [&](int i) { return job.a * job.x[i]; };
    const int i = threadIdx.x;
    if (i < job.n) job.y[i] = (negate ? -scaled(i) : scaled(i)) + job.y[i] + offset;
}

struct Padded {
    char tag;
    double values[4];
};

__device__ __noinline__ Padded doubled(Padded record) {
    for (double& value : record.values) value *= 2;
    return record;
}

extern "C" __global__ void copy_structs(Padded* copied, Padded* returned) {
    __shared__ Padded records[32];
    records[threadIdx.x].tag = threadIdx.x;
    for (int i = 0; i < 4; ++i) records[threadIdx.x].values[i] = threadIdx.x + i;
    __syncthreads();
    copied[threadIdx.x] = records[31 - threadIdx.x];
    returned[threadIdx.x] = doubled(records[threadIdx.x]);
    __syncthreads();
    memcpy(&records[threadIdx.x], &returned[31 - threadIdx.x], sizeof(Padded));
    copied[threadIdx.x].tag += records[threadIdx.x].tag;
}

struct Small {
    int value;
    char tag;
};

extern "C" __global__ void copy_small_structs(Small* copied) {
    __shared__ Small records[32];
    records[threadIdx.x].value = threadIdx.x;
    records[threadIdx.x].tag = 1;
    __syncthreads();
    copied[threadIdx.x] = records[31 - threadIdx.x];
}

__constant__ int kSigns[2] = {1, -1};

extern "C" __global__ void bit_functions(const u64* values, long long* out) {
    const u64 value = values[threadIdx.x];
    out += 7 * threadIdx.x;
    out[0] = __popc(value);
    out[1] = __popcll(value);
    out[2] = __clz(value);
    out[3] = __clzll(value);
    out[4] = __ffs(value);
    out[5] = __umul64hi(value, 1000);
    out[6] = kSigns[value % 2];
}

extern "C" __global__ void real_functions(const double* values, double* out) {
    const double x = values[threadIdx.x];
    out += 8 * threadIdx.x;
    out[0] = sqrt(fabs(x));
    out[1] = rint(x);
    out[2] = floor(x);
    out[3] = fmin(x, 1.0);
    out[4] = max(x, 1.0);
    out[5] = nextafter(x, 0.0);
    out[6] = isnan(x) + 2 * isinf(x);
    out[7] = __longlong_as_double(__double_as_longlong(x)) + __int_as_float(__float_as_int(x));
}

// Each thread loads 16 bytes at once, and the block hands them back in reverse.
extern "C" __global__ void reverse_vectors(uint4* vectors) {
    extern __shared__ unsigned words[];
    const uint4 own = __ldg(vectors + threadIdx.x);
    const auto reversed = [](unsigned word) { return __byte_perm(word, 0, 0x0123); };
    reinterpret_cast<uint4*>(words)[blockDim.x - 1 - threadIdx.x] =
        make_uint4(reversed(own.w), reversed(own.z), reversed(own.y), reversed(own.x));
    __syncthreads();
    vectors[threadIdx.x] = reinterpret_cast<uint4*>(words)[threadIdx.x];
}
