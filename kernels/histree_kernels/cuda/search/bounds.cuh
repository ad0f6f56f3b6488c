// Bound the allowed cuts in or beside a thread's bin: the twin of cpu/search/bounds.py.
#pragma once

#include "search/best_threshold.cuh"

struct BinBounds {
    double lower_bound;  // a score that an allowed cut at the bin's edges reaches
    double upper_bound;  // one that no cut in or beside it exceeds
    i64 n_rows;
};

__device__ inline BinBounds bound_cuts(const Histogram& histogram, const u32* is_mixed,
                                       int direction, const Node& node, const SplitParams& params) {
    BinBounds bounds{NO_SCORE, NO_SCORE, 0};
    const int n_sides = Bin{histogram, false}.missing_sum(ROWS) > 0 ? 2 : 1;
    for (int side = 0; side < n_sides; ++side) {
        const Bin bin{histogram, side == 1};
        const Span rows = bin.span(ROWS), weight = params.is_weighted ? bin.span(WEIGHT) : rows;
        BinScores scores = bound_bin(bin, weight, node, params);
        if (SERVES_CART && direction != 0)
            scores = forbid_cuts(scores, direction, bin, weight, node, params);
        bounds.n_rows = rows.after - rows.before;
        const auto leaves_enough_right = [&](i64 left_rows, i64 left_weight) {
            return is_large_enough(rows.total - left_rows, weight.total - left_weight, node,
                                   params);
        };
        const bool has_inside =
            params.splitter == BEST && bounds.n_rows > 1 && has_bit(is_mixed, threadIdx.x);
        const bool may_hold_cut = bounds.n_rows > 0 && (has_inside || bounds.n_rows < rows.total);
        if (!may_hold_cut || !is_large_enough(rows.after, weight.after, node, params) ||
            !leaves_enough_right(rows.before, weight.before)) {
            continue;
        }
        if (leaves_enough_right(rows.after, weight.after) && scores.low != FORBIDDEN) {
            bounds.lower_bound = fmax(bounds.lower_bound, fmax(scores.low, 0.0));
        }
        const double bound = has_inside ? fmax(scores.high, scores.inside) : scores.high;
        if (bound != FORBIDDEN) bounds.upper_bound = fmax(bounds.upper_bound, fmax(bound, 0.0));
    }
    return bounds;
}
