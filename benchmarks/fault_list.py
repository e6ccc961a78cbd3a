"""The single faults that ``benchmarks.faults`` makes, in the interval, test and weighting code.

They are chosen from the source, without regard to the tests. One that survives stays in the list.
"""

from typing import NamedTuple


class Fault(NamedTuple):
    """In ``file``, within ``skshift``, the one occurrence of ``old`` becomes ``new``."""

    file: str
    old: str
    new: str
    breaks: str


INTERVALS = [
    Fault(
        "_numerics/_estimate.py",
        "stdtrit(self.freedom, (1 + confidence) / 2)",
        "stdtrit(self.freedom, confidence)",
        "a one-sided quantile in a two-sided interval",
    ),
    Fault(
        "_numerics/_estimate.py",
        "np.outer([-1, 1],",
        "np.outer([-0.85, 0.85],",
        "every interval 15% too narrow",
    ),
    Fault(
        "_numerics/_estimate.py",
        "share**2 / self.freedom",
        "share / self.freedom",
        "Satterthwaite's share is not squared",
    ),
    Fault(
        "_numerics/_estimate.py",
        "return 2 / np.maximum(",
        "return 1 / np.maximum(",
        "half the degrees of freedom",
    ),
    Fault(
        "_numerics/_estimate.py", " * count / most", "", "no n / (n − 1) in a stratum's variance"
    ),
    Fault(
        "_numerics/_estimate.py",
        "step**2 / 6",
        "step**2 / 12",
        "one rounding of a stepped statistic, not two",
    ),
    Fault(
        "_numerics/_replicates.py",
        "(unit[:, 0] / FAY) ** 2",
        "unit[:, 0] ** 2",
        "Fay's factor is not undone",
    ),
    Fault(
        "_numerics/_replicates.py",
        "np.maximum(total - unshared,",
        "np.maximum(total + unshared,",
        "the replicates' noise is added, not taken out",
    ),
    Fault(
        "_numerics/_replicates.py",
        "variances = few * signal",
        "variances = signal",
        "no correction for few filled folds",
    ),
    Fault(
        "_numerics/_replicates.py",
        "np.sum(self.noise**2, axis=1)",
        "0.0",
        "simulation noise is left out",
    ),
    Fault(
        "_numerics/_replicates.py",
        "self.moves + other.moves",
        "self.moves - other.moves",
        "a sum's errors covary with the wrong sign",
    ),
    Fault(
        "_numerics/_folds.py",
        "(seed, 1) if comes_later else seed",
        "seed",
        "sorted samples share a deal, and their errors cancel",
    ),
    Fault(
        "_learners/_glm.py",
        "(eta + held_out) / 2",
        "eta",
        "replicates use fitted residuals, which are too small",
    ),
    Fault(
        "_learners/_glm.py",
        "(MULTIPLIERS - 1).T",
        "(1 - MULTIPLIERS).T",
        "replicates move coefficients the wrong way",
    ),
    Fault(
        "_attribution/_bootstrap.py",
        "jackknifed.mean(axis=0) - jackknifed",
        "jackknifed - jackknifed.mean(axis=0)",
        "the acceleration has the wrong sign",
    ),
    Fault(
        "_attribution/_bootstrap.py",
        "ndtr(bias + shifted",
        "ndtr(shifted",
        "the bias is corrected once, not twice",
    ),
    Fault(
        "_attribution/_bootstrap.py",
        "np.hypot(reach, counts)",
        "np.abs(reach)",
        "the bootstrap of a total leaves out the counts",
    ),
    Fault(
        "_attribution/_change.py",
        "((0, -1), (1, 1))",
        "((0, 1), (1, 1))",
        "a group in both samples adds its effects instead of cancelling",
    ),
    Fault(
        "_attribution/_change.py",
        ".widened(change_count_variance(question))",
        "",
        "the change of a total leaves out the counts",
    ),
    Fault("_attribution/_totals.py", "2 * ndtr(", "ndtr(", "the row count's p-value is one-sided"),
    Fault(
        "_attribution/_totals.py",
        "part.var(ddof=1)",
        "part.var()",
        "the variance of groups' sizes divides by n",
    ),
    Fault(
        "_attribution/_residuals.py",
        "+= _of_refits(",
        "-= _of_refits(",
        "a refit moves the residuals the wrong way",
    ),
    Fault(
        "_attribution/_checks.py",
        "(is_new - shift) * difference",
        "is_new * difference",
        "a node's missed change counts twice",
    ),
    Fault(
        "_attribution/_estimates.py",
        "plan.sampling_variance(values.values)",
        "0.0",
        "the error of sampling coalitions is left out",
    ),
    Fault(
        "_attribution/_simulation.py",
        "np.sqrt(n_batches * (n_batches - 1))",
        "(n_batches * (n_batches - 1))",
        "simulation noise lacks a square root",
    ),
    Fault(
        "_attribution/_attribute.py",
        "high + max(misfit, 0)",
        "high",
        "the upper limit does not allow for a misfit",
    ),
    Fault(
        "_attribution/_robust.py",
        "rise / (2 * reach)",
        "rise / reach",
        "a central difference is not halved",
    ),
    Fault(
        "_attribution/_robust.py",
        "(moments - mean * mass)",
        "moments",
        "the robust scores are not centred",
    ),
    Fault(
        "_tilting/_intervals.py",
        "np.where(spread.skew < 0, far, near)",
        "np.where(spread.skew < 0, near, far)",
        "the lower limit leans against the skew",
    ),
    Fault(
        "_tilting/_intervals.py",
        "-np.log1p(-level)",
        "-np.log(level)",
        "the rule of three takes the wrong tail",
    ),
    Fault(
        "_tilting/_rows.py",
        "effects /= deflation",
        "effects /= np.sqrt(deflation)",
        "HC2 in place of HC3",
    ),
    Fault(
        "_tilting/_rows.py",
        "effects += self.base *",
        "effects -= self.base *",
        "the error of a held mean has the wrong sign",
    ),
    Fault(
        "_tilting/_resample.py",
        "variance * share / (1 - share)",
        "variance / (1 - share)",
        "the subsamples' variance lacks their share",
    ),
    Fault(
        "_tilting/_resample.py",
        " * np.sqrt(1 - 1 / n_parts)",
        "",
        "the jackknife lacks (K − 1) / K",
    ),
    Fault(
        "_tilting/_support.py",
        "owners, size) - 1",
        "owners, size)",
        "groups leave one degree of freedom too many",
    ),
]

