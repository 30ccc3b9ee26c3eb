"""The schemes that a study sets against each other."""

from tenfold.core.dataset import Dataset
from tenfold.resampling.schemes import Scheme

TEN_FOLD, LEAVE_ONE_OUT = "10-fold", "leave-one-out"
# Vrigazova's tenfold bootstrap, and Efron and Tibshirani's number for .632+.
_RESAMPLES, _FULL_SIZE_RESAMPLES = 10, 50


def rival_schemes(data: Dataset) -> dict[str, Scheme]:
    """A name ends in the percentages drawn for training and tested.

    After each small bootstrap comes its control: random splits with as many distinct rows.
    """
    n_units = data.n_rows if data.groups is None else int(data.groups.max()) + 1

    def sized(name: str, train: float, test: float) -> Scheme:
        return Scheme(name, resamples=_RESAMPLES, train_size=train, test_size=test)

    def control(drawn: float, test: float) -> Scheme:
        distinct = n_units * (1 - (1 - 1 / n_units) ** round(drawn * n_units))
        # A splitter rounds its share down.
        return sized("split", min(1 - test, (distinct + 0.5) / n_units), test)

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
