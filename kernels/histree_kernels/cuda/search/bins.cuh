// What a criterion reads and returns to bound the cuts of a histogram, with a thread for each bin.
// docs/internals/exact-search.md proves the bounds.
#pragma once

#include "block.cuh"
#include "histograms/layout.cuh"

// Far above the relative rounding error of a score, even one summed over thousands of classes.
constexpr double PADDING = 1e-11;
constexpr double FORBIDDEN = -1e300;  // in place of a bound, where there is no allowed cut

// One channel of the sums left of a bin's two edges, and in the whole node.
struct Span {
    i64 before, after, total;
};

// A thread's bin, with the missing rows on one side.
struct Bin {
    const Histogram& histogram;
    bool is_missing_left;

    __device__ bool exists() const { return int(threadIdx.x) < histogram.missing_code; }

    // Of a regression. The thread after the last bin's has those of the missing rows.
    __device__ i64 squares() const {
        return int(threadIdx.x) <= histogram.missing_code
                   ? histogram.counter(threadIdx.x, BIN_SQUARES)
                   : 0;
    }

    // Only a learned side is scored with the missing rows.
    __device__ i64 missing_sum(int channel) const {
        return histogram.params.missing == LEARN ? histogram.sum(histogram.missing_code, channel)
                                                 : 0;
    }

    // Every thread of the block must make this call.
    __device__ Span span(int channel) const {
        const i64 own = exists() ? histogram.sum(threadIdx.x, channel) : 0;
        const i64 missing = missing_sum(channel);
        const Scan scan = block_scan(own);
        const i64 after = scan.inclusive + (is_missing_left ? missing : 0);
        return {after - own, after, scan.total + missing};
    }
};

struct BinScores {
    double low;     // at most the score of the cut after the bin
    double high;    // at least the scores of the cuts before and after it
    double inside;  // at least the score of any cut inside it
};
