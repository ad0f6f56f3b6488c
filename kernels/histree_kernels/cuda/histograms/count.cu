// Count histograms over bin codes, and derive a node's from its parent's by subtraction.
//
// A block counts a tile of entries over a group of up to 32 features, in shared memory. That holds
// *planes* of 32-bit words: one for each counter of a bin, or two for a counter of 64 bits.
//
//     plane:  code 0 [feature 0, 1, ... 31]  code 1 [feature 0, 1, ... 31]  ...
//
// So a feature has a bank to itself. The threads of a warp are always at different features, and
// their atomics meet in no bank, whatever the codes are. With 16 features, at most two meet.
//
// Each of several outputs has a launch of its own, whose planes are those of a single output.
#include "block.cuh"
#include "histograms/layout.cuh"
#include "tiles.cuh"

constexpr int IN_FLIGHT = 4;  // rows that a thread loads before it counts the first

// The planes of a regression. Without weights the last is left out, as it equals the rows.
enum : int { SUM_PLANES = 0, SQUARE_PLANES = 2, ROW_PLANE = 4, WEIGHT_PLANES = 5 };

__device__ inline int labels_each(const SplitParams& params) {
    return classes_each(params) + COUNTS_BRANCHES;
}

// What one entry adds to a bin.
struct Amounts {
    i64 weight, moment, square;
    int label;
};

template <bool IS_WEIGHTED>
__device__ Amounts amounts_at(const Quantised& entries, i64 i) {
    const i64 weight = IS_WEIGHTED ? __ldg(entries.weights + i) : 1;
    if (IS_REGRESSION) return {weight, __ldg(entries.moments + i), __ldg(entries.squares + i), 0};
    return {weight, 0, 0, __ldg(entries.labels + i)};
}

struct Planes {
    u32* words;
    int n_columns, plane_size, n_labels;

    template <bool IS_WEIGHTED>
    __device__ void add(int column, int code, const Amounts& amounts) const {
        u32* cell = words + code * n_columns + column;
        const auto add_wide = [&](int plane, i64 amount) {
            add_in_halves(cell + plane * plane_size, amount, plane_size);
        };
        if (IS_REGRESSION) {
            add_wide(SUM_PLANES, amounts.moment);
            add_wide(SQUARE_PLANES, amounts.square);
            atomicAdd(cell + ROW_PLANE * plane_size, 1u);
            if (IS_WEIGHTED) add_wide(WEIGHT_PLANES, amounts.weight);
        } else if (IS_WEIGHTED) {
            add_wide(2 * amounts.label, amounts.weight);
            atomicAdd(cell + 2 * n_labels * plane_size, 1u);
        } else {
            atomicAdd(cell + amounts.label * plane_size, 1u);
        }
    }

    // Return a counter, numbered as in the stored bin of a single output.
    __device__ u64 read(int column, int code, int channel, bool is_weighted) const {
        const u32* cell = words + code * n_columns + column;
        const auto wide = [&](int plane) {
            return join_halves(cell + plane * plane_size, plane_size);
        };
        if (IS_REGRESSION) {
            if (channel == BIN_SUM) return wide(SUM_PLANES);
            if (channel == BIN_SQUARES) return wide(SQUARE_PLANES);
            if (channel == BIN_WEIGHT && is_weighted) return wide(WEIGHT_PLANES);
            return cell[ROW_PLANE * plane_size];
        }
        if (!is_weighted) return cell[channel * plane_size];
        return channel < n_labels ? wide(2 * channel) : cell[2 * n_labels * plane_size];
    }
};

// One feature's stored counters, which a job adds to and takes from.
struct Stored {
    void* histograms;
    const SplitParams& params;
    i64 add_to, take_from;  // first counters; negative for none
    int output;

    __device__ void add_at(i64 i, u64 amount) const {
        if (has_narrow_counters(params)) {
            atomicAdd(static_cast<u32*>(histograms) + i, u32(amount));
        } else {
            atomicAdd(static_cast<u64*>(histograms) + i, amount);
        }
    }

    // The channel is numbered as for a single output. Only the first adds what all have in common.
    __device__ void add_counter(int code, int channel, u64 amount) const {
        const int n_own = labels_each(params);
        if (IS_REGRESSION) {
            if (output > 0 && (channel == BIN_ROWS || channel == BIN_WEIGHT)) return;
            channel += channel == BIN_SUM ? output : 0;
        } else {
            if (output > 0 && channel == n_own) return;
            channel = channel == n_own ? n_labels(params) : channel + output * n_own;
        }
        const int i = code * bin_width(params) + channel;
        if (add_to >= 0) add_at(add_to + i, amount);
        if (take_from >= 0) add_at(take_from + i, -amount);
    }

