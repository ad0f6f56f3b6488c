// What the parts of the runtime know of each other. Only one launch runs at a time.
#pragma once

#include <stdint.h>

#include "abi.h"

#define CALLER (reinterpret_cast<uintptr_t>(__builtin_return_address(0)) - 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

EMULATOR_API emulator::Position emulator_position;

namespace emulator {

constexpr unsigned char kPoison = 0xCB;  // Large and negative, as an integer and as a float.

struct Range {
    uintptr_t begin, size;
    bool contains(uintptr_t address) const { return address - begin < size; }
};

inline unsigned current_thread() { return emulator_position.thread.x; }

inline unsigned first_lane(unsigned lanes) { return __builtin_ctz(lanes); }

template <class Visit>
inline void for_each_lane(unsigned lanes, Visit visit) {
    for (; lanes; lanes &= lanes - 1) visit(first_lane(lanes));
}

// launch.cpp

// Where a fault happened; zero where unknown.
struct Site {
    uintptr_t instruction;
    uintptr_t address = 0;
};

// Abandons the launch, blaming the current thread.
[[noreturn]] __attribute__((cold, format(printf, 3, 4))) void fail(Site site, const char* kind,
                                                                   const char* format, ...);
unsigned random_below(unsigned bound);
void* reserve(Size size);  // Zeroed pages that cost nothing until touched; null on failure.

// scheduler.cpp

extern Range stacks;
bool create_stacks();
void run_block(const Kernel& kernel, const char* arguments);
[[noreturn]] void leave_block();
void suspend();  // Until another thread calls `wake`.
void wake(unsigned thread);

// collectives.cpp

void reset_collectives(unsigned n_threads);
void retire_thread();
[[noreturn]] void fail_with_deadlock();

// checker.cpp

bool create_memory();
void open_shared_memory(const Kernel& kernel, Size dynamic_bytes, bool checks);
void close_shared_memory(const Kernel& kernel);

// traps.cpp

// While it lives, crashes and endless loops on this thread become calls to `fail`.
class Traps {
public:
    explicit Traps(double seconds_per_block);
    ~Traps();
    static void watch_block();
    static void stop_watching();
};

}  // namespace emulator
