// Search the categorical features of a batch's nodes: the twin of cpu/categories/search.py.
//
// A job's table has a row of sums for each category. If its node has far fewer entries than that,
// it has a row for each entry instead, and `split_categories` sorts those into groups.
#include "categories/splits.cuh"
#include "histograms/layout.cuh"
#include "tiles.cuh"

constexpr int SHARED_SUMS = 4096;  // a table up to this size is added up in shared memory first

// Copy a feature's histogram, if it has been counted with a bin for each category.
__device__ inline void copy_histogram(const CategoryJob& job, const Batch& batch,
                                      const Dataset& data, const SplitParams& params, i64* sums) {
    i64 turn = job.feature;
    if (batch.drawn) {
        for (turn = 0; searched_feature(batch, job.node, turn) != job.feature;) ++turn;
    }
    const Histogram histogram = histogram_of(batch, data, params, job.node, turn);
    const int width = n_channels(params);
    for (int i = threadIdx.x; i < (job.n_categories + 1) * width; i += blockDim.x) {
        sums[i] = histogram.sum(i / width, i % width);
    }
}

// A block for each tile of the jobs that have a row for each category. The sums start as zeros.
extern "C" __global__ void __launch_bounds__(BLOCK)
    sum_by_category(const CategoryJob* jobs, Tiling tiling, Batch batch, Dataset data,
                    SplitParams params, CategoryTables tables) {
    __shared__ u32 halves[2 * SHARED_SUMS];
    const Tile tile =
        find_tile(tiling, blockIdx.x, [&](i64 i) { return batch.nodes + jobs[i].node; });
    const CategoryJob job = jobs[tile.node];
    const Node& node = batch.nodes[job.node];
    const i64 width = n_channels(params), n_sums = (job.n_categories + 1) * width;
    i64* sums = tables.sums + job.start * width;
    if (batch.histograms && missing_code_of(data, job.feature) == job.n_categories) {
        if (tile.start == node.start) copy_histogram(job, batch, data, params, sums);
        return;
    }

    const bool is_staged = n_sums <= SHARED_SUMS;
    for (int i = threadIdx.x; is_staged && i < 2 * n_sums; i += blockDim.x) halves[i] = 0;
    __syncthreads();
    for (i64 entry = tile.start + threadIdx.x; entry < tile.stop; entry += blockDim.x) {
        const i64 first = category_at(data, job.feature, entry) * width;
        add_entry(entry, node, data, params, [&](int channel, i64 amount) {
            if (is_staged) {
                add_in_halves(halves + first + channel, amount, int(n_sums));
            } else {
                atomicAdd(reinterpret_cast<u64*>(sums + first + channel), u64(amount));
            }
        });
    }
    __syncthreads();
    for (int i = threadIdx.x; is_staged && i < n_sums; i += blockDim.x) {
        const u64 amount = join_halves(halves + i, int(n_sums));
        if (amount != 0) atomicAdd(reinterpret_cast<u64*>(sums + i), amount);
    }
}

// A block for each job that has a row for each entry. It leaves the sums of each category that the
// node holds in the job's first rows, and lists those categories.
extern "C" __global__ void __launch_bounds__(BLOCK, 1)
    sum_by_sorting(const CategoryJob* jobs, Batch batch, Dataset data, SplitParams params,
                   CategoryTables tables) {
    const CategoryJob job = jobs[blockIdx.x];
    Groups groups(tables, job.start, job.stop, params);
    group_entries(groups, job.feature, batch.nodes[job.node], data, params);
}

// A block for each job. Its branches are listed in its rows of the tables. If there are `rivals`,
// one for each node, their scores are those to beat.
extern "C" __global__ void __launch_bounds__(BLOCK, 1)
    split_categories(const CategoryJob* jobs, Batch batch, Dataset data, SplitParams params,
                     CategoryTables tables, const Candidate* rivals, Candidate* candidates) {
    const CategoryJob job = jobs[blockIdx.x];
    const Node& node = batch.nodes[job.node];
    Groups groups(tables, job.start, job.stop, params);
    if (job.stop - job.start - SPARE_SUMS > job.n_categories) {
        group_categories(groups, job.n_categories, params);
    } else {
        group_entries(groups, job.feature, node, data, params);
    }
    const double to_beat = rivals ? score_to_beat(rank_of(rivals[job.node])) : job.to_beat;
    Candidate found = split_groups(groups, job.feature, to_beat, node, data, params);
    found.node = job.node;
    found.first_category += job.start;
    found.stop_category += job.start;
    if (threadIdx.x == 0) candidates[blockIdx.x] = found;
}
