// Work on the scores: the twin of scores.py, sums.py and quantiles.py in cpu/boost.
#include "block.cuh"
#include "boost/losses.cuh"
#include "boost/rows.cuh"

// A thread for each row.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    add_outputs(Dataset data, BoostData rows, i64 output, const BoostNode* nodes, const u8* sides) {
    const i64 row = grid_thread();
    if (row >= rows.n_rows) return;
    rows.scores[output * rows.n_rows + row] += nodes[leaf_of(nodes, sides, data, row)].output;
}

// `limbs` is (roles, 2 x SUM_BUCKETS) zeros. Blocks take turns at the rows.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    sum_losses(BoostData rows, const TreeSetup* setup, u64* limbs) {
    constexpr int N_LIMBS = (VALIDATION + 1) * 2 * SUM_BUCKETS;
    __shared__ u32 halves[2 * N_LIMBS];
    for (int i = threadIdx.x; i < 2 * N_LIMBS; i += blockDim.x) halves[i] = 0;
    __syncthreads();
    for (i64 row = grid_thread(); row < rows.n_rows; row += i64(gridDim.x) * blockDim.x) {
        const i64 bits = __double_as_longlong(weighed(rows, row, loss_of(rows, *setup, row)));
        const i64 exponent = bits >> 52 & 0x7ff;
        const i64 mantissa = (bits & ((1ll << 52) - 1)) | i64(exponent > 0) << 52;
        const i64 shifted = mantissa << (max(exponent, 1ll) & 7);
        const i64 amount = bits < 0 ? -shifted : shifted;
        u32* own = halves + 2 * (rows.roles[row] * SUM_BUCKETS + (exponent >> 3));
        add_in_halves(own, u64(amount & ((1ll << SUM_LIMB_BITS) - 1)), N_LIMBS);
        add_in_halves(own + 1, u64(amount >> SUM_LIMB_BITS), N_LIMBS);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < N_LIMBS; i += blockDim.x) {
        if (const u64 sum = join_halves(halves + i, N_LIMBS)) atomicAdd(limbs + i, sum);
    }
}

// A thread for each row. One that is not drawn gets the leaf -1.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    find_residuals(Dataset data, BoostData rows, const TreeSetup* setup, const BoostNode* nodes,
                   const u8* sides, i64* keys, i32* leaves) {
    const i64 row = grid_thread();
    if (row >= rows.n_rows) return;
    leaves[row] = is_drawn(rows, *setup, row) ? i32(leaf_of(nodes, sides, data, row)) : -1;
    keys[row] = i64(key_of(rows.targets[row] - rows.scores[row]) ^ SIGN_BIT);
}

// A thread for each row. `counts` is (nodes, 2, n_digits) zeros.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    count_digits(BoostData rows, const i64* keys, const i32* leaves, const i64* lowest, i64 shift,
                 i64 n_digits, u64* counts) {
    const i64 row = grid_thread();
    if (row >= rows.n_rows || leaves[row] < 0) return;
    const double weight = rows.weights ? fmax(rint(rows.weights[row] * WEIGHT_FACTOR), 1.0) : 1.0;
    for (i64 i = 2 * i64(leaves[row]); i < 2 * i64(leaves[row]) + 2; ++i) {
        const u64 digit = (u64(keys[row]) - u64(lowest[i])) >> shift;
        if (digit < u64(n_digits)) atomicAdd(counts + i * n_digits + digit, u64(weight));
    }
}
