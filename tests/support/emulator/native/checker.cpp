// Checks each load and store, in the hooks that -fsanitize=thread makes the compiler call.
#include <string.h>

#include "races.h"
#include "runtime.h"

#define HOT __attribute__((always_inline)) inline

namespace emulator {
namespace {

constexpr Size kGlobalCapacity = Size(8) << 30;
constexpr Size kSharedCapacity = Size(64) << 20;  // All variables of a module, gaps included.
constexpr Size kWordSize = 4;

// The state of a byte is a set of these flags.
constexpr unsigned char kAllocated = 1, kInitialised = 2;

enum Access { read, write, atomic };
constexpr const char* kAccessNames[] = {"read", "write", "atomic update"};

struct Space {
    const char* name;
    const Stamp& horizon;
    Range range;
    unsigned char* states;
    // Whole words are the common case. A word is split once a part of it is accessed.
    History *word_histories, *byte_histories;

    bool create_shadow(Size capacity) {
        states = static_cast<unsigned char*>(reserve(capacity + sizeof(Word)));
        word_histories = static_cast<History*>(reserve(capacity / kWordSize * sizeof(History)));
        byte_histories = static_cast<History*>(reserve(capacity * sizeof(History)));
        return states && word_histories && byte_histories;
    }

    void mark(const SharedVariable& variable, unsigned char state) {
        memset(states + (uintptr_t(variable.address) - range.begin), state, variable.size);
    }
};

Space global{"global", clocks.launch_start}, shared{"shared", clocks.block_start};
Range constants;

[[noreturn]] void fail_access(Site site, const char* kind, Access access, Size size,
                              const char* space) {
    fail(site, kind, "%s of %zu bytes in %s memory", kAccessNames[access], size, space);
}

[[noreturn]] void fail_race(Site site, const Space& space, Access access, Access earlier,
                            Stamp stamp) {
    fail(site, "data race", "%s in %s memory is not ordered after the %s by thread %u of %s block",
         kAccessNames[access], space.name, kAccessNames[earlier], unsigned(stamp & kThreadBits),
         stamp < clocks.block_start ? "another" : "this");
}

template <Access access>
HOT void record(const Space& space, History& history, Site site) {
    const Stamp horizon = space.horizon;
    const auto follow = [&](Access earlier, Stamp stamp) __attribute__((always_inline)) {
        if (UNLIKELY(clocks.distance(stamp, horizon) != Distance::ordered)) {
            fail_race(site, space, access, earlier, stamp);
        }
    };
    follow(write, history.write);
    if (access != read && history.reads.latest >= horizon) {
        follow(read, history.reads.latest);
        follow(read, history.reads.rival);
    }
    if (access != atomic && history.atomics.latest >= horizon) {
        follow(atomic, history.atomics.latest);
        follow(atomic, history.atomics.rival);
    }
    if (access == write) history.write = clocks.now();
    if (access == read) history.reads.add_now(horizon);
    if (access == atomic) history.atomics.add_now(horizon);
}

HOT bool is_split(const Space& space, const History& word) {
    return (word.write & kSplit) && word.write >= space.horizon;
}

// The bytes lie within one word.
template <Access access>
void record_bytes(const Space& space, Size offset, Size size, Site site) {
    History& word = space.word_histories[offset / kWordSize];
    if (!is_split(space, word)) {
        for (Size i = 0; i < kWordSize; ++i) space.byte_histories[(offset & -kWordSize) + i] = word;
        word.write = clocks.time | kSplit;
    }
    for (Size i = 0; i < size; ++i) record<access>(space, space.byte_histories[offset + i], site);
}

template <Access access>
HOT void record_in_word(const Space& space, Size offset, Size size, Site site) {
    History& word = space.word_histories[offset / kWordSize];
    if (size < kWordSize || UNLIKELY(is_split(space, word))) {
        return record_bytes<access>(space, offset, size, site);
    }
    record<access>(space, word, site);
}

template <Access access, Size size>
HOT void check_scalar_in(const Space& space, Site site) {
    constexpr Word each_byte = 0x0101010101010101 >> 8 * (sizeof(Word) - size);
    constexpr Word allocated = each_byte * kAllocated;
    constexpr Word initialised = each_byte * (kAllocated | kInitialised);
    // A small struct looks like a scalar here, but its padding never starts a word.
    constexpr Word never_padding = (each_byte & 0x0000000100000001) * kInitialised;

    const Size offset = site.address - space.range.begin;
    if (UNLIKELY(offset % size)) fail_access(site, "misaligned access", access, size, space.name);
    Word states = 0;
    memcpy(&states, space.states + offset, size);
    if (states != initialised) {
        if (UNLIKELY((states & allocated) != allocated)) {
            fail_access(site, "out of bounds", access, size, space.name);
        }
        if (access == write) {
            memcpy(space.states + offset, &initialised, size);
        } else if ((states & never_padding) != never_padding) {
            fail_access(site, "uninitialised memory", access, size, space.name);
        }
    }
    record_in_word<access>(space, offset, size < kWordSize ? size : kWordSize, site);
    if (size > kWordSize) record_in_word<access>(space, offset + kWordSize, kWordSize, site);
}

// Padding cannot be told from fields, so a struct counts as initialised if any byte of it is.
template <Access access>
void check_struct_in(const Space& space, Site site, Size size) {
    const Size begin = site.address - space.range.begin, end = begin + size;
    if (size > space.range.size - begin)
        fail_access(site, "out of bounds", access, size, space.name);
    unsigned char in_all = kAllocated, in_any = 0;
    for (Size offset = begin; offset < end; ++offset) {
        in_all &= space.states[offset];
        in_any |= space.states[offset];
    }
    if (!in_all) fail_access(site, "out of bounds", access, size, space.name);
    if (access == write) {
        memset(space.states + begin, kAllocated | kInitialised, size);
    } else if (!(in_any & kInitialised)) {
        fail_access(site, "uninitialised memory", access, size, space.name);
    }
    for (Size offset = begin, next; offset < end; offset = next) {
        next = (offset & -kWordSize) + kWordSize;
        record_in_word<access>(space, offset, (next < end ? next : end) - offset, site);
    }
}

void check_elsewhere(Access access, Site site, Size size) {
    const Range position{uintptr_t(&emulator_position), sizeof emulator_position};
    if (constants.contains(site.address) || position.contains(site.address)) {
        if (access != read) fail_access(site, "illegal access", access, size, "constant");
    } else if (stacks.contains(site.address)) {
        if (access == atomic) fail_access(site, "illegal access", access, size, "local");
    } else {
        fail_access(site, "out of bounds", access, size, "unallocated");
    }
}

template <Access access, Size size>
HOT void check_scalar(Site site) {
    if (shared.range.contains(site.address)) return check_scalar_in<access, size>(shared, site);
    if (global.range.contains(site.address)) return check_scalar_in<access, size>(global, site);
    if (access == atomic || !stacks.contains(site.address)) check_elsewhere(access, site, size);
}

template <Access access>
HOT void check_struct(Site site, Size size, Size alignment = 1) {
    if (size == 0) return;
    for (const Space* space : (const Space* const[]){&shared, &global}) {
        if (!space->range.contains(site.address)) continue;
        if (site.address % alignment)
            fail_access(site, "misaligned access", access, size, space->name);
        return check_struct_in<access>(*space, site, size);
    }
    check_elsewhere(access, site, size);
}

}  // namespace

bool create_memory() {
    global.range = {uintptr_t(reserve(kGlobalCapacity)), kGlobalCapacity};
    return global.range.begin && global.create_shadow(kGlobalCapacity) &&
           shared.create_shadow(kSharedCapacity);
}

void open_shared_memory(const Kernel& kernel, Size dynamic_bytes, bool checks) {
    const uintptr_t module = uintptr_t(kernel.module_begin);
    const uintptr_t begin = (uintptr_t(kernel.shared_begin) + sizeof(Word) - 1) & -sizeof(Word);
    const Size size = uintptr_t(kernel.shared_end) - begin;
    constants = {module, begin - module};
    shared.range = {begin, size < kSharedCapacity ? size : kSharedCapacity};
    for (const SharedVariable* variable = kernel.shared; variable->size; ++variable) {
        const bool is_dynamic = variable->address == kernel.dynamic_shared;
        const SharedVariable given{variable->address, is_dynamic ? dynamic_bytes : variable->size};
        memset(given.address, kPoison, given.size);
        if (checks) shared.mark(given, kAllocated);
    }
}

void close_shared_memory(const Kernel& kernel) {
    for (const SharedVariable* variable = kernel.shared; variable->size; ++variable) {
        shared.mark(*variable, 0);
    }
}

// For `memory.py`, which allocates global memory and keeps its states.
struct GlobalMemory {
    uintptr_t begin;
    Size size;
    unsigned char* states;
    unsigned char poison, uninitialised, initialised;
};

EMULATOR_API GlobalMemory emulator_global_memory() {
    return {global.range.begin, global.range.size,        global.states, kPoison,
            kAllocated,         kAllocated | kInitialised};
}

}  // namespace emulator

