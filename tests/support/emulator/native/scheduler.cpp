// Runs the threads of one block as fibers, always picking a ready one at random.
#include <sys/mman.h>

#include "context.h"
#include "runtime.h"

namespace emulator {

Range stacks;

namespace {

constexpr Size kStackSize = 512 << 10;
constexpr Size kGuardSize = 64 << 10;

const Kernel* kernel;
const char* arguments;
void* host_context;
void* contexts[kMaxThreads];  // Null until the thread first waits.
unsigned ready[kMaxThreads];
unsigned n_ready, n_unfinished, n_stacks_in_use;

unsigned pick_thread() {
    if (UNLIKELY(n_ready == 0)) fail_with_deadlock();
    const unsigned slot = random_below(n_ready);
    const unsigned thread = ready[slot];
    ready[slot] = ready[--n_ready];
    return emulator_position.thread.x = thread;
}

// A finished thread hands its stack to a new one, so a kernel that never waits never switches.
[[noreturn]] void run_threads() {
    for (;;) {
        kernel->run_thread(arguments);
        if (--n_unfinished == 0) leave_block();
        retire_thread();
        if (void* next = contexts[pick_thread()]) {
            void* finished;
            emulator_switch(&finished, next);
        }
    }
}

void* start_fiber() {
    const unsigned index = n_stacks_in_use++;
    // Staggered, or the tops of all stacks would compete for the same cache sets.
    const Size stagger = index * 320 % kGuardSize;
    return make_context(stacks.begin + (index + 1) * kStackSize - stagger, run_threads);
}

}  // namespace

bool create_stacks() {
    char* memory = static_cast<char*>(reserve(kMaxThreads * kStackSize));
    if (!memory) return false;
    stacks = {reinterpret_cast<uintptr_t>(memory), kMaxThreads * kStackSize};
    for (unsigned index = 0; index < kMaxThreads; ++index) {
        if (mprotect(memory + index * kStackSize, kGuardSize, PROT_NONE) != 0) return false;
    }
    return true;
}

void run_block(const Kernel& launched, const char* launch_arguments) {
    kernel = &launched;
    arguments = launch_arguments;
    n_ready = n_unfinished = emulator_position.block_size.x;
    n_stacks_in_use = 0;
    for (unsigned thread = 0; thread < n_ready; ++thread) {
        ready[thread] = thread;
        contexts[thread] = nullptr;
    }
    reset_collectives(n_ready);
    pick_thread();
    emulator_switch(&host_context, start_fiber());
}

void leave_block() {
    void* abandoned;
    emulator_switch(&abandoned, host_context);
    __builtin_unreachable();
}

void suspend() {
    const unsigned thread = current_thread();
    const unsigned next = pick_thread();
    if (next == thread) return;
    emulator_switch(&contexts[thread], contexts[next] ? contexts[next] : start_fiber());
}

void wake(unsigned thread) { ready[n_ready++] = thread; }

}  // namespace emulator