    // This serves where so many classes leave no room for the planes of even one feature.
    template <bool IS_WEIGHTED>
    __device__ void add(int column, int code, const Amounts& amounts) const {
        if (IS_REGRESSION) {
            add_counter(code, BIN_SUM, amounts.moment);
            add_counter(code, BIN_ROWS, 1);
            add_counter(code, BIN_WEIGHT, amounts.weight);
            add_counter(code, BIN_SQUARES, amounts.square);
        } else {
            add_counter(code, amounts.label, amounts.weight);
            if (IS_WEIGHTED) add_counter(code, labels_each(params), 1);
        }
    }
};

// The codes of N neighbouring features of a row, from one load.
template <int N>
struct Codes {
    u32 words[(N + 3) / 4];

    __device__ void load(const u8* first) {
        if constexpr (N == VECTOR_CODES) {
            const uint4 vector = __ldg(reinterpret_cast<const uint4*>(first));
            words[0] = vector.x, words[1] = vector.y, words[2] = vector.z, words[3] = vector.w;
        } else if constexpr (N == 4) {
            words[0] = __ldg(reinterpret_cast<const u32*>(first));
        } else {
            words[0] = __ldg(first);
        }
    }

    // Move code j ^ shift to place j. An index that varies would put the words in local memory.
    __device__ void shuffle(int shift) {
        if constexpr (N == VECTOR_CODES) {
            const auto swap_if = [&](bool is_wanted, u32& a, u32& b) {
                const u32 first = a;
                a = is_wanted ? b : a;
                b = is_wanted ? first : b;
            };
            swap_if(shift & 4, words[0], words[1]);
            swap_if(shift & 4, words[2], words[3]);
            swap_if(shift & 8, words[0], words[2]);
            swap_if(shift & 8, words[1], words[3]);
        }
#pragma unroll
        for (int i = 0; i < N / 4; ++i) {
            words[i] = __byte_perm(words[i], 0, 0x3210 ^ (0x1111 * (shift & 3)));
        }
    }

    __device__ int operator[](int j) const { return words[j / 4] >> 8 * (j % 4) & 0xff; }
};

// A thread's share of a tile: every `n_turns`th entry, over N features.
struct Share {
    const u32* rows;      // of the tile's entries
    i64 first_quantised;  // the position of the tile among the Quantised
    int n_entries, turn, n_turns;
    const u8* codes;  // of its first feature in row 0
    int column;       // that feature's place in the group
};

// Count N_ROWS entries. The plain loop would wait for each row's codes in turn.
template <int N, int N_ROWS, bool IS_WEIGHTED, class Counters>
__device__ void count_rows(int first, const Share& share, const Dataset& data,
                           const Quantised& entries, const Counters& counters) {
    Codes<N> codes[N_ROWS];
    Amounts amounts[N_ROWS];
#pragma unroll
    for (int r = 0; r < N_ROWS; ++r) {
        const int i = first + r * share.n_turns;
        codes[r].load(share.codes + __ldg(share.rows + i) * data.row_bytes);
        amounts[r] = amounts_at<IS_WEIGHTED>(entries, share.first_quantised + i);
    }
    const int shift = share.turn % N;  // so that the rows of a warp start at different features
#pragma unroll
    for (int r = 0; r < N_ROWS; ++r) {
        codes[r].shuffle(shift);
#pragma unroll
        for (int j = 0; j < N; ++j) {
            counters.template add<IS_WEIGHTED>(share.column + (j ^ shift), codes[r][j], amounts[r]);
        }
    }
}

template <int N, bool IS_WEIGHTED, class Counters>
__device__ void count_share(const Share& share, const Dataset& data, const Quantised& entries,
                            const Counters& counters) {
    int i = share.turn;
#pragma unroll 1
    for (; i + (IN_FLIGHT - 1) * share.n_turns < share.n_entries; i += IN_FLIGHT * share.n_turns) {
        count_rows<N, IN_FLIGHT, IS_WEIGHTED>(i, share, data, entries, counters);
    }
#pragma unroll 1
    for (; i < share.n_entries; i += share.n_turns) {
        count_rows<N, 1, IS_WEIGHTED>(i, share, data, entries, counters);
    }
}

// The features that one block counts: all those of the table, or those that its node drew.
struct Group {
    const CountJob& job;
    const Batch& batch;
    const Dataset& data;
    const SplitParams& params;
    i64 first_turn;
    int width, output;

    __device__ i64 feature(int column) const {
        const i64 turn = first_turn + column;
        return batch.has_drawn_only ? searched_feature(batch, job.node, turn) : turn;
    }

