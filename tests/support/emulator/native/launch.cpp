// The runtime's entry points: set it up, and run a grid until it ends or faults.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "races.h"
#include "runtime.h"

emulator::Position emulator_position;

namespace emulator {

struct Fault {
    const char* kind;  // Null when the launch succeeded.
    Site site;
    unsigned block, thread;
    char detail[200];
};

namespace {

Fault* fault;
uint64_t random_state;

// A seeded order of the blocks that needs no table: a bijection on the next power of two,
// applied until it lands in the grid.
class BlockOrder {
   public:
    explicit BlockOrder(unsigned grid) : grid_(grid) {
        while (uint64_t(1) << n_bits_ < grid) ++n_bits_;
        for (unsigned& key : keys_) key = random_below(~0u);
    }

    unsigned operator[](unsigned index) const {
        const unsigned mask = (uint64_t(1) << n_bits_) - 1;
        do {
            for (unsigned key : keys_) {
                index = (index * (key >> 16 | 1) + key) & mask;
                index ^= index >> (n_bits_ / 2 + 1);
            }
        } while (index >= grid_);
        return index;
    }

   private:
    unsigned grid_, n_bits_ = 0, keys_[3];
};

}  // namespace

void fail(Site site, const char* kind, const char* format, ...) {
    *fault = {kind, site, emulator_position.block.x, current_thread()};
    va_list values;
    va_start(values, format);
    vsnprintf(fault->detail, sizeof fault->detail, format, values);
    va_end(values);
    leave_block();
}

unsigned random_below(unsigned bound) {
    random_state = random_state * 6364136223846793005 + 1442695040888963407;  // Knuth's MMIX.
    return (random_state >> 32) * bound >> 32;
}

void* reserve(Size size) {
    constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
    madvise(memory, size, MADV_NOHUGEPAGE);  // It is touched sparsely.
    madvise(memory, size, MADV_DONTDUMP);
    return memory;
}

EMULATOR_API bool emulator_start() { return create_stacks() && create_memory(); }

EMULATOR_API bool emulator_launch(const Kernel* kernel, unsigned grid, unsigned block,
                                  Size dynamic_bytes, const char* arguments, Size n_argument_bytes,
                                  uint64_t seed, bool checks, double seconds_per_block,
                                  Fault* report) {
    alignas(kArgumentAlignment) char aligned_arguments[kMaxArgumentBytes];
    memcpy(aligned_arguments, arguments, n_argument_bytes);
    fault = report;
    fault->kind = nullptr;
    random_state = seed;
    emulator_position = {{0}, {0}, {block}, {grid}};
    clocks.start_launch();

    const BlockOrder order(grid);
    const Traps traps(seconds_per_block);
    for (unsigned i = 0; i < grid && !fault->kind; ++i) {
        emulator_position.block.x = order[i];
        open_shared_memory(*kernel, dynamic_bytes, checks);
        clocks.start_block();
        Traps::watch_block();
        run_block(*kernel, aligned_arguments);
        Traps::stop_watching();
    }
    if (checks) close_shared_memory(*kernel);
    return !fault->kind;
}

}  // namespace emulator
