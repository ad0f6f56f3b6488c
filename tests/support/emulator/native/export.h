// Derives from a kernel's type what a launch needs: its signature, and a way to call it.
#pragma once

#include "abi.h"

// Defined by the linker.
extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[], __bss_start[], _end[];

namespace emulator {

template <class T>
constexpr Parameter describe() {
    if constexpr (__is_class(T) || __is_union(T)) {
        return {'V', sizeof(T), 0};
    } else if constexpr (__is_enum(T)) {
        return describe<__underlying_type(T)>();
    } else if constexpr (__is_same(T, float) || __is_same(T, double)) {
        return {'f', sizeof(T), 0};
    } else {
        return {T(-1) < T(0) ? 'i' : 'u', sizeof(T), 0};
    }
}

template <class T>
struct Described {
    static constexpr Parameter parameter = describe<T>();
};

template <class T>
struct Described<T*> {
    static constexpr Parameter describe_pointer() {
        if constexpr (__is_same(const volatile T, const volatile void)) {
            return {'P', sizeof(T*), 0};
        } else {
            return {'P', sizeof(T*), sizeof(T)};
        }
    }
    static constexpr Parameter parameter = describe_pointer();
};

template <Size... values>
struct Sequence {};

template <auto kernel>
struct Entry;

template <class... Types, void (*kernel)(Types...)>
struct Entry<kernel> {
    static constexpr Parameter parameters[] = {Described<Types>::parameter..., {}};

    static constexpr Size offset_of(Size index) {
        Size offset = 0;
        for (Size i = 0; i < index; ++i) {
            offset += (parameters[i].size + kArgumentAlignment - 1) & -kArgumentAlignment;
        }
        return offset;
    }
    static_assert(offset_of(sizeof...(Types)) <= kMaxArgumentBytes, "too many bytes of arguments");

    template <Size index>
    static constexpr Size offset = offset_of(index);

    template <Size... indices>
    __attribute__((no_sanitize("thread"), always_inline)) static void unpack(const char* arguments,
                                                                             Sequence<indices...>) {
        kernel(*reinterpret_cast<const Types*>(arguments + offset<indices>)...);
    }

    __attribute__((no_sanitize("thread"))) static void run_thread(const char* arguments) {
        unpack(arguments, Sequence<__integer_pack(sizeof...(Types))...>{});
    }
};

constexpr unsigned max_threads(unsigned bound = kMaxThreads, unsigned /* min_blocks */ = 0) {
    return bound;
}

}  // namespace emulator

// `shared_memory.py` adds the table of shared variables to the compiler's output.
#define EMULATOR_EXPORT(name, ...)                                      \
    extern "C" const emulator::SharedVariable emulator_shared_##name[]; \
    EMULATOR_API constexpr emulator::Kernel emulator_kernel_##name = {  \
        emulator::Entry<::name>::run_thread,                            \
        emulator::Entry<::name>::parameters,                            \
        emulator_shared_##name,                                         \
        emulator_dynamic_shared,                                        \
        __ehdr_start,                                                   \
        __bss_start,                                                    \
        _end,                                                           \
        emulator::max_threads(__VA_ARGS__)};