    __device__ Stored stored(int column) const {
        const auto first_of = [&](i64 slot) {
            if (slot < 0) return slot;
            return first_counter(batch, data, params, slot, first_turn + column, feature(column));
        };
        return {batch.histograms, params, first_of(job.add_to), first_of(job.take_from), output};
    }
};

// Add the planes to the stored counters. Eight threads take neighbouring ones, which fill a sector.
__device__ inline void flush(const Planes& planes, const Group& group) {
    constexpr int RUN = 8;
    const int n_runs = blockDim.x / RUN / group.width, run = threadIdx.x / RUN / group.width;
    const int column = threadIdx.x / RUN % group.width;
    const int width = IS_REGRESSION ? 4 : planes.n_labels + int(group.params.is_weighted);
    if (run >= n_runs) return;
    const Stored stored = group.stored(column);
    const int n_counters = (missing_code_of(group.data, group.feature(column)) + 1) * width;
    for (int i = run * RUN + threadIdx.x % RUN; i < n_counters; i += n_runs * RUN) {
        const u64 amount = planes.read(column, i / width, i % width, group.params.is_weighted);
        if (amount != 0) stored.add_counter(i / width, i % width, amount);
    }
}

// A block for each tile and group. `group_size` is a power of two, unless only drawn features are
// counted. With `n_planes` of 0, the counts go straight to global memory.
template <bool IS_WEIGHTED>
__device__ void count_tile(const CountJob* jobs, const Tiling& tiling, const Quantised& entries,
                           const Batch& batch, const Dataset& data, const SplitParams& params,
                           i64 group_size, i64 n_planes) {
    extern __shared__ u32 words[];
    const i64 n_counted = batch.has_drawn_only ? batch.n_searched : data.n_features;
    const i64 n_groups = divide_up(n_counted, group_size);
    const Tile tile = tile_of(tiling, blockIdx.x / n_groups, jobs);
    const i64 first_turn = blockIdx.x % n_groups * group_size;
    const int width = int(min(group_size, n_counted - first_turn));
    const Group group{jobs[tile.node], batch, data, params, first_turn, width, int(entries.output)};

    // A load may reach into a row's padding. Those columns are counted, and never read.
    const bool is_scattered = batch.has_drawn_only || n_planes == 0;
    const int load_size = is_scattered || width <= 2 ? 1 : width <= 8 ? 4 : VECTOR_CODES;
    const int row_threads = int(divide_up(width, load_size)), n_columns = row_threads * load_size;
    Share share;
    share.rows = data.rows + tile.start;
    share.first_quantised = entries.firsts[tile.node] + tile.start - group.job.start;
    share.turn = threadIdx.x / row_threads;
    share.n_turns = blockDim.x / row_threads;
    share.n_entries = share.turn < share.n_turns ? int(tile.stop - tile.start) : 0;
    share.column = threadIdx.x % row_threads * load_size;
    share.codes = data.by_row + group.feature(share.column);
    if (n_planes == 0)
        return count_share<1, IS_WEIGHTED>(share, data, entries, group.stored(share.column));

    const Planes planes{words, n_columns, n_columns * int(data.most_bins), labels_each(params)};
    for (int i = threadIdx.x; i < n_planes * planes.plane_size; i += blockDim.x) words[i] = 0;
    __syncthreads();
    if (load_size == VECTOR_CODES) {
        count_share<VECTOR_CODES, IS_WEIGHTED>(share, data, entries, planes);
    } else if (load_size == 4) {
        count_share<4, IS_WEIGHTED>(share, data, entries, planes);
    } else {
        count_share<1, IS_WEIGHTED>(share, data, entries, planes);
    }
    __syncthreads();
    flush(planes, group);
}

// Only plain counts of classes leave an SM the shared memory for a second block.
extern "C" __global__ void __launch_bounds__(IS_REGRESSION ? COUNT_THREADS : NARROW_COUNT_THREADS,
                                             IS_REGRESSION ? 1 : 2)
    count_unweighted(const CountJob* jobs, Tiling tiling, Quantised entries, Batch batch,
                     Dataset data, SplitParams params, i64 group_size, i64 n_planes) {
    count_tile<false>(jobs, tiling, entries, batch, data, params, group_size, n_planes);
}

extern "C" __global__ void __launch_bounds__(COUNT_THREADS, 1)
    count_weighted(const CountJob* jobs, Tiling tiling, Quantised entries, Batch batch,
                   Dataset data, SplitParams params, i64 group_size, i64 n_planes) {
    count_tile<true>(jobs, tiling, entries, batch, data, params, group_size, n_planes);
}
