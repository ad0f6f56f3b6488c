// Part groups of categories in two: the twin of cpu/categories/subsets.py. Every function is for a
// whole block.
#pragma once

#include "categories/groups.cuh"
#include "search/best_threshold.cuh"

constexpr int MAX_EXHAUSTIVE = 12, MAX_ORDERS = 16;
constexpr double SUBSET_PADDING = 1e-8;

// The best of some numbered choices.
struct Choice {
    double score;
    int number;
};

// Return the first of the highest `score_of(number)` above `floor`, or else the floor. All threads
// make the same number of calls, so that it may scan across the block: spare ones repeat the last.
template <class ScoreOf>
__device__ Choice first_best(int n_choices, double floor, ScoreOf score_of) {
    Choice own{floor, 0};
    for (int i = threadIdx.x; i - int(threadIdx.x) < n_choices; i += blockDim.x) {
        const double score = score_of(min(i, n_choices - 1));
        if (i < n_choices && score > own.score) own = {score, i};
    }
    const double best = block_max(own.score);
    return {best, block_min(own.score == best ? own.number : n_choices)};
}

// What the search of one feature's groups reads.
struct Problem {
    const Groups& groups;
    const Node& node;
    const SplitParams& params;
    const i64* logs;

    // Score the cut that has `left_of(channel)` on its left, if it is allowed.
    template <class LeftOf>
    __device__ double score_left(LeftOf left_of) const {
        const auto sums_of = [&](int k) -> Sums { return {left_of(k), 0, groups.total[k]}; };
        return score_cut(true, 0, sums_of, node, params, logs).missing_right;
    }

    // Give each group the branch that `branch_of` returns for it.
    template <class BranchOf>
    __device__ void list_branches(BranchOf branch_of) const {
        for (int group = threadIdx.x; group < groups.n_groups; group += blockDim.x) {
            groups.listed[group].branch = branch_of(group);
        }
        __syncthreads();
    }
};

#if !COUNTS_BRANCHES

__device__ inline double purity_of(const i64* sums, const Problem& problem) {
    return purity([&](int channel) { return sums[channel]; }, problem.node, problem.params);
}

// Return a score that no subset exceeds: that of a branch for every group.
__device__ inline double bound_subsets(const Problem& problem) {
    const Groups& groups = problem.groups;
    const double together = purity_of(groups.total, problem);
    const double apart = groups.add_up(
        groups.n_groups, [&](int group) { return purity_of(groups[group], problem); });
    return apart - together +
           SUBSET_PADDING * (fabs(apart) + fabs(together) + double(groups.total[WEIGHT]));
}

// Order the groups by the mean of one channel, and try each cut. Return the best score so far.
__device__ inline double cut_in_order(const Problem& problem, int by_channel, double to_beat) {
    const Groups& groups = problem.groups;
    sort_in_block(groups.sorting, groups.n_groups, [&](u32 group) {
        return key_of(double(groups[group][by_channel]) / double(groups[group][WEIGHT]));
    });
    const u32* order = groups.sorting.ids;
    const Choice cut = first_best(groups.n_groups - 1, to_beat, [&](int i) {
        // Each stretch of a block's length leaves its sums for the next, in the other spare row.
        const int stretch = i / blockDim.x;
        const i64* before = groups.total + (1 + stretch % 2) * groups.width;
        i64* after = groups.total + (2 - stretch % 2) * groups.width;
        if (stretch > 0) __syncthreads();
        // A thread beyond the last cut repeats that one, and must not add its group again.
        const bool is_own = i % blockDim.x == threadIdx.x;
        return problem.score_left([&](int channel) {
            const Scan scan = block_scan(is_own ? groups[order[i]][channel] : 0);
            const i64 carried = stretch > 0 ? before[channel] : 0;
            if (threadIdx.x == 0) after[channel] = carried + scan.total;
            return carried + scan.inclusive;
        });
    });
    for (int i = threadIdx.x; cut.score > to_beat && i < groups.n_groups; i += blockDim.x) {
        groups.listed[order[i]].branch = i > cut.number;
    }
    __syncthreads();
    return cut.score;
}

// Ties go as on the CPU, which moves one group at a time, by a Gray code.
__device__ inline double try_every_subset(const Problem& problem) {
    const Groups& groups = problem.groups;
    const auto subset_at = [](int number) { return (number + 1) ^ (number + 1) >> 1; };
    const Choice best = first_best((1 << (groups.n_groups - 1)) - 1, NO_SCORE, [&](int number) {
        return problem.score_left([&](int channel) {
            i64 left = 0;
            for (int rest = subset_at(number); rest != 0; rest &= rest - 1) {
                left += groups[__ffs(rest) - 1][channel];
            }
            return left;
        });
    });
    problem.list_branches([&](int group) { return 1 - (subset_at(best.number) >> group & 1); });
    return best.score;
}

// Return the best score and, if there is one, list each group's side.
__device__ inline double best_subset(const Problem& problem) {
    const Groups& groups = problem.groups;
    if (problem.params.n_classes <= 2 && problem.params.n_outputs == 1)
        return cut_in_order(problem, groups.width - 1, NO_SCORE);
    if (groups.n_groups <= MAX_EXHAUSTIVE) return try_every_subset(problem);
    double best = NO_SCORE;
    const i64* total = groups.total;
    for (int channel = MOMENTS; channel < groups.width; ++channel) {
        if (total[channel] == 0) continue;
        const int n_heavier = groups.add_up(groups.width - MOMENTS, [&](int k) -> int {
            const int other = MOMENTS + k;
            return total[other] > total[channel] ||
                   (total[other] == total[channel] && other < channel);
        });
        if (n_heavier < MAX_ORDERS) best = cut_in_order(problem, channel, best);
    }
    return best;
}

#endif
