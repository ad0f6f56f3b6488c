// The passes that fill a node's Summary. Any number of blocks may share each one.
#pragma once

#include "block.cuh"
#include "statistics/summary.cuh"

constexpr int CLASS_WINDOW = 64;  // classes that one reading of the entries weighs

struct Limbs {
    i64 high = 0, low = 0;

    __device__ void add(double term) {
        const double upper = rint(term * LIMB);
        high += i64(upper);
        low += i64(rint((term * LIMB - upper) * LIMB));
    }
};

__device__ inline u64 common_divisor(u64 a, u64 b) {
    while (a > 1) {
        const u64 rest = b % a;
        b = a;
        a = rest;
    }
    return a == 1 ? 1 : b;
}

__device__ inline void gather_sum(u64& total, i64 own) {
    const i64 sum = block_sum(own);
    if (threadIdx.x == 0) atomicAdd(&total, u64(sum));
}

__device__ inline void gather_max(u64& most, u64 own) {
    const u64 key = block_max(own);
    if (threadIdx.x == 0) atomicMax(&most, key);
}

__device__ inline void gather_divisor(u64& divisor, u64 own) {
    own = block_reduce(own, [](u64 a, u64 b) { return common_divisor(a, b); });
    if (threadIdx.x != 0) return;
    for (u64 expected = 0, seen;; expected = seen) {
        seen = atomicCAS(&divisor, expected, common_divisor(expected, own));
        if (seen == expected) return;
    }
}

// A block's share of a node's entries.
struct Entries {
    i64 start, stop;
    const Dataset& data;
    const double* targets;  // of the output in hand

    // Call `visit(weight, target)` for this thread's entries.
    template <class Visit>
    __device__ void each(Visit visit) const {
        for (i64 entry = start + threadIdx.x; entry < stop; entry += blockDim.x) {
            visit(data.weights ? data.weights[entry] : 1.0,
                  IS_REGRESSION ? targets[data.rows[entry]] : 0.0);
        }
    }
};

__device__ inline void find_extremes(const Entries& entries, bool is_plain, Summary& summary) {
    u64 inverse_low = 0, high = 0, heaviest = 0;
    entries.each([&](double weight, double target) {
        heaviest = max(heaviest, key_of(weight));
        inverse_low = max(inverse_low, ~key_of(target));
        high = max(high, key_of(target));
    });
    gather_max(summary.heaviest, heaviest);
    gather_max(summary.inverse_low, inverse_low);
    gather_max(summary.high, high);
    if (!is_plain) return;
    gather_max(summary.all_inverse_low, inverse_low);
    gather_max(summary.all_high, high);
}

__device__ inline void find_centre(const Entries& entries, const TermScale& terms,
                                   Summary& summary) {
    u64 inverse_centre = 0;
    entries.each([&](double weight, double target) {
        if (weight == terms.heaviest) inverse_centre = max(inverse_centre, ~key_of(target));
    });
    gather_max(summary.inverse_centre, inverse_centre);
}

__device__ inline void find_spread(const Entries& entries, const TermScale& terms,
                                   Summary& summary) {
    double largest_moment = 0.0, square = 0.0;
    entries.each([&](double weight, double target) {
        const double offset = fabs(target - terms.centre) * terms.factor;
        largest_moment = fmax(largest_moment, weight * offset);
        square = fmax(square, weight * offset * offset);
    });
    gather_max(summary.largest_moment, key_of(largest_moment));
    gather_max(summary.largest_square, key_of(square));
}

__device__ inline void sum_targets(const Entries& entries, const TermScale& terms,
                                   Summary& summary) {
    Limbs weights, sums, squares, logs;
    entries.each([&](double weight, double target) {
        const double offset = (target - terms.centre) * terms.factor * terms.magnification;
        weight *= terms.weight_factor;
        weights.add(weight);
        sums.add(weight * offset);
        squares.add(weight * offset * offset);
        if (IS_RATE) logs.add(weight * xlogx(target * below_one(terms.high)));
    });
    if (entries.data.weights) gather_sum(summary.weight_high, weights.high);
    if (entries.data.weights) gather_sum(summary.weight_low, weights.low);
    gather_sum(summary.sum_high, sums.high);
    gather_sum(summary.sum_low, sums.low);
    gather_sum(summary.square_high, squares.high);
    gather_sum(summary.square_low, squares.low);
    if (IS_RATE) gather_sum(summary.log_high, logs.high);
    if (IS_RATE) gather_sum(summary.log_low, logs.low);
}

