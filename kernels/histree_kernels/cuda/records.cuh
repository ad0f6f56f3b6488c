// The records and constants of ../records.py and records.py, field for field.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;

enum : i64 { CART, ID3, C45 };
enum : i64 { GINI, ENTROPY, SQUARED_ERROR, DEVIATION, AGREEMENT };
enum : i64 { BEST, HIST, RANDOM };
enum : i64 { LEARN, SURROGATE, FRACTIONAL };
enum : i32 { BY_THRESHOLD, BY_LIST, BY_CATEGORY };
enum : i32 { MISSING_RIGHT = 0, MISSING_LEFT = 1, MISSING_UNSEEN = -1 };
enum : i32 { NO_BRANCH = -1, STAYS = -2 };
enum : i32 { ROWS, WEIGHT, MOMENTS };
enum : i32 { BIN_SUM, BIN_ROWS, BIN_WEIGHT, BIN_SQUARES };
constexpr i32 NO_FEATURE = -2;
constexpr i64 RANKED_WEIGHT = 1 << 19;
constexpr double NO_SCORE = -1.0, LIGHTEST = 0x1p-900;
constexpr double C45_TOLERANCE = 1e-6, C45_GAP = 1e-5, C45_SIDE_CAP = 25.0;

constexpr int WARP = 32;
constexpr int BLOCK = 256;              // the most threads in a block: one for each code
constexpr int MASK_WORDS = BLOCK / 32;  // of a bit for each code
constexpr int HISTOGRAM_WORDS = 10240;  // of shared memory, in a block that counts
constexpr int BINNING_FEATURES = 16;    // whose edges a block holds in shared memory

struct Column {
    i64 address, stride, value_type;
};

struct Node {
    i64 id, parent, depth, start, stop;
    u64 key;
    double weight, impurity;
    bool is_pure, is_rescaled, is_whole;
    double heaviest, weight_factor, weight_divisor;
    double origin, span, largest_moment, target_factor, target_divisor, moment_factor,
        square_factor;
};

struct Split {
    i64 node;
    double score, gain, threshold;
    i32 feature, missing;
};

struct Candidate {
    i64 node;
    double score, gain, threshold;
    i32 feature, missing;
    i64 n_cuts;
    double known_weight, branch_terms;
    i32 kind, n_branches;
    i64 first_category, stop_category, other_branch;
};

struct Test {
    i64 node;
    double threshold, agreement;
    i64 first_category, stop_category;
    i32 feature, kind, low_branch, other_branch;
};

struct CategoryBranch {
    i32 category, branch;
};

struct Route {
    i64 first_test, stop_test, first_child;
    i32 n_children, missing_branch;
};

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

struct CategoryJob {
    i64 node, feature, n_categories, start, stop;
};

struct Grown {
    i64 parent, n_rows;
    double weight, impurity, gain, threshold;
    i32 feature, missing;
};

struct CountJob {
    i64 node, start, stop, first_feature, stop_feature, add_to, take_from;
    bool is_shared;
};

struct Tile {
    i64 node, start, stop, n_left, left_to, right_to;
};

struct Step {
    double threshold;
    u32 right;
    i32 feature_and_side;
};

struct SplitParams {
    i64 criterion, n_classes, is_weighted, splitter, max_features;
    i64 max_depth, min_split_rows, min_leaf_rows;
    double min_leaf_weight, min_gain, min_impurity;
    i64 algorithm, missing, category_split, pools_rare_categories;
    double weight_unit, min_branch_weight, side_share;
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

// Some cells of one feature in one node, which are sorted and swept in tiles, a block to each.
struct Segment {
    i64 node, feature, start, stop, first_tile;
};

// A cell is a value, as an ordered key, and the entry or the whole bin that it stands for.
struct Cells {
    const Segment* segments;
    i64 n_segments;
    u64* keys;
    u32* ids;
};

// What the blocks that describe a node add up. It starts as zeros.
struct Summary {
    u64 inverse_low, high, heaviest, inverse_centre, largest_moment, square;  // the largest keys
    u64 weight_high, weight_low, sum_high, sum_low, square_high, square_low;
    u64 whole_weight, weight_divisor, target_divisor;
};

__device__ inline int n_moments(const SplitParams& params) {
    return params.n_classes > 0 ? int(params.n_classes) : 1;
}

__device__ inline int n_channels(const SplitParams& params) {
    return MOMENTS + n_moments(params) + (params.criterion == DEVIATION);
}

__device__ inline bool has_bit(const u32* mask, int code) {
    return mask[code >> 5] >> (code & 31) & 1;
}
