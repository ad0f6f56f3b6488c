// The structs that hold pointers. declarations.py writes all other records and constants, from
// their definitions in Python, ahead of each file that is compiled.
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

// Arrays that a fit does not have are null.
struct Dataset {
    const Column* columns;
    i64 n_features;
    const u8* codes;  // (rows, features)
    const i64* offsets;
    const double* edges;
    const u32* is_mixed;  // (features, MASK_WORDS)
    u32* rows;
    double* weights;
    const u16* labels;
    const double* targets;
    const i64* logs;
    i32* branches;  // by entry
};

// Nodes whose histograms have been counted.
struct Batch {
    const Node* nodes;
    const i64* slots;
    const void* histograms;
    u32* is_open;  // (nodes, features, MASK_WORDS)
};

// An item is a value, as an ordered key, and the entry or the whole bin that it stands for.
struct SortItems {
    const Segment* segments;
    i64 n_segments;
    u64* keys;
    u32* ids;
};

__device__ inline bool has_bit(const u32* mask, int code) {
    return mask[code >> 5] >> (code & 31) & 1;
}
