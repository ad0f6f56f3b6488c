// Score one cut in each thread, with the missing rows on either side, and find the winner.
#pragma once

#include "block.cuh"
#include "criteria/scores.cuh"

// One channel of a sums vector: left of a cut but for the missing rows, in those, and in all.
struct Sums {
    i64 left, missing, total;
};

struct Scores {
    double missing_right, missing_left;  // NO_SCORE where not allowed
    bool has_missing, is_left_heavier;
};

// Every thread calls `sums_of(channel)` for the same channels, so it may scan across the block.
template <class SumsOf>
__device__ Scores score_cut(bool is_cut, SumsOf sums_of, const Node& node,
                            const SplitParams& params, const i64* logs) {
    const Sums rows = sums_of(ROWS), weight = params.is_weighted ? sums_of(WEIGHT) : rows;
    const auto is_allowed = [&](i64 left_rows, i64 left_weight) {
        return is_cut && is_large_enough(left_rows, left_weight, node, params) &&
               is_large_enough(rows.total - left_rows, weight.total - left_weight, node, params);
    };
    Scorer right{logs, weight.left, weight.total};
    Scorer left{logs, weight.left + weight.missing, weight.total};
    const bool may_go_right = is_allowed(rows.left, right.left_weight);
    const bool may_go_left =
        rows.missing > 0 && is_allowed(rows.left + rows.missing, left.left_weight);
    for (int k = first_scored_moment(params); k < n_moments(params); ++k) {
        const Sums moment = sums_of(MOMENTS + k);
        if (may_go_right) right.add(moment.left, moment.total);
        if (may_go_left) left.add(moment.left + moment.missing, moment.total);
    }
    return {may_go_right ? right.score() : NO_SCORE, may_go_left ? left.score() : NO_SCORE,
            rows.missing > 0, 2 * weight.left > weight.total};
}

// The best cut that a thread has seen.
struct Best {
    double score = NO_SCORE, threshold = 0.0;
    i32 feature = NO_FEATURE, missing = MISSING_RIGHT;

    // The tie rule of growing/selection.py.
    __device__ bool loses_to(const Best& other) const {
        if (score != other.score) return score < other.score;
        if (feature != other.feature) return feature > other.feature;
        if (threshold != other.threshold) return threshold > other.threshold;
        return missing > other.missing;
    }

    __device__ void offer(const Best& other) {
        if (other.score >= 0.0 && loses_to(other)) *this = other;
    }

    __device__ void offer(const Scores& scores, i32 feature, double threshold) {
        const i32 right = scores.has_missing ? MISSING_RIGHT : MISSING_UNSEEN;
        offer({scores.missing_right, threshold, feature, right});
        offer({scores.missing_left, threshold, feature, MISSING_LEFT});
    }

    __device__ Split as_split(i64 position, const Node& node, const SplitParams& params) const {
        return {position, score, gain_of(score, node, params), threshold, feature, missing};
    }
};

// Return the winner among all threads' cuts, to every thread.
__device__ inline Best block_best(Best best) {
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        best.offer({__shfl_xor_sync(ALL_LANES, best.score, distance),
                    __shfl_xor_sync(ALL_LANES, best.threshold, distance),
                    __shfl_xor_sync(ALL_LANES, best.feature, distance),
                    __shfl_xor_sync(ALL_LANES, best.missing, distance)});
    }
    if (blockDim.x == WARP) return best;
    __shared__ Split by_warp[BLOCK / WARP];
    __syncthreads();
    if (threadIdx.x % WARP == 0) {
        by_warp[threadIdx.x / WARP] = {0,           best.score, 0.0, best.threshold, best.feature,
                                       best.missing};
    }
    __syncthreads();
    for (u32 warp = 0; warp < blockDim.x / WARP; ++warp) {
        const Split& other = by_warp[warp];
        best.offer({other.score, other.threshold, other.feature, other.missing});
    }
    return best;
}