using namespace emulator;

#define HERE (Site{CALLER, uintptr_t(address)})

// Only a struct is 16 bytes wide, and the compiler vouches for 8 bytes of its alignment.
#define SANITIZER_HOOKS(access)                                                                 \
    EMULATOR_API void __tsan_##access##1(void* address) { check_scalar<access, 1>(HERE); }      \
    EMULATOR_API void __tsan_##access##2(void* address) { check_scalar<access, 2>(HERE); }      \
    EMULATOR_API void __tsan_##access##4(void* address) { check_scalar<access, 4>(HERE); }      \
    EMULATOR_API void __tsan_##access##8(void* address) { check_scalar<access, 8>(HERE); }      \
    EMULATOR_API void __tsan_##access##16(void* address) { check_struct<access>(HERE, 16, 8); } \
    EMULATOR_API void __tsan_##access##_range(void* address, Size size) {                       \
        check_struct<access>(HERE, size);                                                       \
    }                                                                                           \
    void emulator_check_##access(const void* address, Size size) {                              \
        check_struct<access>(HERE, size);                                                       \
    }

SANITIZER_HOOKS(read)
SANITIZER_HOOKS(write)

EMULATOR_API void __tsan_init() {}

// A local vector is in registers, and has no address to be aligned.
void emulator_check_alignment(const void* address, Size alignment) {
    if (uintptr_t(address) % alignment == 0 || stacks.contains(uintptr_t(address))) return;
    fail(HERE, "misaligned access", "vector of %zu bytes", alignment);
}

void emulator_check_atomic(const void* address, Size size) {
    size == 4 ? check_scalar<atomic, 4>(HERE) : check_scalar<atomic, 8>(HERE);
}

// -fsanitize=bounds sees what addresses cannot: local arrays, and the rows of shared ones.
EMULATOR_API void __ubsan_handle_out_of_bounds_abort(void*, uintptr_t) {
    fail({CALLER}, "out of bounds", "index outside an array of declared size");
}

// The CPU wraps such a count where the device clamps it.
EMULATOR_API void __ubsan_handle_shift_out_of_bounds_abort(void*, uintptr_t, uintptr_t) {
    fail({CALLER}, "undefined shift", "the count is negative or not below the width of the type");
}
