// A node's rows, summed by the categories of one feature. Every function is for a whole block.
#pragma once

#include "block.cuh"
#include "categories/sums.cuh"
#include "search/sorting.cuh"

// The categories that hold rows, in order, with the missing rows last.
struct Groups {
    i64* sums;               // a sums vector for each category, or else for each group
    CategoryBranch* listed;  // by group: its category, and the branch that a split gives it
    SortBuffers sorting;
    i64* total;  // of all groups; two more vectors of scratch follow it
    int width, n_groups = 0;
    bool is_by_category = false;

    // Take some rows of the tables, of which the last SPARE_SUMS are for `total`.
    __device__ Groups(const CategoryTables& tables, i64 start, i64 stop, const SplitParams& params)
        : sums(tables.sums + start * n_channels(params)),
          listed(tables.listed + start),
          sorting{tables.keys + start, tables.ids + start, tables.n_rows},
          total(tables.sums + (stop - SPARE_SUMS) * n_channels(params)),
          width(n_channels(params)) {}

    __device__ const i64* operator[](i64 group) const {
        return sums + (is_by_category ? listed[group].category : group) * width;
    }

    // Return the sum of `term(group)` over the first `n`.
    template <class Term>
    __device__ auto add_up(int n, Term term) const {
        decltype(term(0)) own = 0;
        for (int group = threadIdx.x; group < n; group += blockDim.x) own += term(group);
        return block_sum(own);
    }

    __device__ void find_total() const {
        __syncthreads();
        for (int channel = 0; channel < width; ++channel) {
            const i64 sum = add_up(n_groups, [&](int group) { return (*this)[group][channel]; });
            if (threadIdx.x == 0) total[channel] = sum;
        }
        __syncthreads();
    }
};

// Only a learned side makes a group of the missing rows.
__device__ inline i64 count_usable(i64 n_categories, const SplitParams& params) {
    return n_categories + (params.missing == LEARN);
}

// List the groups of a table that has been summed by category.
__device__ inline void group_categories(Groups& groups, i64 n_categories,
                                        const SplitParams& params) {
    groups.is_by_category = true;
    const i64 n_usable = count_usable(n_categories, params);
    for (i64 category = threadIdx.x; category - threadIdx.x < n_usable; category += blockDim.x) {
        const bool has_rows =
            category < n_usable && groups.sums[category * groups.width + ROWS] > 0;
        const Scan scan = block_count(has_rows);
        if (has_rows) groups.listed[groups.n_groups + scan.inclusive - 1].category = i32(category);
        groups.n_groups += int(scan.total);
    }
    groups.find_total();
}

// Sort a node's entries by category, and sum each run.
__device__ inline void group_entries(Groups& groups, i64 feature, const Node& node,
                                     const Dataset& data, const SplitParams& params) {
    const u32 n_entries = u32(node.stop - node.start);
    sort_in_block(groups.sorting, n_entries, [&](u32 i) {
        const i64 category = category_at(data, feature, node.start + i);
        const bool is_used = category < count_usable(data.n_categories[feature], params) &&
                             !(COUNTS_BRANCHES && data.branches[node.start + i] < 0);
        return is_used ? u64(category) : MISSING_KEY;
    });
    const u64* keys = groups.sorting.keys;
    u32* group_of = groups.sorting.ids + groups.sorting.second;  // free, now that they are sorted
    for (u32 i = threadIdx.x; i - threadIdx.x < n_entries; i += blockDim.x) {
        const bool is_used = i < n_entries && keys[i] != MISSING_KEY;
        const bool is_new = is_used && (i == 0 || keys[i] != keys[i - 1]);
        const Scan scan = block_count(is_new);
        if (is_used) group_of[i] = u32(groups.n_groups + scan.inclusive - 1);
        if (is_new) groups.listed[group_of[i]].category = i32(keys[i]);
        groups.n_groups += int(scan.total);
    }
    for (i64 i = threadIdx.x; i < i64(groups.n_groups) * groups.width; i += blockDim.x) {
        groups.sums[i] = 0;
    }
    __syncthreads();
    for (u32 i = threadIdx.x; i < n_entries && keys[i] != MISSING_KEY; i += blockDim.x) {
        u64* sums = reinterpret_cast<u64*>(groups.sums) + i64(group_of[i]) * groups.width;
        add_entry(node.start + groups.sorting.ids[i], node, data, params,
                  [&](int channel, i64 amount) { atomicAdd(sums + channel, u64(amount)); });
    }
    groups.find_total();
}
