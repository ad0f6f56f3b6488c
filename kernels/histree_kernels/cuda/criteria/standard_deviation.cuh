// Standard deviation: the twin of cpu/criteria/standard_deviation.py, operation for operation.
#pragma once

// Weight x standard deviation.
__device__ inline double spread(i64 weight, i64 moment, i64 square, const Node& node) {
    const double mean_square = double(weight) * (double(square) / node.square_factor);
    return sqrt(fmax(mean_square - double(moment) * double(moment), 0.0));
}

struct Scorer {
    CutWeights cut;
    i64 left[2] = {}, right[2] = {};  // the moment, and the sum of squares

    __device__ static int first_channel(const SplitParams& params) { return MOMENTS; }

    __device__ void add(int channel, i64 on_left, i64 total) {
        // With constant indices, the arrays stay in registers.
        (channel == MOMENTS ? left[0] : left[1]) = on_left;
        (channel == MOMENTS ? right[0] : right[1]) = total - on_left;
    }

    __device__ double score(const Node& node) const {
        const double sides = spread(cut.left, left[0], left[1], node) +
                             spread(cut.total - cut.left, right[0], right[1], node);
        return fmax(spread(cut.total, left[0] + right[0], left[1] + right[1], node) - sides, 0.0);
    }
};

__device__ inline double gain(double drop, const Node& node, const SplitParams& params) {
    return drop * target_step(node);
}
