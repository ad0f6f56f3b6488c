// Empty some slots of the histogram pool, with a thread for each word.
#include "block.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK)
    clear_histograms(const i64* slots, i64 n_slots, i64 slot_words, void* histograms) {
    const i64 i = grid_thread();
    if (i >= n_slots * slot_words) return;
    static_cast<u32*>(histograms)[slots[i / slot_words] * slot_words + i % slot_words] = 0;
}
