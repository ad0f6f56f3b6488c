// The Poisson deviance: the twin of cpu/criteria/poisson.py, operation for operation.
#pragma once

constexpr double FIRST_EVENTS = 0.74;

__device__ inline double log_ratio(double events, double weight, double all_events,
                                   double all_weight) {
    return own_log2(events * all_weight / (all_events * weight));
}

struct Scorer {
    CutWeights cut;
    double sum = 0.0;
    bool is_forbidden = false;

    __device__ static int first_channel(const SplitParams& params) { return MOMENTS; }

    __device__ void add(int channel, i64 left, i64 total) {
        is_forbidden |= cut.needs_events && (left == 0 || left == total);
        if (total == 0) return;
        const auto term = [&](i64 events, i64 weight) {
            return double(events) *
                   log_ratio(double(events), double(weight), double(total), double(cut.total));
        };
        sum += term(left, cut.left) + term(total - left, cut.total - cut.left);
    }

    __device__ double score(const Node& node) const {
        return is_forbidden ? NO_SCORE : fmax(sum, 0.0);
    }
};

__device__ inline double gain(double drop, const Node& node, const SplitParams& params) {
    return drop * target_step(node) * LN_2;
}

template <class SumOf>
__device__ double purity(SumOf sum_of, const Node& node, const SplitParams& params) {
    double terms = 0.0;
    for (int k = MOMENTS; k < n_channels(params); ++k) {
        terms += double(sum_of(k)) * own_log2(double(sum_of(k)) / double(sum_of(WEIGHT)));
    }
    return terms;
}

__device__ inline double most_gain(const i64* total, const Node& node, const SplitParams& params) {
    return node.dispersion / 2;
}

__device__ inline BinScores bound_bin(const Bin& bin, const Span& weight, const Node& node,
                                      const SplitParams& params) {
    double spread = double(bin.squares()) * (1 + PADDING) / node.square_factor *
                    double(weight.after - weight.before);
    for (int k = MOMENTS; k < n_channels(params) && bin.exists(); ++k) {
        const double own = double(bin.histogram.sum(threadIdx.x, k));
        spread = fmax(spread - own * own, 0.0);
    }
    const double root = sqrt(spread);
    double at_start = 0.0, at_end = 0.0, slack = 0.0, padding = 0.0;
    bool ends_in_cut = true, may_hold_cut = true;
    for (int k = MOMENTS; k < n_channels(params); ++k) {
        const Span events = bin.span(k);
        ends_in_cut &= 0 < events.after && events.after < events.total;
        may_hold_cut &= 0 < events.after && events.before < events.total;
        if (events.total == 0) continue;
        const double before = double(events.before), own = double(events.after - events.before);
        const double after = double(events.total - events.after);
        const auto log_of = [&](double side_events, i64 side_weight) {
            return log_ratio(side_events, fmax(double(side_weight), 1.0), double(events.total),
                             double(weight.total));
        };
        const double left1 = log_of(before + own, weight.after);
        const double right0 = log_of(after + own, weight.total - weight.before);
        const double left0 = before > 0 ? log_of(before, weight.before) : left1;
        const double right1 = after > 0 ? log_of(after, weight.total - weight.after) : right0;
        at_start += before * left0 + (after + own) * right0;
        at_end += (before + own) * left1 + after * right1;
        padding += PADDING * double(events.total);
        if (own == 0) continue;

        const double slope = fmax(fmax(left0, left1) - fmin(right0, right1),
                                  fmax(right0, right1) - fmin(left0, left1));
        const auto curve = [&](double beyond) {
            return fmin(spread / fmax(4 * beyond + own, 1.0), own * own / fmax(beyond, 1e-30));
        };
        const int n_starts =
            (before == 0 && weight.before > 0) + (after == 0 && weight.after < weight.total);
        slack += slope * fmin(root / 2, own) +
                 LOG2_E * (curve(before) + curve(after) + n_starts * FIRST_EVENTS * root);
    }
    if (params.needs_events && !may_hold_cut) return {FORBIDDEN, FORBIDDEN, FORBIDDEN};
    const double high = fmax(at_start, at_end) + padding;
    return {params.needs_events && !ends_in_cut ? FORBIDDEN : at_end - padding, high, high + slack};
}
