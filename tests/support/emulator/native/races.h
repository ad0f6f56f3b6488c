// Decides whether two accesses are ordered, from the times at which threads last synchronised.
//
// The clock never restarts, so old stamps expire by themselves and no history is ever cleared.
#pragma once

#include "runtime.h"

namespace emulator {

// A time, with the number of a thread in its low bits.
using Stamp = uint64_t;
constexpr Stamp kThreadBits = kMaxThreads - 1;
constexpr Stamp kSplit = kMaxThreads;  // In place of a write: this word's history is kept by byte.
constexpr Stamp kTick = 2 * kMaxThreads;

// What it would take to order an earlier access before the current thread; the most comes last.
enum class Distance { ordered, other_lane, other_warp, other_block };

struct Clocks {
    Stamp time, launch_start, block_start, last_barrier;
    Stamp warp_synced[kMaxThreads / kWarpSize];
    Stamp lane_synced[kMaxThreads][kWarpSize];  // A vector clock per thread, for partial masks.

    Stamp now() const { return time | current_thread(); }

    void start_launch() { launch_start = time += kTick; }
    void start_block() { block_start = last_barrier = time += kTick; }
    void order_block() { last_barrier = time += kTick; }

    void order_lanes(unsigned warp, unsigned lanes, bool whole_warp) {
        time += kTick;
        if (whole_warp) {
            warp_synced[warp] = time;
            return;
        }
        auto* vectors = lane_synced + warp * kWarpSize;
        Stamp joined[kWarpSize] = {};
        for_each_lane(lanes, [&](unsigned lane) {
            for (unsigned other = 0; other < kWarpSize; ++other) {
                if (vectors[lane][other] > joined[other]) joined[other] = vectors[lane][other];
            }
            joined[lane] = time;
        });
        for_each_lane(
            lanes, [&](unsigned lane) { __builtin_memcpy(vectors[lane], joined, sizeof joined); });
    }

    // Stamps before `horizon` have expired: those of earlier launches in global memory, and of
    // earlier blocks in shared memory.
    __attribute__((always_inline)) Distance distance(Stamp stamp, Stamp horizon) const {
        if (stamp < horizon) return Distance::ordered;
        if (stamp < block_start) return Distance::other_block;
        const unsigned thread = current_thread(), other = stamp & kThreadBits;
        if (stamp < last_barrier || other == thread) return Distance::ordered;
        if (other / kWarpSize != thread / kWarpSize) return Distance::other_warp;
        const bool synced = stamp < warp_synced[thread / kWarpSize] ||
                            stamp < lane_synced[thread][other % kWarpSize];
        return synced ? Distance::ordered : Distance::other_lane;
    }
};

inline Clocks clocks;

// Any number of accesses that may be concurrent, represented by the two that are farthest apart:
// whatever is ordered after both of those is ordered after all, partial warp masks aside.
struct Accesses {
    Stamp latest, rival;

    __attribute__((always_inline)) void add_now(Stamp horizon) {
        const Distance distance = clocks.distance(latest, horizon);
        if (distance != Distance::ordered && distance >= clocks.distance(rival, horizon)) {
            rival = latest;
        }
        latest = clocks.now();
    }
};

struct History {
    Stamp write;
    Accesses reads, atomics;
};

}  // namespace emulator
