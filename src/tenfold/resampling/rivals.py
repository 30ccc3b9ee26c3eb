"""The schemes that a study sets against each other."""

import numpy as np

from tenfold.core.dataset import Dataset
from tenfold.resampling.bootstrap import expected_distinct
from tenfold.resampling.schemes import Scheme

TEN_FOLD, LEAVE_ONE_OUT = "10-fold", "leave-one-out"
# Vrigazova's tenfold bootstrap, and Efron and Tibshirani's number for .632+.
_RESAMPLES, _FULL_SIZE_RESAMPLES = 10, 50


def rival_schemes(data: Dataset) -> dict[str, Scheme]:
    """A name ends in the percentages drawn for training and tested.

    After each small bootstrap comes its control: random splits with as many distinct rows.
    """
    n_units = data.n_units
    strata = data.class_sizes if data.n_classes and data.groups is None else np.array([n_units])

    def sized(name: str, train: float, test: float) -> Scheme:
        return Scheme(name, resamples=_RESAMPLES, train_size=train, test_size=test)

    def control(drawn: float, test: float) -> Scheme:
        n_train = round(expected_distinct(drawn, strata))
        # A splitter rounds the training rows down, and the test rows up.
        train = (n_train + 0.5) / n_units
        return sized(
            "split", train, test if train + test < 1 else (n_units - n_train - 0.6) / n_units
        )

    return {
        TEN_FOLD: Scheme("kfold"),
        LEAVE_ONE_OUT: Scheme("loo"),
        "split-70/30": sized("split", 0.7, 0.3),
        "bootstrap-70/30": sized("bootstrap", 0.7, 0.3),
        "split-50/30": control(0.7, 0.3),
        "bootstrap-30/70": sized("bootstrap", 0.3, 0.7),
        "split-26/70": control(0.3, 0.7),
        ".632+": Scheme("bootstrap", resamples=_FULL_SIZE_RESAMPLES),
    }


def as_options(scheme: Scheme) -> str:
    """What asks for it on the command line."""
    settings = {name: getattr(scheme, name) for name in ("resamples", "train_size", "test_size")}
    words = (f"--{n.replace('_', '-')} {v:.4g}" for n, v in settings.items() if v is not None)
    return " ".join([f"--cv {scheme.name}", *words])
