// Find the branch that a row takes at a split of any kind.
#pragma once

#include "columns.cuh"

// `test` is a Test or a Candidate.
template <class Split>
__device__ i32 listed_branch(const Split& test, const CategoryBranch* categories, i32 category) {
    i64 low = test.first_category;
    if (low == test.stop_category) return test.other_branch;
    for (i64 size = test.stop_category - low; size > 1; size -= size / 2) {
        if (categories[low + size / 2].category <= category) low += size / 2;
    }
    return categories[low].category == category ? categories[low].branch : test.other_branch;
}

__device__ inline i32 branch_of(const Route& route, const Routing& routing, const Column* columns,
                                i64 row) {
    for (i64 i = route.first_test; i < route.stop_test; ++i) {
        const Test& test = routing.tests[i];
        const double value = value_at(columns[test.feature], row);
        if (value != value) continue;
        if (test.kind == BY_THRESHOLD) return test.low_branch ^ (value > test.threshold);
        i32 branch;
        if (test.kind == BY_CATEGORY) {  // the value is an index, so it is never taken on trust
            branch = value >= 0 && value < route.n_children ? i32(value) : NO_BRANCH;
        } else if (test.kind == BY_INTERVAL) {
            branch = value <= test.threshold ? test.low_branch : NO_BRANCH;
        } else {
            branch = listed_branch(test, routing.categories, i32(value));
        }
        if (branch != NO_BRANCH) return branch;
    }
    return NO_BRANCH;
}