__device__ inline void sum_weight_squares(const Entries& entries, const TermScale& terms,
                                          Summary& summary) {
    i64 total = 0;
    entries.each([&](double weight, double) {
        const double scaled = weight * terms.weight_factor;
        total += i64(rint(scaled * scaled * LIMB));
    });
    gather_sum(summary.weight_squares, total);
}

// Call `deliver(class, high, low)` once for each class. Without weights, `high` counts rows.
template <class Deliver>
__device__ void weigh_classes(const Entries& entries, const TermScale& terms,
                              const SplitParams& params, Deliver deliver) {
    __shared__ u32 halves[CLASS_WINDOW][4];
    const Dataset& data = entries.data;
    const int n_classes = int(params.n_classes), n_each = classes_each(params);
    for (int first = 0; first < n_classes; first += CLASS_WINDOW) {
        const int width = min(int(CLASS_WINDOW), n_classes - first);
        __syncthreads();
        for (int i = threadIdx.x; i < 4 * width; i += blockDim.x) halves[i / 4][i % 4] = 0;
        __syncthreads();
        // Only the outputs that have classes in the window are read.
        for (int output = first / n_each; output * n_each < first + width; ++output) {
            for (i64 entry = entries.start + threadIdx.x; entry < entries.stop;
                 entry += blockDim.x) {
                const int k = label_of(data, entry, output) - first;
                if (k < 0 || k >= width) continue;
                if (!data.weights) {  // a GPU merges the increments of a warp, but not its
                                      // additions
                    atomicAdd(halves[k], 1u);
                    continue;
                }
                Limbs limbs;
                limbs.add(fmax(data.weights[entry] * terms.weight_factor, 1 / LIMB / LIMB));
                add_in_halves(halves[k], limbs.high);
                if (limbs.low != 0) add_in_halves(halves[k] + 2, limbs.low);
            }
        }
        __syncthreads();
        for (int k = threadIdx.x; k < width; k += blockDim.x) {
            deliver(first + k, join_halves(halves[k]), join_halves(halves[k] + 2));
        }
    }
}

__device__ inline void find_divisor(int pass, const Entries& entries, Node node,
                                    const SplitParams& params, Summary& summary) {
    keep_or_rescale(node, summary, entries.data, params, pass);
    if (!node.is_rescaled || (pass == TARGET_DIVISOR && !node.has_exact_moments)) return;
    u64 divisor = 0, total = 0;
    entries.each([&](double weight, double target) {
        const double integer =
            pass == WEIGHT_DIVISOR ? integer_weight(node, weight) : integer_target(node, target);
        divisor = common_divisor(divisor, u64(integer));
        total += u64(integer);
    });
    gather_divisor(pass == WEIGHT_DIVISOR ? summary.weight_divisor : summary.target_divisor,
                   divisor);
    if (pass == WEIGHT_DIVISOR) gather_sum(summary.integer_weight, i64(total));
}

template <class Deliver>
__device__ void make_pass(int pass, i64 start, i64 stop, const Node& node, const Dataset& data,
                          const SplitParams& params, Summary& summary, Deliver deliver) {
    const Entries entries{start, stop, data, data.targets + summary.output * data.n_rows};
    if (pass == SUMS && data.weights && params.charges_subsets) {
        sum_weight_squares(entries, TermScale(summary, data, pass), summary);
    }
    if (pass == EXTREMES) {
        if (data.weights || IS_REGRESSION) find_extremes(entries, has_plain_scale(params), summary);
    } else if (pass == CENTRE) {
        if (data.weights && IS_REGRESSION)
            find_centre(entries, TermScale(summary, data, pass), summary);
    } else if (pass == SPREAD) {
        if (data.weights && IS_REGRESSION)
            find_spread(entries, TermScale(summary, data, pass), summary);
    } else if (pass == SUMS && IS_REGRESSION) {
        sum_targets(entries, TermScale(summary, data, pass), summary);
    } else if (pass == SUMS) {
        weigh_classes(entries, TermScale(summary, data, pass), params, deliver);
    } else if (pass == WEIGHT_DIVISOR ? data.weights != nullptr
                                      : IS_REGRESSION && !has_plain_scale(params)) {
        find_divisor(pass, entries, node, params, summary);
    }
}
