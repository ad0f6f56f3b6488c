// Turn raw values into one-byte bin codes. Values are compared as integer keys, and float32 as keys
// of 32 bits, since most GPUs take many times as long over a double.
#include "block.cuh"
#include "columns.cuh"
#include "tiles.cuh"

constexpr u32 FLOAT_SIGN = 1u << 31, FLOAT_INFINITY = 0x7f800000u;

// As `key_of`, for the bits of a float32.
__device__ inline u32 short_key_of(u32 bits) {
    const u32 magnitude = bits & ~FLOAT_SIGN;
    if (magnitude > FLOAT_INFINITY) return ~0u;
    return bits > FLOAT_SIGN ? ~bits : bits | FLOAT_SIGN;
}

// Give each edge the key of the lowest float32 that reaches it. There is a thread for each.
extern "C" __global__ void __launch_bounds__(BLOCK)
    shorten_edges(const double* edges, i64 n_edges, u32* short_keys) {
    if (grid_thread() >= n_edges) return;
    const auto bits_of = [](u32 key) { return key & FLOAT_SIGN ? key ^ FLOAT_SIGN : ~key; };
    u32 low = short_key_of(FLOAT_SIGN | FLOAT_INFINITY), high = short_key_of(FLOAT_INFINITY);
    while (low < high) {
        const u32 middle = low + (high - low) / 2;
        if (widen(bits_of(middle)) >= edges[grid_thread()]) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    short_keys[grid_thread()] = short_key_of(bits_of(low));
}

// A block's shared memory, for VECTOR_CODES features.
struct Staging {
    u64 trees[VECTOR_CODES * BLOCK];  // the edges' keys, of either width
    Column columns[VECTOR_CODES];
    int missing_codes[VECTOR_CODES];
    u32 presumed[VECTOR_CODES][MASK_WORDS], found_mixed[VECTOR_CODES][MASK_WORDS];
    u32 codes[BLOCK][VECTOR_CODES / 4 + 1];  // by row; the odd length spreads the banks
};

// The features and the rows that one block bins.
struct Patch {
    i64 first_feature, first_row, stop_row;
    int width;
    // Whether neighbouring threads take neighbouring features, and not rows. They follow the
    // table's layout, so that their loads are coalesced.
    bool runs_across;

    // Return the place of a node of a feature's tree, such that neighbours use different banks.
    __device__ int place(int j, int node) const {
        return runs_across ? node * VECTOR_CODES + j : j * BLOCK + node;
    }
};

// Store the edges as a complete binary tree, level by level, with the lowest edge ahead of it. In
// a sorted array, the first probes of a binary search would all lie in one bank.
template <class Key, class EdgeKey>
__device__ void load_trees(const Patch& patch, const Dataset& data, Staging& staging,
                           EdgeKey edge_key) {
    const int code = threadIdx.x, node = code == 0 ? 0 : (BLOCK + code) >> __ffs(code);
    for (int j = 0; j < patch.width; ++j) {
        const i64 first_bin = data.offsets[patch.first_feature + j];
        reinterpret_cast<Key*>(staging.trees)[patch.place(j, node)] =
            code < staging.missing_codes[j] ? edge_key(first_bin + code) : ~Key(0);
    }
}

// Put the codes of BLOCK rows in `staging.codes`.
template <class Key, class ValueKey>
__device__ void find_codes(const Patch& patch, i64 first_row, Staging& staging,
                           ValueKey value_key) {
    const Key* trees = reinterpret_cast<const Key*>(staging.trees);
    const auto feature_at = [&](int step) -> int {
        return patch.runs_across ? threadIdx.x % VECTOR_CODES : step;
    };
    const auto row_at = [&](int step) -> int {
        return patch.runs_across ? (step * BLOCK + threadIdx.x) / VECTOR_CODES : threadIdx.x;
    };
    const auto is_cell = [&](int step) {
        return feature_at(step) < patch.width && first_row + row_at(step) < patch.stop_row;
    };
    constexpr int IN_FLIGHT = 4;  // loads that a thread starts before it uses the first
#pragma unroll 1
    for (int first = 0; first < VECTOR_CODES; first += IN_FLIGHT) {
        Key keys[IN_FLIGHT] = {};
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; ++i) {
            const int step = first + i;
            if (!is_cell(step)) continue;
            keys[i] = value_key(staging.columns[feature_at(step)], first_row + row_at(step));
        }
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; ++i) {
            const int step = first + i, j = feature_at(step);
            int code = 0;
            if (is_cell(step) && keys[i] == ~Key(0)) {
                code = staging.missing_codes[j];
            } else if (is_cell(step)) {
                Key edge = trees[patch.place(j, 0)];
                int node = 1;
#pragma unroll
                for (int level = 1; level < BLOCK; level *= 2) {
                    const Key probe = trees[patch.place(j, node)];
                    if (keys[i] >= probe) edge = probe;
                    node = 2 * node + (keys[i] >= probe);
                }
                code = node - BLOCK;
                if (keys[i] != edge && !has_bit(staging.presumed[j], code)) {
                    atomicOr(&staging.found_mixed[j][code >> 5], 1u << (code & 31));
                }
            }
            reinterpret_cast<u8*>(staging.codes[row_at(step)])[j] = u8(code);
        }
    }
}

