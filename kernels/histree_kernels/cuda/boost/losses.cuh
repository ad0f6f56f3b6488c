// The losses of one row: the twin of cpu/boost/losses.py, operation for operation.
#pragma once

#include "bits.cuh"
#include "columns.cuh"

struct Derivatives {
    double gradient, hessian;
};

__device__ inline double own_log(double value) { return own_log2(value) / LOG2_E; }

// `scores` points at a row's first, and the others follow `n_rows` apart.
__device__ inline double highest_score(const double* scores, i64 n_outputs, i64 n_rows) {
    double highest = scores[0];
    for (i64 k = 1; k < n_outputs; ++k) highest = fmax(highest, scores[k * n_rows]);
    return highest;
}

__device__ inline double sum_of_powers(const double* scores, i64 n_outputs, i64 n_rows,
                                       double highest) {
    double total = 0.0;
    for (i64 k = 0; k < n_outputs; ++k) total += own_exp(scores[k * n_rows] - highest);
    return total;
}

// For classes, that is 1 in the output's own class.
__device__ inline double target_of(const BoostData& rows, i64 output, i64 row) {
    if (rows.targets) return rows.targets[row];
    return rows.labels[row] == (rows.n_outputs == 1 ? 1 : output);
}

__device__ inline double weighed(const BoostData& rows, i64 row, double value) {
    return rows.weights ? value * rows.weights[row] : value;
}

__device__ inline Derivatives derivatives_of(const BoostData& rows, const TreeSetup& setup,
                                             i64 output, i64 row) {
    const double mean = rows.means[output * rows.n_rows + row], y = target_of(rows, output, row);
    double gradient = mean - y, hessian = 1.0;
    if (setup.loss == PINBALL_LOSS) {
        gradient = y >= mean ? -setup.quantile : 1.0 - setup.quantile;
    } else if (setup.loss == POISSON_LOSS) {
        hessian = mean;
    } else if (setup.loss == GAMMA_LOSS) {
        hessian = y / mean;
        gradient = 1.0 - hessian;
    } else if (setup.loss != SQUARED_LOSS) {
        hessian = mean * (1.0 - mean);
    }
    return {weighed(rows, row, gradient), weighed(rows, row, hessian)};
}

__device__ inline double loss_of(const BoostData& rows, const TreeSetup& setup, i64 row) {
    const double* scores = rows.scores + row;
    const double score = scores[0], y = target_of(rows, 0, row);
    switch (setup.loss) {
        case SQUARED_LOSS: return 0.5 * (score - y) * (score - y);
        case PINBALL_LOSS:
            return (y - score) * (y >= score ? setup.quantile : setup.quantile - 1.0);
        case POISSON_LOSS: return own_exp(score) - y * score;
        case GAMMA_LOSS: return score + y * own_exp(-score);
        case BINOMIAL_LOSS:
            return (fmax(score, 0.0) - y * score) + own_log(1.0 + own_exp(-fabs(score)));
    }
    const double highest = highest_score(scores, rows.n_outputs, rows.n_rows);
    const double total = sum_of_powers(scores, rows.n_outputs, rows.n_rows, highest);
    return (own_log(total) + highest) - scores[rows.labels[row] * rows.n_rows];
}
