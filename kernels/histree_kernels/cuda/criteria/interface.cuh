// The header of the criterion that is being compiled: the twin of cpu/criteria/interface.py.
//
// It defines these, with the meanings that they have there. `bound_bin` bounds a single bin; see
// search/bins.cuh.
//
//     double gain(double drop, const Node&, const SplitParams&)
//     double impurity(const double* class_weights, double weight, const SplitParams&)
//     BinScores bound_bin(const Bin&, const Span& weight, const Node&, const SplitParams&)
//     double purity(SumOf sum_of, const Node&, const SplitParams&)  // sum_of(channel) is an i64
//     double most_gain(const i64* total, const Node&, const SplitParams&)
//
// In place of `cut_score` it has a `Scorer`, which is given the channels of the sums one at a time,
// in order, so that no thread needs an array of classes:
//
//     Scorer scorer{cut};                    // a CutWeights
//     for (k = Scorer::first_channel(params); k < n_channels(params); ++k)
//         scorer.add(k, left[k], total[k]);
//     scorer.score(node);
#pragma once

#include "bits.cuh"
#include "search/bins.cuh"
#include "statistics/rows.cuh"

struct CutWeights {
    i64 left, total;
    const i64* logs;  // the table of logarithm.py
    int n_outputs;
    bool needs_events;

    CutWeights() = default;
    __device__ CutWeights(i64 left, i64 total, const i64* logs, const SplitParams& params)
        : left(left),
          total(total),
          logs(logs),
          n_outputs(int(params.n_outputs)),
          needs_events(params.needs_events) {}
};

#include CRITERION_HEADER

__device__ inline double gain_of(double score, const Node& node, const SplitParams& params) {
    return gain(score * weight_step(node), node, params) / double(params.n_outputs);
}
