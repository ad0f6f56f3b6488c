// Count histograms over bin codes, and derive a node's from its parent's by subtraction.
#include "block.cuh"
#include "histograms/layout.cuh"
#include "statistics/rows.cuh"

// The stored counters that a job adds to and takes from.
struct Destination {
    void* histograms;
    i64 add_to, take_from;  // first counters; negative for none
    bool is_narrow;

    __device__ void add(i64 i, u64 amount) const {
        if (add_to >= 0) add_at(add_to + i, amount);
        if (take_from >= 0) add_at(take_from + i, -amount);
    }

    __device__ void add_at(i64 i, u64 amount) const {
        if (is_narrow) {
            atomicAdd(static_cast<u32*>(histograms) + i, u32(amount));
        } else {
            atomicAdd(static_cast<u64*>(histograms) + i, amount);
        }
    }
};

// A block's entries in hand, each quantised once.
struct Staged {
    u32 rows[BLOCK];
    i64 weights[BLOCK], moments[BLOCK], extras[BLOCK];  // a label, or a square
};

// Call `add(counter, amount)` for each entry and feature of a job.
template <class Add>
__device__ void count_entries(const CountJob& job, const Node& node, const Dataset& data,
                              const SplitParams& params, Staged& staged, Add add) {
    auto& [rows, weights, moments, extras] = staged;
    // Neighbouring threads take neighbouring features. So codes are read in runs, and a frequent
    // value does not send a whole warp to one counter.
    const int width = int(job.stop_feature - job.first_feature), channels = bin_width(params);
    const int turn = threadIdx.x / width, n_turns = blockDim.x / width;
    const i64 feature = job.first_feature + threadIdx.x % width;
    const int first = int(data.offsets[feature] - data.offsets[job.first_feature]) * channels;
    for (i64 start = job.start; start < job.stop; start += blockDim.x) {
        const int n_staged = int(min(i64(blockDim.x), job.stop - start));
        __syncthreads();
        if (int(threadIdx.x) < n_staged) {
            const RowStats stats = quantise_row(node, data, start + threadIdx.x);
            rows[threadIdx.x] = data.rows[start + threadIdx.x];
            weights[threadIdx.x] = stats.weight;
            moments[threadIdx.x] = stats.moment;
            // A square is rounded up, since it feeds only the bounds.
            extras[threadIdx.x] = IS_REGRESSION
                                      ? i64(scaled_square(node, stats.moment, stats.weight)) + 1
                                      : stats.label;
        }
        __syncthreads();
        if (turn >= n_turns) continue;
#pragma unroll 4
        for (int i = turn; i < n_staged; i += n_turns) {
            const int bin = first + data.codes[rows[i] * data.n_features + feature] * channels;
            if (has_narrow_counters(params)) {
                add(bin + int(extras[i]), 1);
            } else if (!IS_REGRESSION) {
                add(bin + int(extras[i]), weights[i]);
                add(bin + channels - 1, 1);
            } else {
                add(bin + BIN_SUM, moments[i]);
                add(bin + BIN_ROWS, 1);
                add(bin + BIN_WEIGHT, weights[i]);
                add(bin + BIN_SQUARES, extras[i]);
            }
        }
    }
}

// A block for each job and group of features. Group g is groups[g]:groups[g + 1], at most BLOCK
// long, and is counted in shared memory if it fits. Histograms that are added to start at zero.
extern "C" __global__ void __launch_bounds__(BLOCK)
    count_histograms(const CountJob* jobs, const i64* groups, i64 n_groups, const Node* nodes,
                     Dataset data, SplitParams params, void* histograms) {
    __shared__ u32 words[HISTOGRAM_WORDS];
    __shared__ Staged staged;
    CountJob job = jobs[blockIdx.x / n_groups];
    job.first_feature = groups[blockIdx.x % n_groups];
    job.stop_feature = groups[blockIdx.x % n_groups + 1];
    const Node& node = nodes[job.node];
    const bool is_narrow = has_narrow_counters(params);
    const auto first_of = [&](i64 slot) {
        return slot < 0 ? -1 : first_counter(data, params, slot, job.first_feature);
    };
    const Destination stored{histograms, first_of(job.add_to), first_of(job.take_from), is_narrow};
    const i64 n_bins = data.offsets[job.stop_feature] - data.offsets[job.first_feature];
    const i64 n_counters = n_bins * bin_width(params), n_words = n_counters * (is_narrow ? 1 : 2);
    if (n_words > HISTOGRAM_WORDS) {
        count_entries(job, node, data, params, staged,
                      [&](int i, u64 amount) { stored.add(i, amount); });
        return;
    }

    for (int i = threadIdx.x; i < n_words; i += blockDim.x) words[i] = 0;
    count_entries(job, node, data, params, staged, [&](int i, u64 amount) {
        if (is_narrow) {
            atomicAdd(words + i, u32(amount));
        } else {
            add_in_halves(words + 2 * i, amount);
        }
    });
    __syncthreads();
    for (int i = threadIdx.x; i < n_counters; i += blockDim.x) {
        const u64 amount = is_narrow ? words[i] : join_halves(words + 2 * i);
        if (amount != 0) stored.add(i, amount);
    }
}
