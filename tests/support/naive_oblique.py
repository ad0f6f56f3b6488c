"""Judge an oblique tree, with a ridge regression solved afresh for each feature that is tried."""

from typing import NamedTuple

import numpy as np

import naive

SLACK = 1e-8  # on gains, as a share of the node's loss


class Offer(NamedTuple):
    weights: dict  # by feature, in its own units
    gain: float  # of the best threshold
    merit: float  # that, less the charge for the terms


def quantise(column):
    """Return a column as integers, and how many steps there are to each of its units."""
    distinct = np.unique(column[np.isfinite(column)])
    lower, upper = distinct[len(distinct) // 4], distinct[-1 - len(distinct) // 4]
    low = max(distinct[0], lower - 5 * (upper - lower))
    high = min(distinct[-1], upper + 5 * (upper - lower))
    factor = 2**15 / (high - low)
    return np.rint((np.clip(column, low, high) - (low + high) / 2) * factor), factor


def known_means(X, weights):
    return weights @ np.nan_to_num(X) / np.maximum(weights @ ~np.isnan(X), 1e-300)


def sums_of(X, weights, means):
    return sum(w * np.where(np.isnan(X[:, j]), 0, X[:, j] - means[j]) for j, w in weights.items())


def rows_by_node(tree, X, rows):
    """Route rows by what the tree's tests say. They must all be numeric."""
    reached = {0: rows}
    for node in np.flatnonzero(tree.feature >= 0):
        (test,), own = tree.tests(node), X[reached[node]]
        with np.errstate(all="ignore"):
            values = (
                sums_of(own, test.weights, test.means) if test.weights else own[:, test.feature]
            )
        is_right = np.where(np.isnan(values), tree.missing_branch[node], values > test.threshold)
        for branch, child in enumerate(tree.children(node)):
            reached[child] = reached[node][is_right == branch]
    return reached


class Judge:
    """Knows the rows of a Problem. Their weights must be counts, and their columns must vary."""

    def __init__(self, problem, y, max_terms, ridge_alpha, shortlist=64):
        self.problem, self.y = problem, y
        self.max_terms, self.alpha, self.shortlist = max_terms, ridge_alpha, shortlist
        quantised, self.factors = zip(*map(quantise, problem.X.T), strict=True)
        self.quantised = np.column_stack(quantised)

    def targets(self, rows):
        Y, means = self.problem.Y[rows].astype(float), self.problem.value(rows).astype(float)
        if self.problem.is_regression:
            return np.rint((Y - means) * 2**15 / np.ptp(self.y))
        n_present = np.count_nonzero(means)
        heaviest = np.argsort(-means, kind="stable")[: min(n_present, 8) if n_present > 2 else 1]
        return np.rint((Y - means)[:, heaviest] * 2**15)

    def ridge(self, Z, target, weights, features):
        """Return the coefficients on standardised features, and the penalised loss."""
        A = Z[:, features]
        gram = A.T * weights @ A + self.alpha * np.eye(len(features))
        solution = np.linalg.solve(gram, A.T @ (weights * target))
        return solution, weights @ (target - A @ solution) ** 2 + self.alpha * solution @ solution

    def stepwise(self, Z, target, weights, allowed):
        chosen, loss = [], weights @ target**2
        price = max(2, np.log(Z.shape[1]) * (1 + min(Z.shape[1] / weights.sum(), 1)))
        while len(chosen) < min(self.max_terms, len(allowed)):
            losses = {
                j: self.ridge(Z, target, weights, [*chosen, j])[1]
                for j in allowed
                if j not in chosen
            }
            best = min(losses, key=losses.get)
            freedom = weights.sum() - len(chosen) - 2
            if len(chosen) >= 2 and (loss - losses[best]) * freedom <= price * losses[best]:
                break
            chosen.append(best)
            loss = losses[best]
        return dict(zip(chosen, self.ridge(Z, target, weights, chosen)[0], strict=True))

    def best_gain(self, X, rows):
        whole = self.problem
        own = naive.Problem(X, self.y[rows], whole.weights[rows], whole.criterion, whole.min_rows)
        return max((cut.gain for cut in own.cuts(own.all_rows)), default=-np.inf)

    def offers(self, rows):
        """Return the sums whose best threshold gains most."""
        problem, weights = self.problem, self.problem.weights[rows].astype(float)
        quantised, targets = self.quantised[rows], self.targets(rows)
        centred = np.nan_to_num(quantised - np.rint(known_means(quantised, weights)))
        deviations = np.sqrt(weights @ centred**2 / weights.sum())
        Z = centred / np.where(deviations > 0, deviations, 1)
        by_correlation = np.argsort(-abs(Z.T * weights @ targets).max(axis=1))
        allowed = [j for j in by_correlation[: self.shortlist] if deviations[j] > 0]
        loss = float(problem.loss(rows))
        variance = loss / weights.sum()
        if not problem.is_regression:
            variance = min(variance, float(problem.value(rows).max()))
        offers = []
        for target in targets.T:
            found = self.stepwise(Z, target, weights, allowed)
            if len(found) < 2:
                continue
            largest = max(found.values(), key=abs)
            terms = {j: w / largest / deviations[j] * self.factors[j] for j, w in found.items()}
            X = problem.X[rows]
            gain = self.best_gain(sums_of(X, terms, known_means(X, weights))[:, None], rows)
            charge = 2 * (len(terms) - 1) * variance * (1 - gain / loss)
            offers.append(Offer(terms, gain, gain - charge))
        top = max((offer.gain for offer in offers), default=0)
        return [offer for offer in offers if offer.gain >= top - SLACK * loss]

    def check(self, tree):
        """Assert that each split is the best of those on offer, and that a sum wins no tie."""
        problem = self.problem
        for node, rows in rows_by_node(tree, problem.X, problem.all_rows).items():
            assert tree.n_node_samples[node] == len(rows)
            if tree.feature[node] < 0:
                continue
            (test,), offers = tree.tests(node), self.offers(rows)
            gain = tree.gain[node] * tree.weighted_n_node_samples[0]
            on_axes, slack = self.best_gain(problem.X[rows], rows), SLACK * problem.loss(rows)
            if not test.weights:
                assert abs(gain - on_axes) <= slack
                assert not offers or min(offer.merit for offer in offers) <= on_axes + slack
                continue
            assert gain > on_axes + slack
            assert any(
                offer.weights.keys() == test.weights.keys()
                and all(np.isclose(test.weights[j], w, 1e-2, 0) for j, w in offer.weights.items())
                and abs(offer.gain - gain) <= slack
                and offer.merit >= on_axes - slack
                for offer in offers
            ), (node, test, offers)
