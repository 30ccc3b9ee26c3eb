"""The tables, models and schemes that the speed benchmark crosses."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.model_selection import KFold, LeaveOneOut, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import tenfold


@dataclass(frozen=True)
class Source:
    """A classifier predicts `label`. A regressor predicts `number` from the other features."""

    label: str
    number: str
    is_held_out: bool = False


TABLES = {
    "glass": Source("Type", "RI"),
    "khan": Source("y", "V1"),
    "monica": Source("outcome", "age"),
    "magic": Source("class", "fLength"),
    "letter": Source("lettr", "onpix"),
    "adult": Source("income", "hours-per-week"),
    "cover": Source("Cover_Type", "Elevation"),
    # No engine was tuned on these.
    "abalone": Source("Sex", "Rings", is_held_out=True),
    "mammography": Source("class", "attr1", is_held_out=True),
}
# It is only ever a regression, so its identifier is dropped as a label would be.
WITH_GAPS = {"ames": Source("PID", "price")}
MODELS = {
    "logistic": LogisticRegression(max_iter=1000),
    "tree": DecisionTreeClassifier(random_state=0),
    "forest": RandomForestClassifier(random_state=0),
    "knn": KNeighborsClassifier(),
    "svm": SVC(),
    "ridge": Ridge(),
    "lasso": Lasso(alpha=0.01),
}
REGRESSORS = ("ridge", "lasso")
SCHEMES = ("10-fold", "200 bootstraps", "leave-one-out")


def splitter(scheme, is_regression):
    if scheme == "10-fold":
        return (KFold if is_regression else StratifiedKFold)(10, shuffle=True, random_state=0)
    return (
        LeaveOneOut() if scheme == "leave-one-out" else tenfold.BootstrapSplit(200, random_state=0)
    )


@lru_cache(1)
def read(folder, table):
    return pd.read_csv(Path(folder) / f"{table}.csv.gz")


def load_frame(folder, table, is_regression):
    """The features as they are read. A number to predict is standardised."""
    frame, source = read(folder, table).copy(), (TABLES | WITH_GAPS)[table]
    y = pd.factorize(frame.pop(source.label), sort=True)[0]
    if is_regression:
        number = frame.pop(source.number).to_numpy(dtype=float)
        y = (number - number.mean()) / number.std()
    return frame, y


def as_codes(frame):
    """Text becomes alphabetical codes."""
    text = frame.select_dtypes(exclude="number")
    codes = {name: pd.factorize(column, sort=True)[0] for name, column in text.items()}
    return np.ascontiguousarray(frame.assign(**codes), dtype=float)


def load(folder, table, is_regression, standardise):
    frame, y = load_frame(folder, table, is_regression)
    X = as_codes(frame)
    return (StandardScaler(copy=False).fit_transform(X) if standardise else X), y