TESTS = [
    Fault(
        "_independence/_simes.py",
        "ratios.min() * priors.sum()",
        "ratios.min()",
        "Simes's priors are not scaled to sum to 1",
    ),
    Fault(
        "_independence/_simes.py",
        "np.cumsum(priors[order])",
        "np.cumsum(priors)",
        "priors are not sorted with their p-values",
    ),
    Fault(
        "_independence/_correction.py",
        "np.maximum.accumulate(",
        "np.array(",
        "Holm's p-values are not made monotone",
    ),
    Fault(
        "_independence/_correction.py",
        "method=method",
        'method="bh"',
        "Benjamini-Yekutieli is Benjamini-Hochberg",
    ),
    Fault(
        "_independence/_scores.py",
        "chdtrc(freedom, statistics)",
        "chdtrc(freedom + 1, statistics)",
        "a block has one degree of freedom too many",
    ),
    Fault(
        "_independence/_scores.py",
        "statistics.min(axis=0)",
        "statistics.max(axis=0)",
        "the smaller of two covariances decides",
    ),
    Fault(
        "_independence/_scores.py",
        "covariances=inflation * ",
        "covariances=",
        "no n / (n − p) in the scores' covariance",
    ),
    Fault(
        "_independence/_scores.py", "np.minimum(least, between)", "least", "clusters are ignored"
    ),
    Fault(
        "_independence/_clusters.py",
        "self.freedom - sizes + 1",
        "self.freedom + 0 * sizes",
        "Hotelling's F ignores the number of scores",
    ),
    Fault(
        "_independence/_clusters.py",
        " * (freedom + 1) / freedom",
        "",
        "the clusters' sandwich lacks G / (G − 1)",
    ),
    Fault(
        "_independence/_clusters.py",
        "max(before / after, inflation)",
        "inflation",
        "what the projection took from clusters is not restored",
    ),
    Fault(
        "_independence/_levels.py",
        "2 * min(in_one, in_many)",
        "min(in_one, in_many)",
        "the better of two tests of levels is not doubled",
    ),
    Fault(
        "_independence/_levels.py",
        "log(2 * np.count_nonzero(counts))",
        "log(2)",
        "a one-sided level is not corrected for the number of levels",
    ),
    Fault(
        "_independence/_levels.py",
        "chances[index], 1 - chances[index]",
        "1 - chances[index], chances[index]",
        "old and new are swapped in a one-sided level's chance",
    ),
    Fault(
        "_independence/_residual_test.py",
        "table.rows.squares * variance**2",
        "table.rows.squares * variance",
        "a tally's squared weights take the variance once",
    ),
    Fault(
        "_independence/_kernel_null.py",
        "np.maximum(sizes - 1, 1)",
        "np.maximum(sizes, 1)",
        "the kernel statistic's mean divides by n",
    ),
    Fault(
        "_independence/_linear.py",
        "_scores(np.abs(own),",
        "_scores(own,",
        "Levene's test takes signed residuals",
    ),
    Fault(
        "_independence/_mechanism.py",
        "weights=weights, groups=groups",
        "weights=weights, groups=None",
        "the kernel test ignores groups",
    ),
    Fault(
        "_comparison/_detection.py",
        "n_tests = 2 * len(node.members) - 1",
        "n_tests = len(node.members)",
        "a block is corrected for too few tests",
    ),
    Fault(
        "_comparison/_detection.py",
        "changed = adjusted <=",
        "changed = pvalues <=",
        "statuses ignore the correction",
    ),
    Fault(
        "_comparison/_detection.py",
        "max(options, key=pvalue)",
        "min(options, key=pvalue)",
        "the orientation with the most evidence decides",
    ),
    Fault(
        "_comparison/_detection.py",
        "zip(nodes, adjusted,",
        "zip(nodes, pvalues,",
        "comparisons of linear fits are not corrected",
    ),
]

