// Choose bin edges from a sorted sample: the twin of cpu/binning/edges.py.
#include "block.cuh"
#include "search/segments.cuh"

// Fill each segment with its feature's values at the entries `picks`.
extern "C" __global__ void __launch_bounds__(BLOCK)
    gather_sample(Dataset data, const i64* picks, SortItems items) {
    const Place place = place_of_thread(items);
    if (!place.is_item()) return;
    const u32 row = data.rows[picks[place.item - place.segment.start]];
    items.keys[place.item] = key_of(value_at(data.columns[place.segment.feature], row));
    items.ids[place.item] = 0;
}

// A thread for each segment. `all_edges` is (features, max_bins + 1), and is padded with NaN.
extern "C" __global__ void __launch_bounds__(BLOCK)
    choose_edges(SortItems items, const double* spacing, i64 max_bins, double* all_edges) {
    if (grid_thread() >= items.n_segments) return;
    const Segment segment = items.segments[grid_thread()];
    const u64* keys = items.keys + segment.start;
    double* edges = all_edges + segment.feature * (max_bins + 1);
    const int n_sampled = int(segment.stop - segment.start);
    int n_values = 0, distinct_left = 0;
    for (; n_values < n_sampled && keys[n_values] != MISSING_KEY; ++n_values) {
        distinct_left += n_values == 0 || keys[n_values] != keys[n_values - 1];
    }

    const double stretch = double(n_sampled) / double(n_values);
    double bin_end = 0.0, width = 0.0;
    bool was_mixed = true;
    int n_bins = 0;
    for (int start = 0, stop; start < n_values; start = stop, --distinct_left) {
        for (stop = start + 1; stop < n_values && keys[stop] == keys[start];) ++stop;
        const double begins = spacing[int(start * stretch)], ends = spacing[int(stop * stretch)];
        const i64 bins_left = max_bins - n_bins;
        const bool is_heavy = ends - begins >= width && stop - start > 1;
        if (bins_left > 0 && (begins >= bin_end || is_heavy || distinct_left <= bins_left)) {
            const bool is_mixed = stop - start == 1 && n_values > 4 * max_bins;
            edges[n_bins] = is_mixed && !was_mixed ? nextafter(edges[n_bins - 1], infinity())
                                                   : value_of(keys[start]);
            width = (1.0 - begins) / double(bins_left);
            bin_end = begins + width;
            was_mixed = is_mixed;
            ++n_bins;
        } else {
            was_mixed = true;
        }
    }
    if (n_values == 0) edges[n_bins++] = 0.0;
    for (i64 code = n_bins; code <= max_bins; ++code) edges[code] = not_a_number();
}
