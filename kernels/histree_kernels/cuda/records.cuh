// The structs that hold pointers, which records.py and ../records.py explain. declarations.py
// writes all other records and constants ahead of each file that is compiled.
#pragma once

struct Routing {
    const Route* routes;
    const Test* tests;
    const CategoryBranch* categories;
};

struct Paths {
    const i64* children;
    const i64* parents;
    const i64* next_siblings;
    const double* shares;
};

struct Dataset {
    const Column* columns;
    i64 n_features, n_rows;
    const i64* n_categories;
    const i64* directions;
    const u8* by_row;
    i64 row_bytes;
    const u8* by_column;
    const i64* offsets;
    i64 most_bins;
    const double* edges;
    const u32* is_mixed;
    u32* rows;
    double* weights;
    const u16* labels;
    const double* targets;
    const i64* logs;
    i32* branches;
};

struct Batch {
    const Node* nodes;
    i64 n_searched;
    const i32* drawn;
    const i64* slots;
    void* histograms;
    i64 has_drawn_only;
};

struct Tiling {
    const i64* firsts;
    i64 n_ranges, tile_rows;
};

struct Quantised {
    const i64* firsts;
    i64 output;
    u16* labels;
    i64* weights;
    i64* moments;
    i64* squares;
};

struct SortItems {
    Segment* segments;
    Progress* progress;
    i64 tile_size, capacity;
    u64* keys;
    u32* ids;
    Range* ranges;
};

struct CategoryTables {
    i64 n_rows;
    i64* sums;
    CategoryBranch* listed;
    u64* keys;
    u32* ids;
};

struct SubtreeOutput {
    Grown* grown;
    double* values;
    Test* tests;
    CategoryBranch* listed;
    u32* counts;
};

struct BoostData {
    i64 n_rows;
    i64* words;
    u32* entries;
    i64 n_outputs;
    const u8* roles;
    const u16* labels;
    const double* targets;
    const double* weights;
    double* scores;
    double* means;
};

__device__ inline bool has_bit(const u32* mask, int code) {
    return mask[code >> 5] >> (code & 31) & 1;
}

__device__ inline bool is_categorical(const Dataset& data, i64 feature) {
    return data.n_categories && data.n_categories[feature] > 0;
}

__device__ inline int direction_of(const Dataset& data, i64 feature) {
    return data.directions ? int(data.directions[feature]) : 0;
}

// The classes of one output.
__device__ inline int classes_each(const SplitParams& params) {
    return int(params.n_classes) / int(params.n_outputs);
}

__device__ inline int missing_code_of(const Dataset& data, i64 feature) {
    return int(data.offsets[feature + 1] - data.offsets[feature]) - 1;
}

// A node's rows lie close together in a column, so that reads fewer sectors.
__device__ inline int code_at(const Dataset& data, i64 row, i64 feature) {
    return data.by_column ? data.by_column[feature * data.n_rows + row]
                          : data.by_row[row * data.row_bytes + feature];
}

// Return the feature that a node of a batch searches in some turn.
__device__ inline i64 searched_feature(const Batch& batch, i64 node, i64 turn) {
    return batch.drawn ? batch.drawn[node * batch.n_searched + turn] : turn;
}

// Tell whether every segment has had its round.
__device__ inline bool is_finished(const Progress& progress) {
    return progress.stop_segment == i64(progress.n_segments);
}
