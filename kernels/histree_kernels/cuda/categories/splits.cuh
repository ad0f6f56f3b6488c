// Find a categorical feature's best split from its groups: the twin of cpu/categories/splits.py.
//
// Every function is for a whole block, and leaves the same Candidate with each thread. Its
// `stop_category` is the number of groups that it lists. The first `n_known` groups are categories,
// and the missing rows may follow.
#pragma once

#include "categories/subsets.cuh"

#if COUNTS_BRANCHES

// Send each category the way of most of its rows, as rpart does; a tie is left open.
__device__ inline void find_split(const Problem& problem, i32 feature, i64 n_categories,
                                  int n_known, double to_beat, Candidate& found) {
    const Groups& groups = problem.groups;
    problem.list_branches([&](int group) -> i32 {
        const i64 left = groups[group][MOMENTS], right = groups[group][MOMENTS + 1];
        return left == right ? NO_BRANCH : right > left;
    });
    const i64 agreeing = groups.add_up(n_known, [&](int group) {
        return max(groups[group][MOMENTS], groups[group][MOMENTS + 1]);
    });
    const double two_rows = 2.0 * double(groups.total[WEIGHT]) / double(groups.total[ROWS]);
    if (n_known > 0 && double(min(agreeing, groups.total[WEIGHT] - agreeing)) >= two_rows) {
        found.score = double(agreeing);
        found.gain = gain_of(found.score, problem.node, problem.params);
        found.feature = feature;
    }
}

#else

#include "categories/charge.cuh"

constexpr int MAX_EMPTY_BRANCHES = 255;

// List one group alone, on the left.
__device__ inline void list_only(const Groups& groups, int group, Candidate& found) {
    __syncthreads();
    if (threadIdx.x == 0) groups.listed[0] = {groups.listed[group].category, LEFT};
    __syncthreads();
    found.other_branch = RIGHT;
    found.stop_category = 1;
}

// Try each category alone, and then with any missing rows.
__device__ inline void split_off_one(const Problem& problem, int n_known, Candidate& found) {
    const Groups& groups = problem.groups;
    const int n_ways = 1 + groups.n_groups - n_known;
    const Choice best = first_best(n_known * n_ways, NO_SCORE, [&](int i) {
        return problem.score_left(
            [&](int k) { return groups[i / n_ways][k] + (i % n_ways ? groups[n_known][k] : 0); });
    });
    if (best.score < 0.0) return;
    found.score = best.score;
    if (n_ways == 2) found.missing_branch = best.number % 2 ? LEFT : RIGHT;
    list_only(groups, best.number / n_ways, found);
}

// Part one group from the rest, as a subset.
__device__ inline void set_apart(const Problem& problem, int chosen, int n_known,
                                 Candidate& found) {
    const Groups& groups = problem.groups;
    const bool has_missing = groups.n_groups > n_known;
    found.missing_branch = has_missing ? RIGHT : NO_BRANCH;
    const bool is_lighter = 2 * groups[chosen][WEIGHT] <= groups.total[WEIGHT];
    if (chosen < n_known && problem.params.missing == LEARN && (has_missing || is_lighter)) {
        return list_only(groups, chosen, found);
    }
    __syncthreads();  // the branches of the best subset may still be read
    problem.list_branches([&](int group) -> i32 { return group != chosen && chosen < n_known; });
    found.stop_category = n_known;
}

// Give each of the first `n_branches` groups a branch. One more group joins the one it suits best.
__device__ inline void split_by_category(const Problem& problem, int n_branches, Candidate& found) {
    const Groups& groups = problem.groups;
    const Node& node = problem.node;
    const SplitParams& params = problem.params;
    const int n_small = groups.add_up(n_branches, [&](int group) -> int {
        return !is_large_enough(groups[group][ROWS], groups[group][WEIGHT], node, params);
    });
    const int n_heavy = groups.add_up(n_branches, [&](int group) -> int {
        return user_weight(groups[group][WEIGHT], node, params) >=
               params.min_branch_weight - C45_TOLERANCE;
    });
    if (n_small > 0 || n_heavy < 2) return;

    // The terms are found in parallel, but must be added in the CPU's order.
    double* purities = reinterpret_cast<double*>(groups.sorting.keys);
    double* terms = purities + groups.sorting.second;
    for (int group = threadIdx.x; group < n_branches; group += blockDim.x) {
        purities[group] = purity_of(groups[group], problem);
        terms[group] = xlogx(double(groups[group][WEIGHT]));
    }
    problem.list_branches([](int group) { return group; });
    double score = -purity_of(groups.total, problem);
    for (int group = 0; group < n_branches; ++group) {
        score += purities[group];
        found.branch_terms += terms[group];
    }
    if (groups.n_groups > n_branches) {
        const Choice joined = first_best(n_branches, -infinity(), [&](int group) {
            const auto with_missing = [&](int k) {
                return groups[group][k] + groups[n_branches][k];
            };
            return purity(with_missing, node, params) - purities[group];
        });
        score += joined.score;
        found.missing_branch = joined.number;
    }
    found.score = fmax(score, 0.0) + 0.0;
}

