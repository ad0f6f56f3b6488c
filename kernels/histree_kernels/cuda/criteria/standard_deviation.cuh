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

template <class SumOf>
__device__ double purity(SumOf sum_of, const Node& node, const SplitParams& params) {
    return -spread(sum_of(WEIGHT), sum_of(MOMENTS), sum_of(MOMENTS + 1), node);
}

__device__ inline double most_gain(const i64* total, const Node& node, const SplitParams& params) {
    return node.impurity;
}

// Each side of a cut inside a bin has at least the squared error of the rows beyond the bin.
__device__ inline BinScores bound_bin(const Bin& bin, const Span& weight, const Node& node,
                                      const SplitParams& params) {
    const Span rows = bin.span(ROWS), moment = bin.span(MOMENTS), square = bin.span(MOMENTS + 1);
    const double unit = 1.0 / node.square_factor;
    const auto error_of = [&](i64 own_weight, i64 own_moment, i64 own_square) {
        const double mean_part =
            double(own_moment) * double(own_moment) / fmax(double(own_weight), 1.0);
        return fmax(double(own_square) * unit - mean_part, 0.0);
    };
    const double left0 = error_of(weight.before, moment.before, square.before);
    const double left1 = error_of(weight.after, moment.after, square.after);
    const double right0 = error_of(weight.total - weight.before, moment.total - moment.before,
                                   square.total - square.before);
    const double right1 = error_of(weight.total - weight.after, moment.total - moment.after,
                                   square.total - square.after);
    const double whole = spread(weight.total, moment.total, square.total, node);
    const auto score = [&](i64 left_weight, double left_error, double right_error) {
        return whole - sqrt(double(left_weight) * left_error) -
               sqrt(double(weight.total - left_weight) * right_error);
    };
    // A row's square is rounded. A root turns an error e into one of at most sqrt(e).
    const double error = (double(rows.total) + PADDING * double(square.total)) * unit;
    const double padding = 8.0 * sqrt(double(weight.total) * error);
    const double before = score(weight.before, left0, right0);
    const double after = score(weight.after, left1, right1);
    // The bin's weight is shared out. The sum of the roots is concave, so it is least at an end.
    const double inside =
        fmax(score(weight.before, left0, right1), score(weight.after, left0, right1));
    return {after - padding, fmax(before, after) + padding, inside + padding};
}
