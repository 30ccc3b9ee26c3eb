"""Time Tenfold beside its fastest peer, in one run and on the same splits."""

import argparse
import re
import sys
import warnings
from functools import partial
from itertools import product

from race import Race
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from workloads import MODELS, REGRESSORS, SCHEMES, TABLES, load, splitter

import tenfold


def drop_in(folder, table, name, scheme, variant):
    is_regression = name in REGRESSORS
    X, y = load(folder, table, is_regression, standardise=variant == "bare")
    model = MODELS[name] if variant == "bare" else make_pipeline(StandardScaler(), MODELS[name])
    cv, scoring = (
        splitter(scheme, is_regression),
        "neg_mean_squared_error" if is_regression else "accuracy",
    )
    score = partial(tenfold.cross_val_score, model, X, y, scoring=scoring, n_jobs=-1)
    few = slice(None, None, max(1, len(y) // 300))
    # Loads the kernels.
    tenfold.cross_val_score(model, X[few], y[few], cv=cv, scoring=scoring)
    return Race(model, X, y, cv, scoring, lambda: score(cv=cv)).run(lambda splits: score(cv=splits))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--only", default="", help="a regular expression for the cells' names")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for cell in product(TABLES, MODELS, SCHEMES, ("bare", "pipeline")):
        if re.search(options.only, name := " / ".join(cell)):
            found = drop_in(options.folder, *cell)
            print(f"{name}: {found['theirs'] / found['ours']:.1f}x", found, file=sys.stderr)


if __name__ == "__main__":
    main()
