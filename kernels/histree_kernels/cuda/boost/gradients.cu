// Find each row's mean and word, and list the rows of a root: the twin of cpu/boost/gradients.py.
// Blocks take turns at the rows, so that each adds to the totals only once.
#include "block.cuh"
#include "boost/losses.cuh"
#include "boost/rows.cuh"

// A thread for each row. The loss must be one whose means are not its scores.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    find_means(i64 loss, const double* scores, i64 n_outputs, i64 n_rows, double* means) {
    const i64 row = grid_thread();
    if (row >= n_rows) return;
    if (loss != MULTINOMIAL_LOSS) {
        means[row] =
            loss == BINOMIAL_LOSS ? 1.0 / (1.0 + own_exp(-scores[row])) : own_exp(scores[row]);
        return;
    }
    const double highest = highest_score(scores + row, n_outputs, n_rows);
    const double total = sum_of_powers(scores + row, n_outputs, n_rows, highest);
    for (i64 i = row; i < n_outputs * n_rows; i += n_rows)
        means[i] = own_exp(scores[i] - highest) / total;
}

// `extremes` is (outputs, 2) zeros, and gets the bits of the largest magnitudes.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    find_extremes(BoostData rows, const TreeSetup* setup, u64* extremes) {
    const auto magnitude = [](double value) {
        return u64(__double_as_longlong(value)) & ~SIGN_BIT;
    };
    for (i64 output = 0; output < rows.n_outputs; ++output) {
        u64 gradient = 0, hessian = 0;
        for (i64 row = grid_thread(); row < rows.n_rows; row += i64(gridDim.x) * blockDim.x) {
            if (rows.roles[row] != TRAINING) continue;
            const Derivatives own = derivatives_of(rows, *setup, output, row);
            gradient = max(gradient, magnitude(own.gradient));
            hessian = max(hessian, magnitude(own.hessian));
        }
        gradient = block_max(gradient);
        hessian = block_max(hessian);
        if (threadIdx.x == 0) {
            atomicMax(extremes + 2 * output, gradient);
            atomicMax(extremes + 2 * output + 1, hessian);
        }
    }
}

// `totals` is four zeros. The order of the entries does not matter, since sums are of integers.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    make_root(BoostData rows, const TreeSetup* setups, u64* totals) {
    const TreeSetup setup = *setups;
    i64 gradients = 0, hessians = 0, squares = 0;
    for (i64 row = grid_thread(); row - threadIdx.x < rows.n_rows;
         row += i64(gridDim.x) * blockDim.x) {
        const bool is_own = row < rows.n_rows && is_drawn(rows, setup, row);
        const i64 place = claim_places(is_own, totals + ROW_COUNT);
        if (!is_own) continue;
        const Derivatives own = derivatives_of(rows, setup, setup.output, row);
        const i64 gradient = i64(rint(own.gradient * setup.gradient_factor));
        const i64 hessian = i64(rint(fmax(own.hessian * setup.hessian_factor, 1.0)));
        rows.entries[place] = u32(row);
        rows.words[row] = word_of(gradient, hessian, setup);
        const i64 coarse = max(gradient, -gradient) >> (setup.gradient_bits - SQUARED_BITS);
        gradients += gradient;
        hessians += hessian;
        squares += coarse * coarse;
    }
    gradients = block_sum(gradients);
    hessians = block_sum(hessians);
    squares = block_sum(squares);
    if (threadIdx.x == 0) {
        atomicAdd(totals + GRADIENT_SUM, u64(gradients));
        atomicAdd(totals + HESSIAN_SUM, u64(hessians));
        atomicAdd(totals + SQUARE_SUM, u64(squares));
    }
}
