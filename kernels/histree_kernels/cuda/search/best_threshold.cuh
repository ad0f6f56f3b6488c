// Score one cut in each thread, with the missing rows on either side, and find the winner.
#pragma once

#include "block.cuh"
#include "columns.cuh"
#include "criteria/interface.cuh"
#include "search/limits.cuh"
#include "search/monotonic.cuh"

__device__ inline double midpoint(double low, double high) {
    if (high != high) return infinity();
    const double middle = low / 2 + high / 2;
    return (low <= middle && middle < high ? middle : low) + 0.0;
}

// One channel of a sums vector: left of a cut but for the missing rows, in those, and in all.
struct Sums {
    i64 left, missing, total;
};

struct Scores {
    double missing_right, missing_left;  // NO_SCORE where not allowed
    bool has_missing, is_left_heavier;
    i32 low_branch;
};

// Every thread calls `sums_of(channel)` for the same channels, so it may scan across the block.
template <class SumsOf>
__device__ Scores score_cut(bool is_cut, int direction, SumsOf sums_of, const Node& node,
                            const SplitParams& params, const i64* logs) {
    const Sums rows = sums_of(ROWS), weight = params.is_weighted ? sums_of(WEIGHT) : rows;
    const auto is_allowed = [&](i64 left_rows, i64 left_weight) {
        return is_cut && is_large_enough(left_rows, left_weight, node, params) &&
               is_large_enough(rows.total - left_rows, weight.total - left_weight, node, params);
    };
    Scorer right{CutWeights{weight.left, weight.total, logs, params}};
    Scorer left{CutWeights{weight.left + weight.missing, weight.total, logs, params}};
    bool may_go_right = is_allowed(rows.left, right.cut.left);
    bool may_go_left = rows.missing > 0 && is_allowed(rows.left + rows.missing, left.cut.left);
    for (int k = Scorer::first_channel(params); k < n_channels(params); ++k) {
        const Sums moment = sums_of(k);
        if (SERVES_CART && direction != 0 && k == n_channels(params) - 1) {
            const Constraint constraint(direction, node);
            may_go_right &=
                constraint.allows(right.cut.left, moment.left, weight.total, moment.total);
            may_go_left &= constraint.allows(left.cut.left, moment.left + moment.missing,
                                             weight.total, moment.total);
        }
        if (may_go_right) right.add(k, moment.left, moment.total);
        if (may_go_left) left.add(k, moment.left + moment.missing, moment.total);
    }
#if COUNTS_BRANCHES
    const i32 low_branch = right.low_branch();
#else
    const i32 low_branch = LEFT;
#endif
    return {may_go_right ? right.score(node) : NO_SCORE, may_go_left ? left.score(node) : NO_SCORE,
            rows.missing > 0, 2 * weight.left > weight.total, low_branch};
}

// The best split that a thread has seen. One of categories may have been charged to below 0.
struct Best {
    double score = NO_SCORE, threshold = 0.0;
    i32 feature = NO_FEATURE, missing_branch = RIGHT;

    // The tie rule of growing/selection.py.
    __device__ bool loses_to(const Best& other) const {
        if (score != other.score) return score < other.score;
        if (feature != other.feature) return feature > other.feature;
        if (threshold != other.threshold) return threshold > other.threshold;
        return missing_branch < other.missing_branch;
    }

    __device__ void offer(const Best& other) {
        if (other.feature == NO_FEATURE) return;
        if (feature == NO_FEATURE || loses_to(other)) *this = other;
    }

    __device__ void offer(const Scores& scores, i32 feature, double threshold) {
        const i32 right = scores.has_missing ? RIGHT : NO_BRANCH;
        if (scores.missing_right >= 0.0) offer({scores.missing_right, threshold, feature, right});
        if (scores.missing_left >= 0.0) offer({scores.missing_left, threshold, feature, LEFT});
    }

    __device__ Candidate as_candidate(i64 position, const Node& node,
                                      const SplitParams& params) const {
        const double gain = gain_of(score, node, params);
        return {position,       score, gain,         threshold, feature,
                missing_branch, LEFT,  BY_THRESHOLD, 2,         NO_BRANCH};
    }
};

// Return what the tie rule compares of a candidate.
__device__ inline Best rank_of(const Candidate& split) {
    return {split.score, split.threshold, split.feature, split.missing_branch};
}

// Return the winner among all threads' cuts, to every thread.
__device__ inline Best block_best(Best best) {
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        best.offer({__shfl_xor_sync(ALL_LANES, best.score, distance),
                    __shfl_xor_sync(ALL_LANES, best.threshold, distance),
                    __shfl_xor_sync(ALL_LANES, best.feature, distance),
                    __shfl_xor_sync(ALL_LANES, best.missing_branch, distance)});
    }
    if (blockDim.x == WARP) return best;
    __shared__ Candidate by_warp[BLOCK / WARP];
    __syncthreads();
    if (threadIdx.x % WARP == 0) {
        by_warp[threadIdx.x / WARP] = {
            0, best.score, 0.0, best.threshold, best.feature, best.missing_branch};
    }
    __syncthreads();
    for (u32 warp = 0; warp < blockDim.x / WARP; ++warp) {
        best.offer(rank_of(by_warp[warp]));
    }
    return best;
}
