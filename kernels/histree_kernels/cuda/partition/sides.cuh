// Tell which side of a binary split a value takes.
#pragma once

#include "grow/draws.cuh"
#include "partition/routing.cuh"

__device__ inline bool goes_right(double value, const Candidate& split,
                                  const CategoryBranch* listed) {
    if (value != value) return split.missing_branch != LEFT;
    if (split.kind == BY_THRESHOLD) return value > split.threshold;
    return listed_branch(split, listed, i32(value)) != LEFT;
}

// Return a node's child, as yet without statistics. The right one's entries begin at `middle`.
__device__ inline Node make_child(Node node, int branch, i64 middle) {
    node.parent = node.id;
    node.depth += 1;
    node.seed = hash_of(node.seed, DRAW_CHILD, branch);
    if (branch == LEFT) {
        node.stop = middle;
    } else {
        node.start = middle;
    }
    return node;
}
