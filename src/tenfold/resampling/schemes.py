"""The splitter that a verb uses: shuffled, stratified, seeded and mindful of groups."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import model_selection as ms

from tenfold.core.arrays import Ints
from tenfold.core.dataset import Dataset
from tenfold.core.errors import InputError, unknown
from tenfold.core.text import counted
from tenfold.resampling.bootstrap import BootstrapSplit, check_size
from tenfold.resampling.forward import forward_splits

_FEWEST_FOLDS, _FOLDS = 5, 10
# On a small table the luck of one partition is a large part of the error, and repeats are cheap.
_REPEATS, _MOST_ROWS_REPEATED = 3, 10_000
_RANDOM_SPLITS, _TEST_SHARE = 25, 0.1
_ROWS_SCORED_ALONE = 20
_BOOTSTRAPS = 200
_FORWARD_SPLITS = 5

_SETTINGS = {
    None: {"folds", "repeats", "horizon", "gap"},
    "kfold": {"folds", "repeats"},
    "loo": set(),
    "split": {"resamples", "train_size", "test_size"},
    "bootstrap": {"resamples", "train_size", "test_size"},
    "forward": {"folds", "horizon", "gap"},
}


@dataclass(frozen=True)
class Scheme:
    """A scheme by name, to be fitted to a table. With no name, the table decides."""

    name: str | None = None
    folds: int | None = None
    repeats: int | None = None
    resamples: int | None = None
    train_size: float | None = None
    test_size: float | None = None
    horizon: Any = None
    gap: Any = None
    stratify: bool = True

    def __post_init__(self) -> None:
        if self.name not in _SETTINGS:
            raise unknown("resampling scheme", self.name, filter(None, _SETTINGS))
        for setting, value in vars(self).items():
            schemes = [name for name, taken in _SETTINGS.items() if name and setting in taken]
            if schemes and value is not None and setting not in _SETTINGS[self.name]:
                raise InputError(f"{setting} applies only when cv is {' or '.join(schemes)}.")
        for setting, least in (("folds", 2), ("repeats", 1), ("resamples", 1)):
            if (value := getattr(self, setting)) is not None and value < least:
                raise InputError(f"The number of {setting} must be {least} or more, not {value}.")
        check_size("train_size", self.train_size)
        check_size("test_size", self.test_size)

    def takes(self, settings: Iterable[str]) -> bool:
        return _SETTINGS[self.name].issuperset(settings)


def as_scheme(cv: Any) -> Any:
    """A `Scheme` for a name, a number or nothing. Anything else stays as it is."""
    if cv is None or isinstance(cv, str):
        return Scheme(cv)
    return Scheme(folds=int(cv), repeats=1) if isinstance(cv, Integral) else cv


def choose_splitter(cv: Any, data: Dataset, seed: int) -> tuple[Any, str]:
    """The splitter for a verb's `cv`, and its description."""
    if isinstance(cv := as_scheme(cv), Scheme):
        return _build(cv, data, seed)
    if isinstance(cv, type):
        raise InputError(f"cv must be an instance: write {cv.__name__}().")
    if not hasattr(cv, "split"):
        if not isinstance(cv, Iterable):
            raise InputError(
                f"cv must be a number of folds, a splitter or (train, test) pairs, not {cv!r}."
            )
        return ms.check_cv(cv), "the given splits"
    if type(cv) is ms.KFold and cv.n_splits == data.n_rows:
        return _build(Scheme("loo"), data, seed)
    cv = seeded(cv, seed)
    if type(cv) is BootstrapSplit:
        return cv, _bootstrap_words(cv, data)
    return cv, " ".join(repr(cv).split())


def seeded(splitter: Any, seed: int) -> Any:
    """A seeded copy, if the splitter is random and has no seed."""
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter = copy.copy(splitter)
        splitter.random_state = seed
    return splitter


def _build(scheme: Scheme, data: Dataset, seed: int) -> tuple[Any, str]:
    if scheme.name == "forward" or data.times is not None:
        return _forward(scheme, data)
    if scheme.horizon is not None or scheme.gap is not None:
        raise InputError("horizon and gap apply only with time, or when cv is forward.")
    groups = data.groups
    match scheme.name:
        case "loo" if groups is None:
            return ms.LeaveOneOut(), "leave-one-out"
        case "loo":
            return ms.LeaveOneGroupOut(), "leave-one-group-out"
        case "bootstrap":
            count = scheme.resamples or _BOOTSTRAPS
            splitter = BootstrapSplit(
                count,
                train_size=scheme.train_size,
                test_size=scheme.test_size,
                stratify=data.classes is not None and groups is None,
                random_state=seed,
            )
            return splitter, _bootstrap_words(splitter, data)
        case "split":
            count = scheme.resamples or _RANDOM_SPLITS
            splitter, stratified = _random_splits(scheme, count, data, seed)
            return splitter, counted(count, f"{stratified} random split".strip()) + _by_group(data)
        case _:
            return _folds(scheme, data, seed)


