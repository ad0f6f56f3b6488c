// Barriers and warp operations: who waits for whom, and what each receives.
#include "races.h"
#include "runtime.h"

namespace emulator {
namespace {

struct Barrier {
    unsigned waiting[kMaxThreads];
    unsigned n_alive;
    Tally tally, last_tally;
    int line;
} barrier;

struct Request {
    WarpOperation operation;
    unsigned mask, source_lane;
    int line;
    uintptr_t instruction;
    Word value, result;
};

struct Warp {
    unsigned alive, waiting;
    Request requests[kWarpSize];
} warps[kMaxThreads / kWarpSize];

void release_barrier_if_full() {
    if (barrier.tally.arrived < barrier.n_alive) return;
    for (unsigned i = 0; i < barrier.tally.arrived; ++i) wake(barrier.waiting[i]);
    barrier.last_tally = barrier.tally;
    barrier.tally = {};
    clocks.order_block();
}

unsigned thread_of(const Warp& warp, unsigned lane) { return (&warp - warps) * kWarpSize + lane; }

Site blame(const Warp& warp, unsigned lane) {
    emulator_position.thread.x = thread_of(warp, lane);
    return {warp.requests[lane].instruction};
}

unsigned lanes_holding(const Warp& warp, unsigned lanes, Word value) {
    unsigned found = 0;
    for_each_lane(lanes, [&](unsigned lane) {
        found |= unsigned(warp.requests[lane].value == value) << lane;
    });
    return found;
}

void compute_results(Warp& warp, unsigned lanes, WarpOperation operation) {
    const auto answer = [&](unsigned receivers, Word result) {
        for_each_lane(receivers, [&](unsigned lane) { warp.requests[lane].result = result; });
    };
    switch (operation) {
    case WarpOperation::sync:
        return clocks.order_lanes(&warp - warps, lanes, lanes == warp.alive);
    case WarpOperation::ballot:
        return answer(lanes, lanes_holding(warp, lanes, 1));
    case WarpOperation::all:
        return answer(lanes, lanes_holding(warp, lanes, 1) == lanes);
    case WarpOperation::match:
        while (lanes) {
            const Word value = warp.requests[first_lane(lanes)].value;
            const unsigned peers = lanes_holding(warp, lanes, value);
            answer(peers, peers);
            lanes &= ~peers;
        }
        return;
    case WarpOperation::shuffle:
        return for_each_lane(lanes, [&](unsigned lane) {
            const unsigned source = warp.requests[lane].source_lane;
            if (UNLIKELY(source >= kWarpSize || !(lanes >> source & 1))) {
                fail(blame(warp, lane), "divergent warp", "shuffle from absent lane %u", source);
            }
            warp.requests[lane].result = warp.requests[source].value;
        });
    }
}

// Lanes that have returned are not waited for, as on the device.
void release_lanes_if_full(Warp& warp, const Request& request) {
    const unsigned lanes = request.mask & warp.alive;
    if (lanes & ~warp.waiting) return;

    unsigned elsewhere = 0, divergent = 0;
    for_each_lane(lanes, [&](unsigned lane) {
        const Request& other = warp.requests[lane];
        const bool same_call =
            other.operation == request.operation &&
            (other.line == request.line || other.operation == WarpOperation::sync);
        elsewhere |= unsigned(other.mask != request.mask) << lane;
        divergent |= unsigned(!same_call) << lane;
    });
    if (elsewhere) return;  // They may yet join, after their operation under another mask.
    if (UNLIKELY(divergent)) {
        const unsigned lane = first_lane(divergent);
        fail(blame(warp, lane), "divergent warp", "lanes of one mask wait at lines %d and %d",
             warp.requests[lane].line, request.line);
    }
    compute_results(warp, lanes, request.operation);
    warp.waiting &= ~lanes;
    for_each_lane(lanes, [&](unsigned lane) { wake(thread_of(warp, lane)); });
}

}  // namespace

void reset_collectives(unsigned n_threads) {
    barrier.n_alive = n_threads;
    barrier.tally = {};
    for (unsigned first = 0; first < n_threads; first += kWarpSize) {
        Warp& warp = warps[first / kWarpSize];
        warp.alive = n_threads - first >= kWarpSize ? ~0u : (1u << (n_threads - first)) - 1;
        warp.waiting = 0;
    }
}

void retire_thread() {
    --barrier.n_alive;
    release_barrier_if_full();
    Warp& warp = warps[current_thread() / kWarpSize];
    warp.alive &= ~(1u << current_thread() % kWarpSize);
    for_each_lane(warp.waiting, [&](unsigned lane) {
        if (warp.waiting >> lane & 1) release_lanes_if_full(warp, warp.requests[lane]);
    });
}

void fail_with_deadlock() {
    // A barrier opens once every thread is at it, so some lane must be at a warp operation.
    const Warp* warp = warps;
    while (!warp->waiting) ++warp;
    const unsigned lane = first_lane(warp->waiting);
    fail(blame(*warp, lane), "deadlock", "not all lanes of mask 0x%08x reach this warp operation",
         warp->requests[lane].mask);
}

}  // namespace emulator

using namespace emulator;

Tally emulator_barrier(bool predicate, int line) {
    if (UNLIKELY(barrier.tally.arrived > 0 && line != barrier.line)) {
        fail({CALLER}, "divergent barrier", "thread %u waits at line %d instead",
             barrier.waiting[0], barrier.line);
    }
    barrier.line = line;
    barrier.waiting[barrier.tally.arrived++] = current_thread();
    barrier.tally.agreed += predicate;
    release_barrier_if_full();
    suspend();
    return barrier.last_tally;
}

Word emulator_warp(WarpOperation operation, unsigned mask, Word value, unsigned source_lane,
                   int line) {
    const unsigned lane = current_thread() % kWarpSize;
    if (UNLIKELY(!(mask >> lane & 1))) {
        fail({CALLER}, "divergent warp", "mask 0x%08x leaves out the caller", mask);
    }
    Warp& warp = warps[current_thread() / kWarpSize];
    Request& request = warp.requests[lane];
    request = {operation, mask, source_lane, line, CALLER, value, 0};
    warp.waiting |= 1u << lane;
    if (!(mask & warp.alive & ~warp.waiting)) release_lanes_if_full(warp, request);
    suspend();
    return request.result;
}
