// Entropy: the twin of cpu/criteria/entropy.py, operation for operation.
#pragma once

__device__ inline double impurity(const double* class_weights, double weight,
                                  const SplitParams& params) {
    double total = 0.0;
    for (int k = 0; k < classes_each(params); ++k) {
        if (class_weights[k] > 0.0) total -= xlogx(class_weights[k] / weight);
    }
    return total;
}

__device__ inline double both_terms(i64 left, i64 total) {
    return xlogx(double(left)) + xlogx(double(total - left));
}

struct Scorer {
    CutWeights cut;
    i64 fixed = 0;     // the sum in a light node, in units of TABLE_UNIT
    double sum = 0.0;  // in any other

    __device__ static int first_channel(const SplitParams& params) { return MOMENTS; }

    __device__ void add(int channel, i64 left, i64 total) {
        if (is_light()) {
            fixed += tabulated_change(left, total);
        } else if (0 < left && left < total) {
            sum += change(left, total);
        }
    }

    __device__ double score(const Node& node) const {
        if (!is_light()) return fmax(sum - cut.n_outputs * change(cut.left, cut.total), 0.0);
        return fmax(
            double(fixed - cut.n_outputs * tabulated_change(cut.left, cut.total)) * TABLE_UNIT,
            0.0);
    }

    __device__ bool is_light() const { return double(cut.total) * cut.n_outputs <= TABLE_LIMIT; }

    __device__ i64 tabulated_change(i64 left, i64 total) const {
        return cut.logs[left] + cut.logs[total - left] - cut.logs[total];
    }

    __device__ static double change(i64 left, i64 total) {
        return both_terms(left, total) - xlogx(double(total));
    }
};

__device__ inline double gain(double drop, const Node& node, const SplitParams& params) {
    return drop;
}

template <class SumOf>
__device__ double purity(SumOf sum_of, const Node& node, const SplitParams& params) {
    double terms = 0.0;
    for (int k = MOMENTS; k < n_channels(params); ++k) terms += xlogx(double(sum_of(k)));
    return terms - double(params.n_outputs) * xlogx(double(sum_of(WEIGHT)));
}

__device__ inline double most_gain(const i64* total, const Node& node, const SplitParams& params) {
    return 1.0;
}

__device__ inline BinScores bound_bin(const Bin& bin, const Span& weight, const Node& node,
                                      const SplitParams& params) {
    const double all = double(weight.total), mass = double(weight.after - weight.before);
    const double to_left = double(weight.before) + mass / 2;
    const double to_right = double(weight.total - weight.after) + mass / 2;
    const double log_left = own_log2(to_left), log_right = own_log2(to_right);
    const double half_slope = (log_left - log_right) / 2;
    const double n_outputs = double(params.n_outputs);  // each has the terms of the sides' weights
    double base = n_outputs * xlogx(all),
           inside = -n_outputs * (to_left * log_left + to_right * log_right);
    double before = -n_outputs * both_terms(weight.before, weight.total);
    double after = -n_outputs * both_terms(weight.after, weight.total);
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
    const double padding = PADDING * double(params.n_outputs) * (xlogx(all) + all);
    return {base + after - padding, base + fmax(before, after) + padding, base + inside + padding};
}
