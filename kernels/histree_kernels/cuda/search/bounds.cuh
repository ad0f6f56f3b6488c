// Score the edges of one feature's bins and bound the cuts inside, with a thread for each bin.
// The formulas are those of cpu/search/bounds.py, which docs/exact-search.md proves.
#pragma once

#include "block.cuh"
#include "criteria/scores.cuh"
#include "histograms/layout.cuh"

constexpr double PADDING = 1e-11;

// One channel of the sums left of a bin's two edges, and in the whole node.
struct Span {
    i64 before, after, total;
};

// A thread's bin, with the missing rows on one side.
struct Bin {
    const Histogram& histogram;
    bool is_missing_left;

    __device__ bool exists() const { return int(threadIdx.x) < histogram.missing_code; }

    __device__ Span span(int channel) const {
        const i64 own = exists() ? histogram.sum(threadIdx.x, channel) : 0;
        const i64 missing = histogram.sum(histogram.missing_code, channel);
        const Scan scan = block_scan(own);
        const i64 after = scan.inclusive + (is_missing_left ? missing : 0);
        return {after - own, after, scan.total + missing};
    }
};

// Scores or, for squared error, their square roots.
struct Estimates {
    double before, after, inside, padding;
};

// The best that a bin allows: all its rows of one class before the others.
__device__ inline Estimates bound_two_classes(const Bin& bin, const Span& weight) {
    const Span ones = bin.span(MOMENTS + 1);
    const auto root = [&](i64 left_ones, i64 left_weight) {
        const double left = double(left_weight), right = double(weight.total - left_weight);
        const double gap = imbalance(left_ones, ones.total, left, right);
        return sqrt(gap * gap / fmax(left * right * double(weight.total), 1.0));
    };
    const i64 own = ones.after - ones.before;
    return {root(ones.before, weight.before), root(ones.after, weight.after),
            fmax(root(ones.after, weight.before + own), root(ones.before, weight.after - own)),
            PADDING * sqrt(double(ones.total))};
}

__device__ inline Estimates bound_squared_error(const Bin& bin, const Span& weight,
                                                const Node& node, const SplitParams& params) {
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
    if (params.n_classes == 0) {
        const Histogram& histogram = bin.histogram;
        const bool has_counters = int(threadIdx.x) <= histogram.missing_code;
        const i64 own = has_counters ? histogram.counter(threadIdx.x, BIN_SQUARES) : 0;
        squares = double(own) / node.square_factor;
        all_squares = double(block_sum(own)) / node.square_factor;
    }
    before = sqrt(before / fmax(left0 * right0 * all, 1.0));
    after = sqrt(after / fmax(left1 * right1 * all, 1.0));
    const double spread = fmax(squares * mass * (1 + PADDING) - squared_sums, 0.0);
    const double slack = sqrt(spread * all / fmax(3.0 * left0 * right1 + left1 * right0, 1.0));
    return {before, after, fmax(before, after) + slack, PADDING * sqrt(all_squares)};
}

__device__ inline double both_terms(i64 left, i64 total) {
    return xlogx(double(left)) + xlogx(double(total - left));
}

__device__ inline Estimates bound_entropy(const Bin& bin, const Span& weight,
                                          const SplitParams& params) {
    const double all = double(weight.total), mass = double(weight.after - weight.before);
    const double to_left = double(weight.before) + mass / 2;
    const double to_right = double(weight.total - weight.after) + mass / 2;
    const double log_left = own_log2(to_left), log_right = own_log2(to_right);
    const double half_slope = (log_left - log_right) / 2;
    double base = xlogx(all), inside = -to_left * log_left - to_right * log_right;
    double before = -both_terms(weight.before, weight.total);
    double after = -both_terms(weight.after, weight.total);
    for (int k = 0; k < params.n_classes; ++k) {
        const Span moment = bin.span(MOMENTS + k);
        if (moment.total == 0) continue;
        const double terms0 = both_terms(moment.before, moment.total);
        const double terms1 = both_terms(moment.after, moment.total);
        const double tilt = half_slope * double(moment.after - moment.before);
        base -= xlogx(double(moment.total));
        before += terms0;
        after += terms1;
        inside += fmax(terms0 + tilt, terms1 - tilt);
    }
    return {base + before, base + after, base + inside, PADDING * (xlogx(all) + all)};
}

struct BinBounds {
    double lower_bound;  // a score that an allowed cut at the bin's edges reaches
    double upper_bound;  // one that no cut in or beside it exceeds
    i64 n_rows;
};

__device__ inline BinBounds bound_bin(const Histogram& histogram, const u32* is_mixed,
                                      const Node& node, const SplitParams& params) {
    const auto as_score = [&](double value) {
        value = fmax(value, 0.0);
        return params.criterion == ENTROPY ? value : value * value;
    };
    BinBounds bounds{NO_SCORE, NO_SCORE, 0};
    const int n_sides = histogram.sum(histogram.missing_code, ROWS) > 0 ? 2 : 1;
    for (int side = 0; side < n_sides; ++side) {
        const Bin bin{histogram, side == 1};
        const Span rows = bin.span(ROWS), weight = params.is_weighted ? bin.span(WEIGHT) : rows;
        const Estimates scores = params.criterion == ENTROPY ? bound_entropy(bin, weight, params)
                                 : params.n_classes == 2
                                     ? bound_two_classes(bin, weight)
                                     : bound_squared_error(bin, weight, node, params);
        bounds.n_rows = rows.after - rows.before;
        const auto leaves_enough_right = [&](i64 left_rows, i64 left_weight) {
            return is_large_enough(rows.total - left_rows, weight.total - left_weight, node,
                                   params);
        };
        if (bounds.n_rows == 0 || !is_large_enough(rows.after, weight.after, node, params) ||
            !leaves_enough_right(rows.before, weight.before)) {
            continue;
        }
        if (leaves_enough_right(rows.after, weight.after)) {
            bounds.lower_bound = fmax(bounds.lower_bound, as_score(scores.after - scores.padding));
        }
        double bound = fmax(scores.before, scores.after);
        if (params.splitter == BEST && bounds.n_rows > 1 && has_bit(is_mixed, threadIdx.x)) {
            bound = fmax(bound, scores.inside);
        }
        bounds.upper_bound = fmax(bounds.upper_bound, as_score(bound + scores.padding));
    }
    return bounds;
}
