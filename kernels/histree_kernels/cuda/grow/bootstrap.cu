// Draw the rows of a forest's trees: the twin of `draw_counts` in cpu/grow/draws.py, and of
// `drawn_sample` in histree. There is a block for each tree and tile of the forest's entries.
#include "block.cuh"
#include "grow/draws.cuh"
#include "tiles.cuh"

constexpr int MOST_CLASSES = 4096;

struct Draw {
    i64 tree, start, stop;
    u64 seed;
    const i64* limits;

    __device__ Draw(const u64* seeds, const i64* limits, i64 n_entries, i64 tile_rows)
        : tree(blockIdx.x / divide_up(n_entries, tile_rows)),
          start(blockIdx.x % divide_up(n_entries, tile_rows) * tile_rows),
          stop(min(start + tile_rows, n_entries)),
          seed(seeds[tree]),
          limits(limits) {}

    // Return how often the tree takes a row: the number of limits that its hash reaches.
    __device__ u32 count(u32 row) const {
        const i64 drawn = i64(hash_of(seed, DRAW_ROW, row) >> 2);
        u32 count = 0;
        while (drawn >= limits[count]) ++count;
        return count;
    }
};

// Write the entries that each block draws. `class_totals` is (trees, classes), and starts as zeros.
// It gets the counts of each class, unless `n_classes` is 0.
extern "C" __global__ void __launch_bounds__(BLOCK)
    measure_draws(Dataset data, i64 n_entries, i64 tile_rows, const u64* seeds, const i64* limits,
                  i64 n_classes, i64* sizes, u64* class_totals) {
    __shared__ u32 totals[MOST_CLASSES];
    const Draw draw(seeds, limits, n_entries, tile_rows);
    for (int k = threadIdx.x; k < n_classes; k += blockDim.x) totals[k] = 0;
    __syncthreads();
    i64 size = 0;
    for (i64 entry = draw.start + threadIdx.x; entry < draw.stop; entry += blockDim.x) {
        const u32 row = data.rows[entry], count = draw.count(row);
        size += count > 0;
        if (n_classes > 0 && count > 0) atomicAdd(totals + data.labels[row], count);
    }
    __syncthreads();
    for (int k = threadIdx.x; k < n_classes; k += blockDim.x) {
        if (totals[k] > 0) atomicAdd(class_totals + draw.tree * n_classes + k, u64(totals[k]));
    }
    size = block_sum(size);
    if (threadIdx.x == 0) sizes[blockIdx.x] = size;
}

// Write each block's entries, in order, from its place in `starts` on. `class_factors` is as
// `class_totals` was. `weights` is null if the trees have none.
extern "C" __global__ void __launch_bounds__(BLOCK)
    write_draws(Dataset data, i64 n_entries, i64 tile_rows, const u64* seeds, const i64* limits,
                i64 n_classes, const i64* starts, const double* class_factors, u32* rows,
                double* weights) {
    const Draw draw(seeds, limits, n_entries, tile_rows);
    i64 next = starts[blockIdx.x];
    for (i64 entry = draw.start + threadIdx.x; entry - threadIdx.x < draw.stop; entry += BLOCK) {
        const u32 count = entry < draw.stop ? draw.count(data.rows[entry]) : 0;
        const Scan scan = block_count(count > 0);
        const i64 to = next + scan.inclusive - 1;
        next += scan.total;
        if (count == 0) continue;
        rows[to] = data.rows[entry];
        if (!weights) continue;
        double weight = count;
        if (n_classes > 0) weight *= class_factors[draw.tree * n_classes + data.labels[rows[to]]];
        weights[to] = data.weights ? weight * data.weights[entry] : weight;
    }
}
