"""The small tables that ship with scikit-learn."""

import pandas as pd
from sklearn import datasets

BUNDLED = ("breast_cancer", "diabetes", "digits", "iris", "wine")
TARGET = "target"


def read_bundled(name: str) -> pd.DataFrame:
    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    if "target_names" in bunch:
        return bunch.frame.assign(**{TARGET: bunch.target_names[bunch.target]})
    return bunch.frame
