"""Vrigazova's experiments as we read them, and the figures that she reports.

B. P. Vrigazova, "The Bootstrap Procedure in Machine Learning Problems: Summary of Practical
Advantages". It names no targets, seeds or settings but C, so those are inferred.
"""

from functools import lru_cache

import pandas as pd
from sklearn.feature_selection import SelectPercentile
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from workloads import as_codes, read

from tenfold.resampling.rivals import rival_schemes
from tenfold.resampling.schemes import choose_splitter
from tenfold.tasks.inputs import checked_dataset

# Each table's target, and the columns that the paper's count of them leaves out.
TARGETS = {
    "glass": ("Type", []),
    "leaf": ("arch", ["location"]),
    "wells": ("association", []),
    "abalone": ("Sex", []),
    "ed": ("dT", []),
    "monica": ("outcome", []),
    "food": ("sex", []),
    "adult": ("income", ["education"]),
    "cover": ("Cover_Type", []),
}
# The defaults of scikit-learn 0.21, but for the solver of logistic regression.
MODELS = {
    "logistic": LogisticRegression(),
    "tree": DecisionTreeClassifier(random_state=0),
    "knn": KNeighborsClassifier(algorithm="kd_tree"),
    "svm": SVC(C=1, gamma="auto"),
}
PERCENTILES = list(range(10, 101, 10))
# The scheme of each method in Table 1, and the one that picks its share of the features.
METHODS = {
    "standard": ("10-fold", None),
    "ANOVA": ("10-fold", "10-fold"),
    "A-BOOT": ("bootstrap-70/30", "bootstrap-70/30"),
    "control": ("split-50/30", "bootstrap-70/30"),
}
# In the order of Table 2's columns: algorithms 1, 4, 2 and 3. The last is our control.
ALGORITHMS = ("10-fold", "bootstrap-30/70", "leave-one-out", "split-70/30", "split-26/70")

# Accuracy, seconds and percentage of the features; for standard, ANOVA and A-BOOT.
TABLE_1 = {
    ("adult", "logistic"): [(0.797, 4.05, 100), (0.797, 0.47, 50), (0.791, 0.16, 100)],
    ("fraud", "logistic"): [(0.928, 4.93, 100), (0.850, 0.03, 100), (0.937, 0.02, 100)],
    ("cover", "logistic"): [(0.661, 1686.25, 100), (0.627, 153.09, 40), (0.661, 109.55, 100)],
    ("adult", "tree"): [(0.809, 3.70, 100), (0.818, 0.65, 70), (0.805, 0.14, 100)],
    ("fraud", "tree"): [(0.982, 0.24, 100), (0.969, 0.03, 100), (0.977, 0.02, 100)],
    ("cover", "tree"): [(0.916, 105.87, 100), (0.640, 4.69, 50), (0.904, 5.48, 100)],
    ("adult", "knn"): [(0.774, 5.28, 100), (0.777, 14.77, 20), (0.743, 0.42, 100)],
    ("fraud", "knn"): [(0.971, 1.91, 100), (0.970, 0.03, 100), (0.974, 0.02, 100)],
    ("cover", "knn"): [(0.963, 68.08, 100), (0.630, 14400.00, 40), (0.956, 8.76, 100)],
}
# Seconds; None where the run was stopped after eight hours.
TABLE_2 = {
    "glass": (0.02, 0.00, 0.26, 0.02),
    "leaf": (0.04, 0.00, 0.46, 0.02),
    "wells": (0.56, 0.32, 358.14, 0.98),
    "fraud": (3.01, 0.59, 726.29, 2.12),
    "abalone": (2.51, 0.64, 807.09, 1.70),
    "ed": (9.15, 1.86, 4623.18, 6.43),
    "monica": (5.21, 0.93, 2628.48, 3.50),
    "food": (763.03, 30.33, None, 337.05),
    "adult": (2434.4, 528.61, None, 1757.79),
}
# Accuracy of algorithms 1 and 4.
TABLE_3 = {
    "glass": (0.70, 0.62),
    "leaf": (0.58, 0.69),
    "wells": (0.54, 0.54),
    "fraud": (0.65, 0.65),
    "abalone": (0.53, 0.53),
    "ed": (0.87, 0.87),
    "monica": (0.88, 0.87),
    "food": (0.86, 0.86),
    "adult": (0.75, 0.75),
}


@lru_cache(1)
def load(folder, table):
    """Untransformed, with text as alphabetical codes."""
    target, dropped = TARGETS[table]
    frame = read(folder, table).drop(columns=dropped)
    labels = frame.pop(target)
    return as_codes(frame), pd.factorize(labels > 0 if table == "ed" else labels, sort=True)[0]


def splitter(scheme, X, y, seed=0):
    """As `tenfold.study` has it: shuffled and stratified."""
    data = checked_dataset(X, y, "classification", None)
    return choose_splitter(rival_schemes(data)[scheme], data, seed)[0]


def selecting(model, percentile):
    if percentile is None:
        return model
    return Pipeline([("select", SelectPercentile(percentile=percentile)), ("model", model)])
