// What a compiled .cu file and the runtime know of each other. `runtime.py` mirrors the structs.
#pragma once

#define EMULATOR_API extern "C" __attribute__((visibility("default")))

namespace emulator {

using Word = unsigned long long;
using Size = __SIZE_TYPE__;

constexpr unsigned kWarpSize = 32;
constexpr unsigned kMaxThreads = 1024;
constexpr Size kMaxArgumentBytes = 4096;
constexpr Size kArgumentAlignment = 16;
constexpr Size kMaxSharedBytes = 256 << 10;

struct Index {
    unsigned x;
};

struct Position {
    Index thread, block, block_size, grid_size;
};

struct Parameter {
    char kind;  // NumPy's letters, and 'P' for a pointer.
    unsigned size;
    unsigned pointee_size;  // Zero for void.
};

struct SharedVariable {
    char* address;
    Size size;
};

struct Kernel {
    void (*run_thread)(const char* arguments);
    const Parameter* parameters;   // Ends with a size of zero.
    const SharedVariable* shared;  // Likewise.
    const char* dynamic_shared;    // One of those, of which a launch gets only a part.
    // The module's code and constants come first, then all its shared variables.
    const char *module_begin, *shared_begin, *shared_end;
    unsigned max_threads;
};

enum class WarpOperation { sync, shuffle, ballot, all, match };

struct Tally {
    unsigned agreed, arrived;
};

}  // namespace emulator

// The source line tells calls apart. The return address cannot: compilers merge and clone calls.
EMULATOR_API emulator::Tally emulator_barrier(bool predicate, int line);
EMULATOR_API emulator::Word emulator_warp(emulator::WarpOperation operation, unsigned mask,
                                          emulator::Word value, unsigned source_lane, int line);

EMULATOR_API void emulator_check_alignment(const void* address, emulator::Size alignment);
EMULATOR_API void emulator_check_atomic(const void* address, emulator::Size size);
EMULATOR_API void emulator_check_read(const void* address, emulator::Size size);
EMULATOR_API void emulator_check_write(const void* address, emulator::Size size);