def _by_group(data: Dataset) -> str:
    return "" if data.groups is None else " of whole groups"


def _bootstrap_words(splitter: BootstrapSplit, data: Dataset) -> str:
    words = counted(splitter.n_splits, f"{'stratified ' * splitter.stratify}bootstrap resample")
    share = splitter.n_drawn(data.n_rows) / data.n_rows
    return words + _by_group(data) + (f" at {share:.0%} of the table's size" if share < 1 else "")


def _forward(scheme: Scheme, data: Dataset) -> tuple[Any, str]:
    if scheme.name not in (None, "forward") or (scheme.repeats or 1) > 1:
        raise InputError(
            f"{'Repeated folds' if scheme.name is None else f'cv={scheme.name!r}'} would train on "
            "the future; with time, leave cv out or give a number of forward splits."
        )
    is_named = scheme.name is not None
    count = scheme.folds or (_FORWARD_SPLITS if is_named and scheme.horizon is None else None)
    return forward_splits(data, count, scheme.horizon, scheme.gap, even=is_named)


def _random_splits(scheme: Scheme, count: int, data: Dataset, seed: int) -> tuple[Any, str]:
    sizes = {"train_size": scheme.train_size, "test_size": scheme.test_size}
    if scheme.train_size is None and scheme.test_size is None:
        sizes["test_size"] = _TEST_SHARE
    if data.groups is not None:
        return ms.GroupShuffleSplit(count, **sizes, random_state=seed), ""
    plain = ms.ShuffleSplit(count, **sizes, random_state=seed)
    try:
        smaller_side = min(map(len, next(plain.split(data.X))))
    except ValueError as error:
        raise InputError(f"The rows cannot be split this way: {error}") from error
    if data.class_sizes.min() < 2 or smaller_side < data.n_classes or not scheme.stratify:
        return plain, ""
    return ms.StratifiedShuffleSplit(count, **sizes, random_state=seed), " stratified"


def _folds(scheme: Scheme, data: Dataset, seed: int) -> tuple[Any, str]:
    groups = data.groups
    n_units, units = data.n_units, "rows" if groups is None else "groups"
    folds = scheme.folds or min(_FOLDS if scheme.name else _default_folds(data), n_units)
    if folds > n_units:
        raise InputError(f"There are more folds ({folds}) than {units} ({n_units}).")
    if folds == n_units:
        return _build(Scheme("loo"), data, seed)
    chosen_by_size = scheme.name is None and data.n_rows <= _MOST_ROWS_REPEATED
    repeats = scheme.repeats or (_REPEATS if chosen_by_size else 1)
    stratified = scheme.stratify and data.class_sizes.max() >= folds
    if groups is None:
        partition = ms.StratifiedKFold if stratified else ms.KFold
    else:
        partition = ms.StratifiedGroupKFold if stratified else ms.GroupKFold
    description = (
        f"{f'{repeats} × ' if repeats > 1 else ''}{folds}{' stratified' if stratified else ''} "
        f"folds{_by_group(data)}"
    )
    return _RepeatedFolds(partition, folds, repeats, seed), description


def _default_folds(data: Dataset) -> int:
    """Few enough for each to test both of two classes, without which it has no AUC."""
    if data.target is None:
        # Several targets cannot be pooled, so each fold must have rows enough to be scored alone.
        return int(np.clip(data.n_rows // _ROWS_SCORED_ALONE, 3, _FOLDS))
    if data.n_classes != 2:
        return _FOLDS
    sizes = data.class_sizes
    if data.groups is not None:
        sizes = np.bincount(np.unique(2 * data.groups + data.target) % 2)
    return int(np.clip(sizes.min(), _FEWEST_FOLDS, _FOLDS))


@dataclass(frozen=True)
class _RepeatedFolds:
    """Shuffled folds, repeated. scikit-learn repeats only the partitions that ignore groups."""

    partition: Any
    folds: int
    repeats: int
    random_state: int

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.folds * self.repeats

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterable[tuple[Ints, Ints]]:
        rng = np.random.RandomState(self.random_state)
        for _ in range(self.repeats):
            splitter = self.partition(self.folds, shuffle=True, random_state=rng)
            for train, test in splitter.split(X, y, groups):
                # Stratifying a few uneven groups can leave a fold empty.
                if len(test):
                    yield train, test
