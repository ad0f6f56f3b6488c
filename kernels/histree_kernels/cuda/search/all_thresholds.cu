// Score every cut, with none ruled out, for those who want to see them all.
#include "search/sweep.cuh"

// The outputs are (items, 2): the cut after each item, with the missing rows on the right and on
// the left. They are written only where `is_cut`, which starts as zeros, says that there is one.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    score_every_threshold(SortItems items, Batch batch, Dataset data, SplitParams params,
                          const i64* bases, const i64* totals, bool* is_cut, i64* features,
                          double* thresholds, bool* missing_go_left, double* gains) {
    for_each_tile(items, [&](const Place& place) {
        const Scores scores =
            score_cut_after(place, items, batch, data, params, bases, totals).scores;
        for (int side = 0; side < 2; ++side) {
            const double score = side ? scores.missing_left : scores.missing_right;
            if (score < 0.0) continue;
            const i64 i = 2 * place.item() + side;
            is_cut[i] = true;
            features[i] = place.segment.feature;
            thresholds[i] = threshold_after(place, items);
            missing_go_left[i] = scores.has_missing ? side : scores.is_left_heavier;
            gains[i] = gain_of(score, batch.nodes[place.segment.node], params);
        }
    });
}

// Write the gain of (groups, cuts) sums vectors, out of each group's total, in a root's scale.
// It is NaN if a side is empty.
extern "C" __global__ void __launch_bounds__(BLOCK)
    score_sums(const i64* lefts, const i64* totals, i64 n_groups, i64 n_cuts, const Node* root,
               SplitParams params, const i64* logs, double* gains) {
    const i64 i = grid_thread(), width = MOMENTS + n_moments(params);
    if (i >= n_groups * n_cuts) return;
    const i64 *left = lefts + i * width, *total = totals + i / n_cuts * width;
    Scorer scorer{CutWeights{left[WEIGHT], total[WEIGHT], logs, params}};
    for (int k = Scorer::first_channel(params); k < width; ++k) scorer.add(k, left[k], total[k]);
    const bool is_cut = 0 < left[WEIGHT] && left[WEIGHT] < total[WEIGHT];
    gains[i] = is_cut ? gain_of(scorer.score(*root), *root, params) : not_a_number();
}
