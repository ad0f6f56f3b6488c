// Empty the histograms that some jobs add to.
#include "records.cuh"

// There are `n_parts` blocks for each job.
extern "C" __global__ void __launch_bounds__(BLOCK)
    clear_histograms(const CountJob* jobs, i64 n_parts, i64 slot_words, Batch batch) {
    const i64 slot = jobs[blockIdx.x / n_parts].add_to;
    if (slot < 0) return;
    u32* words = static_cast<u32*>(batch.histograms) + slot * slot_words;
    for (i64 i = blockIdx.x % n_parts * BLOCK + threadIdx.x; i < slot_words; i += n_parts * BLOCK) {
        words[i] = 0;
    }
}
