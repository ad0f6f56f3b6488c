// Divide the entries of nodes, count them, and gather those of open bins. Blocks take tiles of
// ENTRY_RANGEs. A node's entries lie in the buffer of its depth's parity.
#include "block.cuh"
#include "boost/rows.cuh"
#include "tiles.cuh"

// Move entries to the other buffer: the left ones to the front of their range, and the right ones
// to its back. `nodes` and `sides` are by range, and `n_moved` is (ranges, 2) zeros.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    divide_entries(Tiling tiling, const EntryRange* ranges, Dataset data, BoostData rows,
                   const BoostNode* nodes, const u8* sides, u64* n_moved) {
    const Tile tile = tile_of(tiling, blockIdx.x, ranges);
    const EntryRange range = ranges[tile.node];
    const i64 to_other = range.start < rows.n_rows ? rows.n_rows : -rows.n_rows;
    for (i64 entry = tile.start + threadIdx.x; entry - threadIdx.x < tile.stop;
         entry += blockDim.x) {
        const bool exists = entry < tile.stop;
        const u32 row = exists ? rows.entries[entry] : 0;
        const bool is_right =
            exists && side_of(nodes[tile.node], sides + tile.node * N_CODES, data, row);
        const i64 left = claim_places(exists && !is_right, n_moved + 2 * tile.node);
        const i64 right = claim_places(is_right, n_moved + 2 * tile.node + 1);
        if (exists)
            rows.entries[to_other + (is_right ? range.stop - 1 - right : range.start + left)] = row;
    }
}

// A block counts VECTOR_CODES features over one tile, in shared memory. A bin there has a 64-bit
// counter in two halves, for the rows above the gradients' sum, and a 32-bit one for the hessians.
// `histograms` is (ranges, channels, bins) zeros. The channel POSITIVE_SUM takes a call of its own.
extern "C" __global__ void __launch_bounds__(COUNT_THREADS, 2)
    count_words(Tiling tiling, const EntryRange* ranges, Dataset data, BoostData rows,
                const TreeSetup* setups, i64 channel, i64 n_channels, u64* histograms) {
    constexpr int N_BINS = VECTOR_CODES * N_CODES, ROWS_SHIFT = 48;
    static_assert(BOOST_TILE_ROWS <= 1 << 14, "so that 18 and 32 bits a row fit their counters");
    extern __shared__ u32 counters[];
    const TreeSetup setup = *setups;
    const i64 n_groups = divide_up(data.n_features, VECTOR_CODES);
    const i64 first_feature = blockIdx.x % n_groups * VECTOR_CODES;
    const int n_features = int(min(data.n_features - first_feature, i64(VECTOR_CODES)));
    const Tile tile = tile_of(tiling, blockIdx.x / n_groups, ranges);
    const bool is_positive = channel == POSITIVE_SUM;
    for (int i = threadIdx.x; i < 3 * N_BINS; i += blockDim.x) counters[i] = 0;
    __syncthreads();

    const i64 least = is_positive ? gradient_offset(setup) : 0;
    for (i64 entry = tile.start + threadIdx.x; entry < tile.stop; entry += blockDim.x) {
        const i64 row = rows.entries[entry], word = rows.words[row];
        const u64 amount = u64(max(gradient_field(word, setup), least)) + (1ull << ROWS_SHIFT);
        const u32 hessian = u32(hessian_field(word, setup));
        const auto count_four = [&](int first, u32 codes) {
            for (int j = first; j < min(first + 4, n_features); ++j, codes >>= 8) {
                u32* bin = counters + j * N_CODES + (codes & 255);
                add_in_halves(bin, amount, N_BINS);
                if (!is_positive) atomicAdd(bin + 2 * N_BINS, hessian);
            }
        };
        const uint4 codes =
            *reinterpret_cast<const uint4*>(data.by_row + row * data.row_bytes + first_feature);
        count_four(0, codes.x);
        count_four(4, codes.y);
        count_four(8, codes.z);
        count_four(12, codes.w);
    }
    __syncthreads();

    const i64 all_bins = data.offsets[data.n_features];
    for (int i = threadIdx.x; i < n_features * N_CODES; i += blockDim.x) {
        const u64 both = join_halves(counters + i, N_BINS), n_rows = both >> ROWS_SHIFT;
        if (n_rows == 0) continue;
        u64* bin = histograms + tile.node * n_channels * all_bins +
                   data.offsets[first_feature + i / N_CODES] + i % N_CODES;
        const u64 gradients = (both & ((1ull << ROWS_SHIFT) - 1)) - n_rows * gradient_offset(setup);
        atomicAdd(bin + channel * all_bins, gradients);
        if (is_positive) continue;
        atomicAdd(bin + HESSIAN_SUM * all_bins, u64(counters[i + 2 * N_BINS]));
        atomicAdd(bin + ROW_COUNT * all_bins, n_rows);
    }
}

// Each range is that of a GATHER_JOB. `places` starts as the first item of each.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    gather_open_words(Tiling tiling, const EntryRange* ranges, Dataset data, BoostData rows,
                      const GatherJob* jobs, const bool* is_wanted, u64* places, double* values,
                      i64* words) {
    const Tile tile = tile_of(tiling, blockIdx.x, ranges);
    const i64 feature = jobs[tile.node].feature;
    for (i64 entry = tile.start + threadIdx.x; entry - threadIdx.x < tile.stop;
         entry += blockDim.x) {
        const u32 row = entry < tile.stop ? rows.entries[entry] : 0;
        const bool is_own =
            entry < tile.stop && is_wanted[tile.node * N_CODES + code_at(data, row, feature)];
        const i64 place = claim_places(is_own, places + tile.node);
        if (!is_own) continue;
        values[place] = value_at(data.columns[feature], row) + 0.0;
        words[place] = rows.words[row];
    }
}
