// Turn raw values into one-byte bin codes.
#include "columns.cuh"

// A block takes BINNING_FEATURES features of `tile_rows` rows. `is_mixed` starts as zeros.
extern "C" __global__ void __launch_bounds__(BLOCK)
    bin_tiles(Dataset data, i64 n_rows, i64 tile_rows, u8* codes, u32* is_mixed) {
    __shared__ double all_edges[BINNING_FEATURES][BLOCK + 1];  // the odd length spreads the banks
    __shared__ u32 found_mixed[BINNING_FEATURES][MASK_WORDS];
    const i64 n_groups = (data.n_features + BINNING_FEATURES - 1) / BINNING_FEATURES;
    const i64 first_feature = blockIdx.x % n_groups * BINNING_FEATURES;
    const i64 first_row = blockIdx.x / n_groups * tile_rows;
    const int width = int(min(i64(BINNING_FEATURES), data.n_features - first_feature));

    // Neighbouring threads take neighbouring features, so that rows are read and written whole.
    const int j = threadIdx.x % width, turn = threadIdx.x / width, n_turns = blockDim.x / width;
    const bool is_active = turn < n_turns;
    const i64 feature = first_feature + j, first_bin = data.offsets[feature];
    const int missing_code = int(data.offsets[feature + 1] - first_bin) - 1;
    double* edges = all_edges[j];
    if (is_active) {
        for (int code = turn; code < missing_code; code += n_turns) {
            edges[code] = data.edges[first_bin + code];
        }
        for (int word = turn; word < MASK_WORDS; word += n_turns) found_mixed[j][word] = 0;
    }
    __syncthreads();

    const Column column = data.columns[feature];
    const i64 stop_row = is_active ? min(first_row + tile_rows, n_rows) : 0;
    for (i64 row = first_row + turn; row < stop_row; row += n_turns) {
        const double value = value_at(column, row);
        int code = 0;
        for (int step = BLOCK / 2; step > 0; step /= 2) {
            if (code + step < missing_code && value >= edges[code + step]) code += step;
        }
        if (value != value) {
            code = missing_code;
        } else if (value != edges[code]) {
            atomicOr(&found_mixed[j][code >> 5], 1u << (code & 31));
        }
        codes[row * data.n_features + feature] = u8(code);
    }
    __syncthreads();
    for (int word = turn; is_active && word < MASK_WORDS; word += n_turns) {
        atomicOr(&is_mixed[feature * MASK_WORDS + word], found_mixed[j][word]);
    }
}