__device__ inline void split_many_ways(const Problem& problem, i64 n_categories, int n_known,
                                       Candidate& found) {
    const Groups& groups = problem.groups;
    if (groups.n_groups < 2) return;
    split_by_category(problem, max(n_known, 2), found);
    if (n_known == 1) {  // the missing rows have no other branch to join, so they get their own
        found.other_branch = LEFT;
        found.missing_branch = RIGHT;
    } else if (n_categories <= MAX_EMPTY_BRANCHES || n_known == n_categories) {
        found.kind = BY_CATEGORY;
        found.n_branches = i32(n_categories);
        found.stop_category = 0;
        if (found.missing_branch != NO_BRANCH) {
            found.missing_branch = groups.listed[found.missing_branch].category;
        }
    } else {
        found.n_branches = n_known + 1;
        found.other_branch = n_known;
    }
}

// Split as the parameters say, unless the split must score below `to_beat`.
__device__ inline void find_split(const Problem& problem, i32 feature, i64 n_categories,
                                  int n_known, double to_beat, Candidate& found) {
    const auto& [groups, node, params, logs] = problem;
    const bool is_id = is_like_an_id(problem);
    if (is_id && (to_beat > LAST_RESORT || params.min_leaf_rows > 1)) return;
    double charge = subset_charge(problem);
    Choice large{-infinity(), 0};
    if (IS_REGRESSION && charge > 0.0 && !is_id) large = best_large_category(problem);
    const double least = fmax(to_beat, large.score) + charge;
    const bool may_reach =
        params.category_split != SUBSET || least <= 0.0 || bound_subsets(problem) >= least;
    if (!may_reach && large.score < to_beat) return;

    if (params.category_split == ONE_VS_REST) {
        split_off_one(problem, n_known, found);
    } else if (params.category_split == MULTIWAY) {
        split_many_ways(problem, n_categories, n_known, found);
    } else if (may_reach) {
        found.score = best_subset(problem);
        if (found.score >= 0.0 && groups.n_groups > n_known) {
            found.missing_branch = groups.listed[n_known].branch;
        }
    }
    if (large.score >= 0.0 && (found.score < 0.0 || large.score >= found.score - charge)) {
        set_apart(problem, large.number, n_known, found);
        found.score = large.score;
        charge = 0.0;
    }
    if (found.score < 0.0) return;
    found.gain = gain_of(found.score, node, params);
    found.score = is_id ? LAST_RESORT : found.score - charge;
    found.feature = feature;
}

#endif

__device__ inline double score_to_beat(const Best& rival) {
    return rival.feature == NO_FEATURE ? -infinity() : rival.score;
}

// Return the best split of some groups. It has no feature if there is none worth having.
__device__ inline Candidate split_groups(const Groups& groups, i64 feature, double to_beat,
                                         const Node& node, const Dataset& data,
                                         const SplitParams& params) {
    Candidate found{0,    NO_SCORE, 0.0, not_a_number(), NO_FEATURE, NO_BRANCH,
                    LEFT, BY_LIST,  2,   NO_BRANCH};
    if (groups.n_groups == 0) return found;
    const i64 n_categories = data.n_categories[feature];
    const bool has_missing = groups.listed[groups.n_groups - 1].category == n_categories;
    found.stop_category = groups.n_groups - has_missing;
    found.known_weight = double(groups.total[WEIGHT]);
    find_split({groups, node, params, data.logs}, i32(feature), n_categories,
               groups.n_groups - has_missing, to_beat, found);
    return found;
}
