// Turn the entries of some jobs into integers, ahead of their count.
#include "block.cuh"
#include "statistics/rows.cuh"
#include "tiles.cuh"

// A thread for each entry. Every group of features then reads the results in order, where it would
// otherwise look each target up and divide it again.
extern "C" __global__ void __launch_bounds__(BLOCK)
    quantise_entries(const CountJob* jobs, i64 n_jobs, Batch batch, Dataset data,
                     SplitParams params, Quantised out) {
    const i64 i = grid_thread();
    if (i >= out.firsts[n_jobs]) return;
    const i64 job = owner_of(i, 0, n_jobs, [&](i64 j) { return out.firsts[j]; });
    const Node& node = batch.nodes[jobs[job].node];
    RowStats stats = quantise_output(node, data, jobs[job].start + i - out.firsts[job], out.output);
    if (COUNTS_BRANCHES && stats.weight == 0) stats = {1, 1, i32(params.n_classes)};
    if (out.weights) out.weights[i] = stats.weight;
    if (!IS_REGRESSION) {
        out.labels[i] = u16(stats.label - out.output * classes_each(params));
        return;
    }
    out.moments[i] = stats.moment;
    // A square that feeds only the bounds is rounded up.
    out.squares[i] = SUMS_SQUARES ? stats.sum(MOMENTS + 1, node, data, params)
                                  : i64(scaled_square(node, stats.moment, stats.weight)) + 1;
}
