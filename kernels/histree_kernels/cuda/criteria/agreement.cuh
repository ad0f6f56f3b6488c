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

// At best, a cut inside a bin takes just those of its rows that belong on the left. Rounding keeps
// the order of integers, so these need no padding.
__device__ inline BinScores bound_bin(const Bin& bin, const Span& weight, const Node& node,
                                      const SplitParams& params) {
    const Span firsts = bin.span(MOMENTS + LEFT), seconds = bin.span(MOMENTS + RIGHT);
    const auto straight = [&](i64 first, i64 second) { return first + seconds.total - second; };
    const auto swapped = [&](i64 first, i64 second) { return second + firsts.total - first; };
    const auto score = [&](i64 first, i64 second) {
        return double(max(straight(first, second), swapped(first, second)));
    };
    const double after = score(firsts.after, seconds.after);
    const i64 inside =
        max(straight(firsts.after, seconds.before), swapped(firsts.before, seconds.after));
    return {after, fmax(score(firsts.before, seconds.before), after), double(inside)};
}