// A thread stores one row of the staged codes, in both layouts.
__device__ inline void store_codes(const Patch& patch, i64 row, const Dataset& data,
                                   const Staging& staging, u8* by_row, u8* by_column) {
    if (row >= patch.stop_row) return;
    const u32* words = staging.codes[threadIdx.x];
    *reinterpret_cast<uint4*>(by_row + row * data.row_bytes + patch.first_feature) =
        make_uint4(words[0], words[1], words[2], words[3]);
    for (int j = 0; by_column && j < patch.width; ++j) {
        by_column[(patch.first_feature + j) * data.n_rows + row] =
            reinterpret_cast<const u8*>(words)[j];
    }
}

// A block takes VECTOR_CODES features of `tile_rows` rows. `is_mixed` starts as zeros, and gets
// the `presumed` bins too. `by_column` may be null.
extern "C" __global__ void __launch_bounds__(BLOCK)
    bin_tiles(Dataset data, const u32* short_keys, const u32* presumed, i64 tile_rows, u8* by_row,
              u8* by_column, u32* is_mixed) {
    __shared__ Staging staging;
    const i64 n_groups = divide_up(data.n_features, VECTOR_CODES);
    Patch patch;
    patch.first_feature = blockIdx.x % n_groups * VECTOR_CODES;
    patch.first_row = blockIdx.x / n_groups * tile_rows;
    patch.stop_row = min(patch.first_row + tile_rows, data.n_rows);
    patch.width = int(min(i64(VECTOR_CODES), data.n_features - patch.first_feature));
    const i64 stride = data.columns[patch.first_feature].stride;
    patch.runs_across = max(stride, -stride) > i64(sizeof(double));

    const int j = threadIdx.x / MASK_WORDS, word = threadIdx.x % MASK_WORDS;
    const i64 feature = patch.first_feature + j;
    if (j < patch.width) {
        staging.presumed[j][word] = staging.found_mixed[j][word] =
            presumed[feature * MASK_WORDS + word];
    }
    if (j < patch.width && word == 0) {
        staging.columns[j] = data.columns[feature];
        staging.missing_codes[j] = missing_code_of(data, feature);
    }
    const bool is_short =
        __syncthreads_and(j >= patch.width || data.columns[feature].value_type == FLOAT32);
    if (is_short) {
        load_trees<u32>(patch, data, staging, [&](i64 bin) { return short_keys[bin]; });
    } else {
        load_trees<u64>(patch, data, staging, [&](i64 bin) { return key_of(data.edges[bin]); });
    }

    for (i64 first_row = patch.first_row; first_row < patch.stop_row; first_row += BLOCK) {
        __syncthreads();
        if (is_short) {
            find_codes<u32>(patch, first_row, staging, [](const Column& column, i64 row) {
                const i64 address = column.address + row * column.stride;
                return short_key_of(__ldg(reinterpret_cast<const u32*>(address)));
            });
        } else {
            find_codes<u64>(patch, first_row, staging, [](const Column& column, i64 row) {
                return key_of(value_at(column, row));
            });
        }
        __syncthreads();
        store_codes(patch, first_row + threadIdx.x, data, staging, by_row, by_column);
    }
    if (j < patch.width) {
        atomicOr(&is_mixed[feature * MASK_WORDS + word], staging.found_mixed[j][word]);
    }
}
