// Draw the rows of a forest's trees: the twin of `draw_counts` in cpu/grow/draws.py, of
// cpu/grow/weighted_draws.py, and of `drawn_sample` in histree. There is a block for each tree and
// tile of the forest's entries.
#include "bits.cuh"
#include "block.cuh"
#include "grow/draws.cuh"
#include "tiles.cuh"

constexpr int MOST_CLASSES = 4096;
constexpr double LARGE_RATE = 100.0, TAIL_DEVIATIONS = 10.0;
constexpr i64 SMALL_COUNT = 1 << 16;  // a tile of up to 2**16 lower counts sums within 32 bits

__device__ inline double count_from_zero(double rate, double fraction) {
    const double most = 3.0 * rate + 38.0;
    double count = 0.0, chance = own_exp(-rate), total = chance;
    while (total <= fraction && count < most) {
        count += 1.0;
        chance *= rate / count;
        total += chance;
    }
    return count;
}

__device__ inline double count_near_rate(double rate, double fraction) {
    const double reach = TAIL_DEVIATIONS * sqrt(rate), least = floor(rate - reach);
    double goal = infinity(), count = least;
    for (int pass = 0; pass < 2; ++pass) {
        count = least;
        double chance = 1.0, total = chance;
        while (total <= goal && count < rate + reach) {
            count += 1.0;
            chance *= rate / count;
            total += chance;
        }
        goal = fraction * total;
    }
    return count;
}

struct Draw {
    i64 tree, start, stop;
    u64 seed;
    const i64* limits;     // for rows that all have one rate
    const double* scales;  // turn a weight into a rate: one for all rows, or one for each class
    i64 n_scales;          // 0 if all rows have one rate

    __device__ Draw(const u64* seeds, const i64* limits, const double* scales, i64 n_scales,
                    i64 n_entries, i64 tile_rows)
        : tree(blockIdx.x / divide_up(n_entries, tile_rows)),
          start(blockIdx.x % divide_up(n_entries, tile_rows) * tile_rows),
          stop(min(start + tile_rows, n_entries)),
          seed(seeds[tree]),
          limits(limits),
          scales(scales),
          n_scales(n_scales) {}

    // Return how often the tree takes an entry.
    __device__ i64 count(const Dataset& data, i64 entry) const {
        const u32 row = data.rows[entry];
        const i64 drawn = i64(hash_of(seed, DRAW_ROW, row) >> 2);
        if (n_scales == 0) {
            i64 count = 0;
            while (drawn >= limits[count]) ++count;
            return count;
        }
        const double scale = scales[n_scales > 1 ? data.labels[row] : 0];
        const double rate = data.weights ? data.weights[entry] * scale : scale;
        const double fraction = double(drawn >> 9) * 0x1p-53;
        if (rate < LARGE_RATE) return i64(count_from_zero(rate, fraction));
        return i64(count_near_rate(rate, fraction));
    }
};

// Write the entries that each block draws. `class_totals` is (trees, classes), and starts as zeros.
// It gets the counts of each class, unless `n_classes` is 0.
extern "C" __global__ void __launch_bounds__(BLOCK)
    measure_draws(Dataset data, i64 n_entries, i64 tile_rows, const u64* seeds, const i64* limits,
                  const double* scales, i64 n_scales, i64 n_classes, i64 n_outputs, i64* sizes,
                  u64* class_totals) {
    __shared__ u32 totals[MOST_CLASSES];
    const Draw draw(seeds, limits, scales, n_scales, n_entries, tile_rows);
    for (int k = threadIdx.x; k < n_classes; k += blockDim.x) totals[k] = 0;
    __syncthreads();
    i64 size = 0;
    for (i64 entry = draw.start + threadIdx.x; entry < draw.stop; entry += blockDim.x) {
        const i64 count = draw.count(data, entry);
        size += count > 0;
        if (n_classes == 0 || count == 0) continue;
        for (i64 output = 0; output < n_outputs; ++output) {
            const i64 label = data.labels[output * data.n_rows + data.rows[entry]];
            if (count < SMALL_COUNT) {
                atomicAdd(totals + label, u32(count));
            } else {
                atomicAdd(class_totals + draw.tree * n_classes + label, u64(count));
            }
        }
    }
    __syncthreads();
    for (int k = threadIdx.x; k < n_classes; k += blockDim.x) {
        if (totals[k] > 0) atomicAdd(class_totals + draw.tree * n_classes + k, u64(totals[k]));
    }
    size = block_sum(size);
    if (threadIdx.x == 0) sizes[blockIdx.x] = size;
}

// Write each block's entries, in order, from its place in `starts` on. `class_factors` is as
// `class_totals` was. `weights` is null if the trees have none. It gets the counts if `is_drawn`,
// and otherwise each entry is taken once and keeps its own weight.
extern "C" __global__ void __launch_bounds__(BLOCK)
    write_draws(Dataset data, i64 n_entries, i64 tile_rows, const u64* seeds, const i64* limits,
                const double* scales, i64 n_scales, i64 n_classes, i64 n_outputs, const i64* starts,
                const double* class_factors, i64 is_drawn, u32* rows, double* weights) {
    const Draw draw(seeds, limits, scales, n_scales, n_entries, tile_rows);
    i64 next = starts[blockIdx.x];
    for (i64 entry = draw.start + threadIdx.x; entry - threadIdx.x < draw.stop; entry += BLOCK) {
        const i64 count = entry < draw.stop ? draw.count(data, entry) : 0;
        const Scan scan = block_count(count > 0);
        const i64 to = next + scan.inclusive - 1;
        next += scan.total;
        if (count == 0) continue;
        rows[to] = data.rows[entry];
        if (!weights) continue;
        double weight = double(count);
        for (i64 output = 0; output < n_outputs && n_classes > 0; ++output) {
            const i64 label = data.labels[output * data.n_rows + rows[to]];
            weight *= class_factors[draw.tree * n_classes + label];
        }
        weights[to] = data.weights && !is_drawn ? data.weights[entry] : weight;
    }
}
