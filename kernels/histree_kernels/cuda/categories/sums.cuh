// What a row adds to the sums of its category.
#pragma once

#include "columns.cuh"
#include "statistics/rows.cuh"

// The missing rows are one more category, after the others.
__device__ inline i64 category_at(const Dataset& data, i64 feature, i64 entry) {
    const double value = value_at(data.columns[feature], data.rows[entry]);
    return value != value ? data.n_categories[feature] : i64(value);
}

// Call `add(channel, amount)` for each channel of a sums vector that a row changes.
template <class Add>
__device__ void add_row(const RowStats& stats, Add add) {
    if (stats.weight == 0) return;
    add(ROWS, 1);
    add(WEIGHT, stats.weight);
    add(MOMENTS + stats.label, stats.moment);
    if (SUMS_SQUARES) add(MOMENTS + 1, stats.sum(MOMENTS + 1));
}
