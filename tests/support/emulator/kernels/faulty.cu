// One planted fault per kernel. Each runs as 2 blocks of 64 threads on 128 initialised ints, and a
// comment gives the kind of fault on each line where it may be reported.
#include "scan.cuh"

#define KERNEL(name) extern "C" __global__ void name(int* data)
#define MINE data[blockIdx.x * blockDim.x + threadIdx.x]

struct Record {
    int fields[12];
};

KERNEL(missing_barrier) {
    __shared__ int staged[64];
    staged[threadIdx.x] = 0;
    __syncthreads();
    staged[threadIdx.x] = MINE;       // data race
    MINE = staged[63 - threadIdx.x];  // data race
}

KERNEL(missing_barrier_before_reuse) {
    __shared__ int value;
    if (threadIdx.x == 0) value = 1;
    __syncthreads();
    MINE = value;  // data race
    __syncwarp();
    if (threadIdx.x == 0) value = 2;  // data race
}

KERNEL(missing_barrier_after_atomics) {
    __shared__ int count;
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    atomicAdd(&count, 1);                // data race
    if (threadIdx.x == 0) MINE = count;  // data race
}

KERNEL(shuffle_as_barrier) {
    __shared__ int staged[64];
    staged[threadIdx.x] = 1;
    const int value = __shfl_xor_sync(kAllLanes, 1, 1);
    MINE = value + staged[threadIdx.x ^ 1];  // data race
}

KERNEL(syncwarp_of_other_lanes) {
    __shared__ int staged[64];
    staged[threadIdx.x] = 0;
    __syncthreads();
    staged[threadIdx.x] = 1;  // data race
    __syncwarp(threadIdx.x % warpSize < 16 ? 0x0000ffffu : 0xffff0000u);
    MINE = staged[threadIdx.x ^ 16];  // data race
}

KERNEL(race_between_blocks) {
    if (threadIdx.x == 0) data[0] += 1;  // data race
}

KERNEL(race_of_byte_and_word) {
    if (blockIdx.x == 0 && threadIdx.x == 0) data[0] = 1;                           // data race
    if (blockIdx.x == 1 && threadIdx.x == 0) reinterpret_cast<char*>(data)[3] = 1;  // data race
}

KERNEL(read_past_the_end) {
    const int* __restrict__ next = &MINE + 1;
    if (threadIdx.x == 63) MINE = *next;  // out of bounds
}

KERNEL(write_before_the_start) {
    if (threadIdx.x == 0) (&MINE)[-1] = 0;  // out of bounds
}

KERNEL(struct_past_the_end) {
    Record* records = reinterpret_cast<Record*>(data);
    if (blockIdx.x + threadIdx.x == 0) records[0] = records[10];  // out of bounds
}

KERNEL(past_shared_array) {
    __shared__ int first[64], second[64];
    int* staged = MINE ? first : second;
    staged[threadIdx.x + 1] = 1;  // out of bounds
}

KERNEL(past_local_array) {
    int local[4] = {};
    local[threadIdx.x % 5] = 1;  // out of bounds
    MINE = local[MINE];
}

KERNEL(misaligned) {
    *reinterpret_cast<long long*>(data + 1) = 0;  // misaligned access
}

// The first block to run would leave the value behind for the second.
KERNEL(stale_shared_memory) {
    __shared__ int value;
    if (threadIdx.x != 0) return;
    if (atomicAdd(data, 1) == 0) value = 1;
    __syncthreads();
    data[1 + blockIdx.x] = value;  // uninitialised memory
}

KERNEL(uninitialised_struct) {
    __shared__ Record record;
    if (blockIdx.x + threadIdx.x > 0) return;
    *reinterpret_cast<Record*>(data) = record;  // uninitialised memory
}

KERNEL(half_initialised_sum) {
    __shared__ unsigned long long sums[64];
    reinterpret_cast<unsigned*>(sums)[2 * threadIdx.x] = 0;
    atomicAdd(&sums[threadIdx.x], 1);  // uninitialised memory
}

KERNEL(shift_by_width) {
    MINE = 1u << (threadIdx.x % warpSize + 1);  // undefined shift
}

KERNEL(divergent_barrier) {
    if (threadIdx.x < 32) {
        __syncthreads();  // divergent barrier
    } else {
        __syncthreads();  // divergent barrier
    }
}

KERNEL(ballot_by_some_lanes) {
    if (threadIdx.x < 16) MINE = __ballot_sync(kAllLanes, 1);  // deadlock
    __syncthreads();
}

KERNEL(shuffle_from_returned_lane) {
    if (threadIdx.x >= 16) return;
    MINE = __shfl_down_sync(kAllLanes, 1, 1);  // divergent warp
}

KERNEL(wild_pointer) {
    *reinterpret_cast<int*>(MINE + 64LL) = 1;  // out of bounds
}

KERNEL(stack_overflow) {  // stack overflow
    volatile int local[1 << 18];
    local[MINE] = 1;
    MINE = local[0];
}

KERNEL(division_by_zero) {
    MINE = threadIdx.x / MINE;  // arithmetic error
}

KERNEL(endless_loop) {
    for (unsigned i = MINE; i != 1; i += 2) {
    }
    MINE = 1;
}

KERNEL(endless_barriers) {
    while (__syncthreads_or(threadIdx.x == 0)) {
    }
}

// Right in themselves; the tests choose their memory.
KERNEL(increment) { MINE += 1; }

KERNEL(reveal_shared_memory) {
    __shared__ int staged[64];
    MINE = staged[threadIdx.x];
    staged[threadIdx.x] = 0;
}

// These three are launched with a word of dynamic shared memory for each thread.
extern "C" __global__ void past_dynamic_shared(int* data) {
    extern __shared__ int words[];
    words[threadIdx.x + 1] = 1;  // out of bounds
}

extern "C" __global__ void stale_dynamic_shared(int* data) {
    extern __shared__ int words[];
    if (blockIdx.x == 0) words[threadIdx.x] = 1;
    atomicAdd(data, words[threadIdx.x]);  // uninitialised memory
}

extern "C" __global__ void race_in_dynamic_shared(int* data) {
    extern __shared__ int words[];
    words[threadIdx.x / 2] = threadIdx.x;  // data race
}

extern "C" __global__ void misaligned_vector_load(int* data) {
    atomicAdd(data, __ldg(reinterpret_cast<uint4*>(data + 2)).y);  // misaligned access
}

extern "C" __global__ void misaligned_vector_store(int* data) {
    *reinterpret_cast<uint4*>(data + 2) = make_uint4(1, 2, 3, 4);  // misaligned access
}
