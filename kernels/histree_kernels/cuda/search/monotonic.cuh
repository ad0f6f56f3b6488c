// Monotonic constraints: the twin of cpu/search/monotonic.py.
#pragma once

#include "columns.cuh"
#include "search/bins.cuh"
#include "statistics/rows.cuh"

// What a direction asks of the cuts of one node, in its integers.
struct Constraint {
    int direction;
    double lower, upper;

    __device__ Constraint(int direction, const Node& node) : direction(direction) {
        const double slack =
            IS_REGRESSION ? 1e-11 * node.span + 0x1p-50 * fabs(node.origin) : 1e-11;
        lower = IS_REGRESSION ? (node.lower - node.origin - slack) / target_step(node)
                              : node.lower - slack;
        upper = IS_REGRESSION ? (node.upper - node.origin + slack) / target_step(node)
                              : node.upper + slack;
    }

    // Judge the cut that has a weight and a moment on its left.
    __device__ bool allows(i64 weight, i64 moment, i64 all_weight, i64 all_moment) const {
        const double left = double(moment) / fmax(double(weight), 1.0);
        const double right = double(all_moment - moment) / fmax(double(all_weight - weight), 1.0);
        const double low = direction > 0 ? left : right, high = direction > 0 ? right : left;
        return lower <= low && low <= high && high <= upper;
    }
};

// Strike out what disobeys a direction. Every thread of the block must make this call.
__device__ inline BinScores forbid_cuts(BinScores scores, int direction, const Bin& bin,
                                        const Span& weight, const Node& node,
                                        const SplitParams& params) {
    const Constraint constraint(direction, node);
    const Span moment = bin.span(n_channels(params) - 1);
    const double own = double(moment.after - moment.before);
    const double square = IS_REGRESSION ? double(bin.squares()) / node.square_factor : own;
    const double all_squares = IS_REGRESSION ? double(block_sum(bin.squares())) / node.square_factor
                                             : double(moment.total);
    const double spread = square * double(weight.after - weight.before) * (1 + PADDING) - own * own;
    const double reach =
        sqrt(fmax(spread, 0.0)) / 2 + PADDING * sqrt(all_squares * double(weight.total));
    // Tell whether `sign` x (one side's moment - `value` x its weight) can reach 0 in the bin.
    const auto may_reach = [&](bool is_left, double sign, double value) {
        const auto at = [&](i64 left_weight, i64 left_moment) {
            const double side_weight = double(is_left ? left_weight : weight.total - left_weight);
            return sign * (double(is_left ? left_moment : moment.total - left_moment) -
                           value * side_weight);
        };
        return fabs(value) == infinity() ||
               fmax(at(weight.before, moment.before), at(weight.after, moment.after)) + reach >=
                   0.0;
    };
    const bool may_obey =
        may_reach(direction > 0, -1.0, double(moment.total) / double(weight.total)) &&
        may_reach(direction > 0, 1.0, constraint.lower) &&
        may_reach(direction < 0, -1.0, constraint.upper);
    const bool at_start =
        constraint.allows(weight.before, moment.before, weight.total, moment.total);
    const bool at_end = constraint.allows(weight.after, moment.after, weight.total, moment.total);
    return {at_end ? scores.low : FORBIDDEN, at_start || at_end ? scores.high : FORBIDDEN,
            may_obey ? fmax(scores.inside, scores.high) : FORBIDDEN};
}

// Narrow the bounds that two new nodes have from their parent. `left` is null if it is a leaf.
__device__ inline void bound_siblings(Node* left, Node& right, double left_value,
                                      double right_value, int direction) {
    if (direction == 0) return;
    const double middle = fmin(fmax(left_value / 2 + right_value / 2, right.lower), right.upper);
    (direction > 0 ? right.lower : right.upper) = middle;
    if (left) (direction > 0 ? left->upper : left->lower) = middle;
}
