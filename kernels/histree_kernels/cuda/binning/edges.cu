// Choose bin edges from a sorted sample: the twin of cpu/binning/edges.py.
#include "block.cuh"
#include "search/segments.cuh"

// The distinct known values of one feature's sample.
struct Values {
    const u64* keys;    // sorted
    const u32* starts;  // of each value's copies among the keys
    int n_distinct, n_known;

    __device__ int stop(int i) const { return i + 1 < n_distinct ? starts[i + 1] : n_known; }
};

__device__ inline Values list_values(const u64* keys, int n_keys, u32* starts) {
    Values values{keys, starts, 0, 0};
    for (int first = 0; first < n_keys; first += WARP) {
        const int i = first + threadIdx.x;
        const bool is_known = i < n_keys && keys[i] != MISSING_KEY;
        const bool is_new = is_known && (i == 0 || keys[i] != keys[i - 1]);
        const u32 new_lanes = __ballot_sync(ALL_LANES, is_new);
        if (is_new) starts[values.n_distinct + __popc(new_lanes & lanes_before())] = i;
        values.n_distinct += __popc(new_lanes);
        values.n_known += __popc(__ballot_sync(ALL_LANES, is_known));
    }
    __syncthreads();
    return values;
}

// Each bin depends on the one before it, but a warp can try 32 values at once for its beginning.
// Return the number of bins. The first thread writes them.
__device__ inline int place_edges(const Values& values, const double* spacing, int n_sampled,
                                  int max_bins, double* edges, u32* is_mixed) {
    const double stretch = double(n_sampled) / double(values.n_known);
    const auto spaced = [&](int position) { return spacing[int(position * stretch)]; };
    double bin_end = 0.0, width = 0.0;
    bool was_mixed = true;
    int n_bins = 0;
    for (int first = 0; first < values.n_distinct && n_bins < max_bins;) {
        const int own = first + threadIdx.x, bins_left = max_bins - n_bins;
        bool begins_bin = false;
        if (own < values.n_distinct) {
            const int start = values.starts[own], stop = values.stop(own);
            const bool is_heavy = spaced(stop) - spaced(start) >= width && stop - start > 1;
            begins_bin =
                spaced(start) >= bin_end || is_heavy || values.n_distinct - own <= bins_left;
        }
        const u32 lanes = __ballot_sync(ALL_LANES, begins_bin);
        const int n_passed = lanes ? __ffs(lanes) - 1 : WARP;
        was_mixed |= n_passed > 0;
        first += n_passed;
        if (lanes == 0) continue;

        const int start = values.starts[first];
        const bool seems_mixed = values.stop(first) - start == 1 && values.n_known > 4 * max_bins;
        if (threadIdx.x == 0) {
            edges[n_bins] = seems_mixed && !was_mixed ? nextafter(edges[n_bins - 1], infinity())
                                                      : value_of(values.keys[start]);
            is_mixed[n_bins >> 5] |= u32(seems_mixed) << (n_bins & 31);
        }
        width = (1.0 - spaced(start)) / double(bins_left);
        bin_end = spaced(start) + width;
        was_mixed = seems_mixed;
        ++n_bins;
        ++first;
    }
    return n_bins;
}

// A warp for each segment. `all_edges` is (features, max_bins + 1), and is padded with NaN.
// `presumed` starts as zeros, and gets the mask of the bins that count as mixed with no check.
extern "C" __global__ void __launch_bounds__(WARP)
    choose_edges(SortItems items, Dataset data, const double* spacing, i64 max_bins,
                 double* all_edges, u32* presumed) {
    for_each_segment(items, [&](i64 position) {
        const Segment& segment = items.segments[position];
        const i64 feature = segment.feature, first = segment.first_tile * items.tile_size;
        double* edges = all_edges + feature * (max_bins + 1);
        int n_bins;
        if (is_categorical(data, feature) && data.n_categories[feature] <= max_bins) {
            // Each category gets a bin, even one that the sample lacks.
            n_bins = int(data.n_categories[feature]);
            for (int code = threadIdx.x; code < n_bins; code += WARP) edges[code] = code;
        } else {
            const int n_sampled = int(segment.n_items);
            const Values values = list_values(items.keys + first, n_sampled, items.ids + first);
            n_bins = place_edges(values, spacing, n_sampled, int(max_bins), edges,
                                 presumed + feature * MASK_WORDS);
        }
        for (int code = n_bins + threadIdx.x; code <= max_bins; code += WARP) {
            edges[code] = code == 0 ? 0.0 : not_a_number();
        }
    });
}
