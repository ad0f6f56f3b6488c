// What a row adds to the sums of its category.
#pragma once

#include "columns.cuh"
#include "statistics/rows.cuh"

// The missing rows are one more category, after the others.
__device__ inline i64 category_at(const Dataset& data, i64 feature, i64 entry) {
    const double value = value_at(data.columns[feature], data.rows[entry]);
    return value != value ? data.n_categories[feature] : i64(value);
}

// Call `add(channel, amount)` for each channel of a sums vector that an entry changes.
template <class Add>
__device__ void add_entry(i64 entry, const Node& node, const Dataset& data,
                          const SplitParams& params, Add add) {
    for (int output = 0; output < params.n_outputs; ++output) {
        const RowStats stats = quantise_output(node, data, entry, output);
        if (stats.weight == 0) return;
        if (output == 0) add(ROWS, 1);
        if (output == 0) add(WEIGHT, stats.weight);
        add(MOMENTS + (IS_REGRESSION ? output : stats.label), stats.moment);
        if (SUMS_SQUARES) add(MOMENTS + 1, stats.sum(MOMENTS + 1, node, data, params));
    }
}
