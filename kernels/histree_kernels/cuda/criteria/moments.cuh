// The squared error of one or more moments. Gini is that of one-hot labels.
#pragma once

// Return the gap between the two sides' means of one moment, times both weights.
__device__ inline double imbalance(i64 left, i64 total, double left_weight, double right_weight) {
    return double(left) * right_weight - double(total - left) * left_weight;
}

struct MomentScorer {
    CutWeights cut;
    double squares = 0.0;

    __device__ void add(int channel, i64 left, i64 total) {
        const double gap = imbalance(left, total, double(cut.left), double(cut.total - cut.left));
        squares += gap * gap;
    }

    __device__ double score(const Node& node) const {
        return squares / (double(cut.left) * double(cut.total - cut.left) * double(cut.total));
    }
};

// Pad the square roots of some scores, and square them.
__device__ inline BinScores from_roots(double before, double after, double inside, double padding) {
    const double low = fmax(after - padding, 0.0), high = fmax(before, after) + padding;
    return {low * low, high * high, (inside + padding) * (inside + padding)};
}

// Bound the root of a score by its value at the bin's edges, plus the spread inside the bin.
__device__ inline BinScores bound_moments(const Bin& bin, const Span& weight, const Node& node,
                                          const SplitParams& params) {
    const double all = double(weight.total), mass = double(weight.after - weight.before);
    const double left0 = double(weight.before), right0 = double(weight.total - weight.before);
    const double left1 = double(weight.after), right1 = double(weight.total - weight.after);
    double before = 0.0, after = 0.0, squares = 0.0, squared_sums = 0.0, all_squares = 0.0;
    for (int k = 0; k < n_moments(params); ++k) {
        const Span moment = bin.span(MOMENTS + k);
        const double gap0 = imbalance(moment.before, moment.total, left0, right0);
        const double gap1 = imbalance(moment.after, moment.total, left1, right1);
        const double inside = double(moment.after - moment.before);
        before += gap0 * gap0;
        after += gap1 * gap1;
        squares += inside;
        squared_sums += inside * inside;
        all_squares += double(moment.total);
    }
    if (IS_REGRESSION) {
        const i64 own = bin.squares();
        squares = double(own) / node.square_factor;
        all_squares = double(block_sum(own)) / node.square_factor;
    }
    before = sqrt(before / fmax(left0 * right0 * all, 1.0));
    after = sqrt(after / fmax(left1 * right1 * all, 1.0));
    const double spread = fmax(squares * mass * (1 + PADDING) - squared_sums, 0.0);
    const double slack = sqrt(spread * all / fmax(3.0 * left0 * right1 + left1 * right0, 1.0));
    return from_roots(before, after, fmax(before, after) + slack, PADDING * sqrt(all_squares));
}
