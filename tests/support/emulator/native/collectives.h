// Barriers, votes and shuffles: the calls at which a thread gives way to the others.
#pragma once

#define EMULATOR_LINE int line = __builtin_LINE()

inline void __syncthreads(EMULATOR_LINE) { emulator_barrier(false, line); }

inline int __syncthreads_count(int predicate, EMULATOR_LINE) {
    return emulator_barrier(predicate, line).agreed;
}

inline int __syncthreads_or(int predicate, EMULATOR_LINE) {
    return emulator_barrier(predicate, line).agreed != 0;
}

inline int __syncthreads_and(int predicate, EMULATOR_LINE) {
    const emulator::Tally tally = emulator_barrier(predicate, line);
    return tally.agreed == tally.arrived;
}

inline void __syncwarp(unsigned mask = ~0u, EMULATOR_LINE) {
    emulator_warp(emulator::WarpOperation::sync, mask, 0, 0, line);
}

inline unsigned __ballot_sync(unsigned mask, int predicate, EMULATOR_LINE) {
    return emulator_warp(emulator::WarpOperation::ballot, mask, predicate != 0, 0, line);
}

inline int __any_sync(unsigned mask, int predicate, EMULATOR_LINE) {
    return __ballot_sync(mask, predicate, line) != 0;
}

inline int __all_sync(unsigned mask, int predicate, EMULATOR_LINE) {
    return emulator_warp(emulator::WarpOperation::all, mask, predicate != 0, 0, line);
}

namespace emulator {

// The lane that each kind of shuffle reads, as PTX defines it: only five bits of the operand
// count, and a lane that would read past its segment of `width` lanes keeps its own value.
inline unsigned own_lane() { return threadIdx.x % kWarpSize; }

inline unsigned lane_at(unsigned index, unsigned width) {
    return (own_lane() & -width) | (index & (width - 1));
}

inline unsigned lane_below(unsigned delta, unsigned width) {
    delta %= kWarpSize;
    return (own_lane() & (width - 1)) >= delta ? own_lane() - delta : own_lane();
}

inline unsigned lane_above(unsigned delta, unsigned width) {
    delta %= kWarpSize;
    return (own_lane() & (width - 1)) + delta < width ? own_lane() + delta : own_lane();
}

inline unsigned lane_across(unsigned bits, unsigned width) {
    const unsigned lane = own_lane() ^ (bits % kWarpSize);
    return lane <= (own_lane() | (width - 1)) ? lane : own_lane();
}

}  // namespace emulator

#define EMULATOR_SHUFFLE(name, source_lane, T, Bits)                                               \
    inline T name(unsigned mask, T value, unsigned operand, int width = warpSize, EMULATOR_LINE) { \
        const Bits bits =                                                                          \
            emulator_warp(emulator::WarpOperation::shuffle, mask, __builtin_bit_cast(Bits, value), \
                          emulator::source_lane(operand, width), line);                            \
        return __builtin_bit_cast(T, bits);                                                        \
    }

#define EMULATOR_EXCHANGES(T, Bits)                                                \
    EMULATOR_SHUFFLE(__shfl_sync, lane_at, T, Bits)                                \
    EMULATOR_SHUFFLE(__shfl_up_sync, lane_below, T, Bits)                          \
    EMULATOR_SHUFFLE(__shfl_down_sync, lane_above, T, Bits)                        \
    EMULATOR_SHUFFLE(__shfl_xor_sync, lane_across, T, Bits)                        \
    inline unsigned __match_any_sync(unsigned mask, T value, EMULATOR_LINE) {      \
        const Bits bits = __builtin_bit_cast(Bits, value);                         \
        return emulator_warp(emulator::WarpOperation::match, mask, bits, 0, line); \
    }

EMULATOR_EXCHANGES(int, unsigned)
EMULATOR_EXCHANGES(unsigned, unsigned)
EMULATOR_EXCHANGES(float, unsigned)
EMULATOR_EXCHANGES(long, emulator::Word)
EMULATOR_EXCHANGES(unsigned long, emulator::Word)
EMULATOR_EXCHANGES(long long, emulator::Word)
EMULATOR_EXCHANGES(unsigned long long, emulator::Word)
EMULATOR_EXCHANGES(double, emulator::Word)
