// A surrogate's agreement: the twin of cpu/criteria/agreement.py, operation for operation.
#pragma once

struct Scorer {
    CutWeights cut;
    i64 left[2] = {}, right[2] = {};  // the weight of each branch

    __device__ static int first_channel(const SplitParams& params) { return MOMENTS; }

    __device__ void add(int channel, i64 on_left, i64 total) {
        // With constant indices, the arrays stay in registers.
        (channel == MOMENTS ? left[0] : left[1]) = on_left;
        (channel == MOMENTS ? right[0] : right[1]) = total - on_left;
    }

    __device__ i64 straight() const { return left[LEFT] + right[RIGHT]; }
    __device__ i64 swapped() const { return left[RIGHT] + right[LEFT]; }
    __device__ double score(const Node& node) const { return double(max(straight(), swapped())); }
    __device__ i32 low_branch() const { return swapped() > straight() ? RIGHT : LEFT; }
};

__device__ inline double gain(double drop, const Node& node, const SplitParams& params) {
    return drop;
}
