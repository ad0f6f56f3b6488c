// Sum a node's rows by the categories of a feature: the twin of cpu/categories/sums.py.
#include "block.cuh"
#include "columns.cuh"
#include "statistics/rows.cuh"

constexpr int SHARED_SUMS = 4096;  // a table up to this size is added up in shared memory first

// A block for each tile of entries, whose `node` is a job. `categories` and `sums` start as zeros.
extern "C" __global__ void __launch_bounds__(BLOCK)
    sum_by_category(const Tile* tiles, const CategoryJob* jobs, const Node* nodes, Dataset data,
                    SplitParams params, i32* categories, u64* sums) {
    __shared__ u32 halves[2 * SHARED_SUMS];
    const Tile& tile = tiles[blockIdx.x];
    const CategoryJob job = jobs[tile.node];
    const Node& node = nodes[job.node];
    const i64 width = n_channels(params), n_sums = (job.stop - job.start) * width;
    const bool is_by_category = node.stop - node.start > job.n_categories;
    const bool is_staged = is_by_category && n_sums <= SHARED_SUMS;
    u64* own_sums = sums + job.start * width;
    for (int i = threadIdx.x; is_staged && i < 2 * n_sums; i += blockDim.x) halves[i] = 0;
    if (is_by_category && tile.start == node.start) {
        for (int i = threadIdx.x; i <= job.n_categories; i += blockDim.x)
            categories[job.start + i] = i;
    }
    __syncthreads();

    for (i64 entry = tile.start + threadIdx.x; entry < tile.stop; entry += blockDim.x) {
        const double value = value_at(data.columns[job.feature], data.rows[entry]);
        const i64 category = value != value ? job.n_categories : i64(value);
        const i64 place = is_by_category ? category : entry - node.start;
        if (!is_by_category) categories[job.start + place] = i32(category);
        const auto add = [&](i64 channel, i64 amount) {
            if (amount == 0) return;
            if (is_staged) {
                add_in_halves(halves + 2 * (place * width + channel), amount);
            } else {
                atomicAdd(own_sums + place * width + channel, u64(amount));
            }
        };
        const RowStats stats = quantise_row(node, data, entry);
        add(ROWS, stats.weight > 0);
        add(WEIGHT, stats.weight);
        add(MOMENTS + stats.label, stats.moment);
        if (SUMS_SQUARES) add(MOMENTS + 1, stats.sum(MOMENTS + 1));
    }
    __syncthreads();
    for (int i = threadIdx.x; is_staged && i < n_sums; i += blockDim.x) {
        if (const u64 amount = join_halves(halves + 2 * i)) atomicAdd(own_sums + i, amount);
    }
}
