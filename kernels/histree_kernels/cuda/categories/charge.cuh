// Charge a subset of categories for what it would gain on noise: the twin of
// cpu/categories/charge.py, which gives the reasons. Every function is for a whole block.
#pragma once

#include "categories/subsets.cuh"

constexpr double CHARGE = 1.3, LAST_RESORT = -1e300, ID_MARGIN = 1.01, EVEN_VARIANCE = 0.5;
constexpr int FREE_CATEGORIES = 2, MOST_LARGE_CATEGORIES = 50, ID_ROWS = 4;

// Return the fewest groups that hold all the rows outside some one class.
__device__ inline int count_impure(const Groups& groups) {
    int most_pure = 0;
    for (int k = MOMENTS; k < groups.width; ++k) {
        if (groups.total[k] == 0) continue;
        const int n_pure = groups.add_up(groups.n_groups, [&](int group) -> int {
            return groups[group][k] == groups[group][WEIGHT];
        });
        most_pure = max(most_pure, n_pure);
    }
    return max(groups.n_groups - most_pure, 1);
}

__device__ inline double subset_charge(const Problem& problem) {
    const auto& [groups, node, params, logs] = problem;
    const double unit = gain_of(1.0, node, params);
    if (!params.charges_subsets || groups.n_groups <= FREE_CATEGORIES || unit == 0.0) return 0.0;
    const double variance = most_gain(groups.total, node, params);
    double charge = CHARGE * double(groups.n_groups - FREE_CATEGORIES) * variance;
    if (!IS_REGRESSION && params.n_outputs == 1) {
        const double k = groups.n_groups, m = count_impure(groups);
        const double log_ways = m + LN_2 * (m * xlogx(k) / k - xlogx(m));
        charge = fmin(charge, 2.0 * log_ways * fmax(variance, EVEN_VARIANCE));
    }
    return charge * node.typical_weight / unit;
}

__device__ inline bool is_like_an_id(const Problem& problem) {
    const auto& [groups, node, params, logs] = problem;
    if (!params.charges_subsets) return false;
    const double charged = CHARGE * double(groups.n_groups - FREE_CATEGORIES) * node.typical_weight;
    return node.stop - node.start < ID_ROWS * i64(groups.n_groups) &&
           charged > ID_MARGIN * node.weight;
}

// Return the best large group to set against the rest.
__device__ inline Choice best_large_category(const Problem& problem) {
    const Groups& groups = problem.groups;
    const i64 least_weight = (groups.total[WEIGHT] - 1) / MOST_LARGE_CATEGORIES + 1;
    return first_best(groups.n_groups, -infinity(), [&](int group) {
        if (groups[group][WEIGHT] < least_weight) return -infinity();
        const double score = problem.score_left([&](int k) { return groups[group][k]; });
        return score >= 0.0 ? score : -infinity();
    });
}