WEIGHTS = [
    Fault(
        "_data/_samples.py",
        "totals.append(float(part.sum()))",
        "totals.append(float(np.count_nonzero(part)))",
        "a total counts rows, not their weights",
    ),
    Fault(
        "_data/_samples.py",
        "part * (np.count_nonzero(part) / part.sum())",
        "part",
        "survey weights are not scaled to mean 1",
    ),
    Fault(
        "_data/_samples.py",
        "[-1, 0, 1], 2)",
        "[-1, 0, 1], 1)",
        "a group in both samples counts as new",
    ),
    Fault(
        "_numerics/_folds.py",
        "keys, self.weights * values,",
        "keys, np.ones(len(keys)) * values,",
        "sums by replicate ignore the weights",
    ),
    Fault(
        "_learners/_glm.py",
        "residuals = rows.weights * (problem.y",
        "residuals = (problem.y",
        "the coefficients' replicates ignore the weights",
    ),
    Fault(
        "_learners/_glm.py",
        "link, y, weights = problem.link, problem.y, problem.rows.weights",
        "link, y, weights = problem.link, problem.y, np.ones(len(problem.y))",
        "regressions ignore the weights",
    ),
    Fault(
        "_learners/_boosting.py",
        "weight=problem.rows.weights[some]",
        "weight=None",
        "boosted trees ignore the weights",
    ),
    Fault(
        "_causal/_quantiles.py",
        "if (rows.weights != 1).any():",
        "if False:",
        "roots and noise are drawn without their weights",
    ),
    Fault(
        "_causal/_block.py",
        "(weights / np.bincount(chosen))",
        "(1 / np.bincount(chosen))",
        "a block's rows are drawn without their weights",
    ),
    Fault(
        "_independence/_rows.py",
        "return terms * terms",
        "return np.abs(terms)",
        "a test takes survey weights for counts",
    ),
    Fault(
        "_independence/_comparison.py",
        "self.rows.weights**2",
        "self.rows.weights",
        "a tally takes survey weights for counts",
    ),
    Fault(
        "_overlap/_weights.py",
        "2 * share, 2 * (1 - share)",
        "2 * (1 - share), 2 * share",
        "old and new are swapped in balancing the samples' sizes",
    ),
    Fault(
        "_overlap/_weights.py",
        "rows.weights * departures",
        "departures",
        "overlap weights ignore the survey weights",
    ),
    Fault(
        "_overlap/_weights.py",
        "closeness = 4 * ",
        "closeness = 2 * ",
        "equal samples count as overlapping in part",
    ),
    Fault(
        "_overlap/_chance.py",
        "shares = rows.cell_means(codes, cells.n_cells, label)",
        "shares = 1 - rows.cell_means(codes, cells.n_cells, label)",
        "a cell's chance of being new is that of being old",
    ),
    Fault(
        "_overlap/_area.py",
        "/ totals[0], chances / totals[1]",
        "/ totals[1], chances / totals[0]",
        "old and new totals are swapped in the shared area",
    ),
    Fault(
        "_overlap/_area.py",
        "min(self.coverage) >=",
        "max(self.coverage) >=",
        "reweighting needs only one sample covered",
    ),
    Fault(
        "_overlap/_support.py",
        "is_new.mean(), 1 - is_new.mean()",
        "1 - is_new.mean(), is_new.mean()",
        "old and new are swapped in the chance of a stranded level",
    ),
    Fault(
        "_attribution/_residuals.py",
        "weights = study.samples.weights[index]",
        "weights = np.ones(len(index))",
        "the rows' check ignores the weights",
    ),
    Fault(
        "_attribution/_robust.py",
        " - logs[k, sample][:, None]",
        "",
        "a density ratio lacks its denominator",
    ),
    Fault(
        "_attribution/_robust.py",
        "np.sqrt(len(inside)) * ratios.mean",
        "np.log(len(inside)) * ratios.mean",
        "ratios are truncated at log n, not √n",
    ),
    Fault(
        "_attribution/_robust.py",
        "study.samples.weights[index], (bucket",
        "np.ones(len(index)), (bucket",
        "the robust corrections ignore the weights",
    ),
    Fault(
        "_attribution/_stages.py",
        "np.log([1 - chance, chance])",
        "np.log([chance, 1 - chance])",
        "old and new are swapped in the density ratios",
    ),
    Fault(
        "_tilting/_rows.py",
        "        exponent += self.log_base\n",
        "",
        "stressed scores ignore the base weights",
    ),
    Fault(
        "_tilting/_rows.py",
        "effective_count(weights * weights)",
        "effective_count(weights)",
        "a variance rests on as many rows as the estimate",
    ),
    Fault(
        "_tilting/_sums.py",
        "= self.base[rows]",
        "= variables[0, ()]",
        "binned curves ignore the base weights",
    ),
    Fault(
        "_tilting/_tilts.py",
        "-self.offset[scenario]",
        "self.offset[scenario]",
        "a scenario's weights are normalised the wrong way",
    ),
]

FAULTS = {"intervals": INTERVALS, "tests": TESTS, "weights": WEIGHTS}
