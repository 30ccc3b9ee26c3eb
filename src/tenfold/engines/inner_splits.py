"""Splits that an estimator makes inside its own `fit`, held to the rules of the outer ones.

Copies of a row, and rows of a group, stay on one side, and rows in time order are split forward.
The splits are worked out for each resample and given as `cv`, in positions of the training set.
That serves only the parts of a model that are fitted on the whole training set.
"""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn import compose, ensemble, feature_selection, multiclass, multioutput
from sklearn import model_selection as ms
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.metadata_routing import get_routing_for_object

from tenfold.core.arrays import Ints, take_rows
from tenfold.core.dataset import Dataset
from tenfold.core.libraries import is_sampler

Splits = list[tuple[Ints, Ints]]

# scikit-learn's own: the folds of cv=None, and the size past which early_stopping="auto" is on.
_DEFAULT_FOLDS = 5
_MOST_ROWS_WITHOUT_STOPPING = 10_000

_CHAINS = (multioutput.ClassifierChain, multioutput.RegressorChain)
_STACKS = (ensemble.StackingClassifier, ensemble.StackingRegressor)
_BOOSTERS = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
# Unless they split, these fit their parts on the rows that they were given, in the same order.
_HAND_ON_ROWS = (
    *_CHAINS,
    FeatureUnion,
    compose.ColumnTransformer,
    compose.TransformedTargetRegressor,
    ensemble.VotingClassifier,
    ensemble.VotingRegressor,
    feature_selection.RFE,
    feature_selection.SelectFromModel,
    ms.FixedThresholdClassifier,
    multiclass.OneVsRestClassifier,
    multiclass.OutputCodeClassifier,
    multioutput.MultiOutputClassifier,
    multioutput.MultiOutputRegressor,
)
_GROUPED = {ms.KFold: ms.GroupKFold, ms.StratifiedKFold: ms.StratifiedGroupKFold}


def hidden_splits(estimator: Any, n_rows: int, *, in_time_order: bool = False) -> list[str]:
    """Phrases for the splits that `guard` cannot reach, in a fit on `n_rows` rows.

    With `in_time_order`, also for those that predict every row and so cannot be forward splits.
    """
    phrases = []
    for part, has_all_rows in _parts(estimator):
        name = type(part).__name__
        if _has_cv(part) and (
            not (has_all_rows and _takes_splits(part))
            or (in_time_order and _predicts_every_row(part))
        ):
            phrases.append(f"{name}'s cross-validation")
        if _stops_early(part, n_rows):
            phrases.append(f"{name}'s early stopping")
        if getattr(part, "probability", None) in (True,):
            phrases.append(f"{name}'s probability calibration")
    return list(dict.fromkeys(phrases))


def guardable_parts(estimator: Any) -> Iterator[Any]:
    """The estimators in this one, itself included, whose splits `guard` can set."""
    for part, has_all_rows in _parts(estimator):
        if has_all_rows and _has_cv(part) and _takes_splits(part):
            yield part


def guard(estimator: Any, data: Dataset, train: Ints, fit_params: Iterable[str]) -> None:
    """Set the splits of an unfitted clone, in place, for a fit on the rows `train`."""
    has_related_rows = data.groups is not None or np.bincount(train).max() > 1
    spans_time = data.times is not None and np.ptp(data.times[train]) > 0
    is_given_groups = any(name.rpartition("__")[2] == "groups" for name in fit_params)
    training = _TrainingSet(data, train)
    for part in list(guardable_parts(estimator)):
        if is_given_groups and _reads_groups(part.cv):
            # The groups that `fit` is given follow their rows, so copies already share one.
            continue
        is_unchosen = part.cv is None or isinstance(part.cv, Real)
        if spans_time and is_unchosen and not _predicts_every_row(part):
            _set_splits(part, training.forward(part.cv or _DEFAULT_FOLDS))
        elif has_related_rows:
            _set_splits(part, training.split(training.default(part) if is_unchosen else part.cv))
        else:
            continue
        if isinstance(part, ensemble.StackingRegressor) and part.final_estimator is None:
            # None stands for a RidgeCV, which has splits of its own.
            part.set_params(final_estimator=RidgeCV())
            guard(part.final_estimator, data, train, ())


def _set_splits(part: Any, splits: Splits) -> None:
    # Stratifying a few uneven groups can leave a fold empty.
    if not (splits := [(fit, test) for fit, test in splits if len(fit) and len(test)]):
        raise ValueError(f"{type(part).__name__} has no inner split with enough rows on each side")
    if isinstance(part, RidgeCV) and part.cv is None and part.scoring is None:
        # Given folds, it would change its measure to R².
        part.set_params(scoring="neg_mean_squared_error")
    part.set_params(cv=splits)


@dataclass(frozen=True)
class _TrainingSet:
    """Splits `rows` by units: rows that share a key, which is their number, group or time."""

    data: Dataset
    rows: Ints

    def default(self, part: Any) -> Any:
        """The splitter that `part` makes of a number or None, with no more folds than units."""
        seed = getattr(part, "random_state", None)
        seed = seed if isinstance(seed, Integral) else 0
        if not isinstance(part.cv, Integral | None):
            return ms.StratifiedShuffleSplit(1, test_size=part.cv, random_state=seed)
        n_units = len(np.unique(self._keys[self.rows]))
        folds = max(2, min(part.cv or _DEFAULT_FOLDS, n_units))
        is_encoder = isinstance(part, TargetEncoder)
        stratified = (
            (is_encoder or is_classifier(part) or _wraps_classifier(part))
            and (labels := self._labels) is not None
            and np.bincount(labels[np.unique(self.rows)]).max() >= folds
        )
        # Leave-one-out does not depend on the order of rows, so the folds in its place should not.
        shuffle = _leaves_one_out(part) or (is_encoder and bool(getattr(part, "shuffle", True)))
        partition = ms.StratifiedKFold if stratified else ms.KFold
        return partition(folds, shuffle=shuffle, random_state=seed if shuffle else None)

    def split(self, cv: Any) -> Splits:
        """Apply `cv` to one row of each unit, and send the unit's other rows along."""
        data, keys = self.data, self._keys
        if isinstance(cv, ms.PredefinedSplit) or not hasattr(cv, "split"):
            return self._by_position(ms.check_cv(cv).split())
        if data.groups is not None and type(cv) in _GROUPED:
            cv = _GROUPED[type(cv)](cv.n_splits, shuffle=cv.shuffle, random_state=cv.random_state)
        if _reads_groups(cv):
            keys = np.arange(data.n_rows)
        leaders = self._leaders(keys)
        y = take_rows(data.y, leaders)
        if (labels := self._labels) is not None:
            n_labelled_units = len(np.unique((keys * data.n_classes + labels)[self.rows]))
            if n_labelled_units > len(leaders):
                # A group of several classes has no one label to be stratified by.
                y = np.zeros(len(leaders), dtype=np.intp)
        groups = None if data.groups is None else data.groups[leaders]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter")
            return [
                (self._expand(keys, leaders[fit]), self._expand(keys, leaders[test]))
                for fit, test in cv.split(take_rows(data.X, leaders), y, groups)
            ]

    def forward(self, cv: float) -> Splits:
        """`cv` forward splits of whole time stamps, or one that tests the latest share `cv`."""
        assert self.data.times is not None
        times = self.data.times[self.rows]
        stamps = np.unique(times)
        if isinstance(cv, Integral) and len(stamps) > 2:
            splitter = ms.TimeSeriesSplit(min(int(cv), len(stamps) - 1))
            periods = [stamps[test] for _, test in splitter.split(stamps)]
        else:
            periods = [stamps[-min(math.ceil(cv * len(stamps)), len(stamps) - 1) :]]
        splits = []
        for period in periods:
            test = np.flatnonzero(np.isin(times, period))
            keys = self._keys[self.rows]
            fit = np.flatnonzero((times < period[0]) & ~np.isin(keys, keys[test]))
            # A past with one class would fail every candidate of a search alike.
            if self._labels is None or len(np.unique(self._labels[self.rows[fit]])) > 1:
                splits.append((fit, test))
        return splits

    @property
    def _keys(self) -> Ints:
        return np.arange(self.data.n_rows) if self.data.groups is None else self.data.groups

    @property
    def _labels(self) -> Ints | None:
        return None if self.data.classes is None else self.data.target

    def _by_position(self, pairs: Iterable[tuple[Any, Any]]) -> Splits:
        """Fixed positions in the training set. A unit goes where its first row goes."""
        keys, positions = self._keys, np.arange(len(self.rows))
        first = np.unique(keys[self.rows], return_index=True)[1]

        def whole(side: Any) -> Ints:
            return self._expand(keys, self.rows[np.intersect1d(positions[side], first)])

        return [(whole(fit), whole(test)) for fit, test in pairs]

    def _leaders(self, keys: Ints) -> Ints:
        """The first row of each unit, in order of time or else of the table."""
        rows = np.unique(self.rows)
        if self.data.times is not None:
            rows = rows[np.argsort(self.data.times[rows], kind="stable")]
        return rows[np.sort(np.unique(keys[rows], return_index=True)[1])]

    def _expand(self, keys: Ints, leaders: Ints) -> Ints:
        """The positions of these rows' units. An inner bootstrap may draw one several times."""
        draws = np.bincount(keys[leaders], minlength=len(keys))
        return np.repeat(np.arange(len(self.rows)), draws[keys[self.rows]])


def _parts(value: Any, has_all_rows: bool = True) -> Iterator[tuple[Any, bool]]:
    """Each estimator in `value`, and whether it is fitted on just the training set, in order."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _parts(item, has_all_rows)
    elif isinstance(value, Pipeline):
        for _, step in value.steps:
            yield from _parts(step, has_all_rows)
            has_all_rows &= not is_sampler(step)
    elif hasattr(value, "get_params") and not isinstance(value, type | FrozenEstimator):
        yield value, has_all_rows
        hands_on = isinstance(value, _HAND_ON_ROWS) and not _has_cv(value)
        for name, inner in value.get_params(deep=False).items():
            is_final = isinstance(value, _STACKS) and name == "final_estimator"
            yield from _parts(inner, has_all_rows and (hands_on or is_final))


def _has_cv(part: Any) -> bool:
    """Whether `part` splits by its `cv`. An invalid number is left for `fit` to refuse."""
    if "cv" not in part.get_params(deep=False):
        return False
    if isinstance(getattr(part, "estimator", None), FrozenEstimator):
        return False
    if isinstance(part.cv, Integral):
        return int(part.cv) >= 2
    if isinstance(part.cv, Real):
        return isinstance(part, ms.TunedThresholdClassifierCV) and 0 < float(part.cv) < 1
    return not (isinstance(part.cv, str) or (part.cv is None and isinstance(part, _CHAINS)))


def _leaves_one_out(part: Any) -> bool:
    return isinstance(part, RidgeCV | RidgeClassifierCV) and part.cv is None


def _takes_splits(part: Any) -> bool:
    # These two options exist only with ridge's built-in leave-one-out.
    return not _leaves_one_out(part) or not (
        part.store_cv_results or getattr(part, "alpha_per_target", False)
    )


def _predicts_every_row(part: Any) -> bool:
    if isinstance(part, CalibratedClassifierCV):
        return not part.ensemble
    return isinstance(part, (*_STACKS, *_CHAINS, TargetEncoder))


def _wraps_classifier(part: Any) -> bool:
    inner = getattr(part, "estimator", None)
    return hasattr(inner, "__sklearn_tags__") and is_classifier(inner)


def _reads_groups(cv: Any) -> bool:
    return bool(get_routing_for_object(cv).consumes("split", ["groups"]))


def _stops_early(part: Any, n_rows: int) -> bool:
    """Whether `part` holds rows out to decide when to stop."""
    if isinstance(part, _BOOSTERS):
        return part.n_iter_no_change is not None
    if getattr(part, "validation_fraction", 0) is None or getattr(part, "solver", "") == "lbfgs":
        return False
    setting = getattr(part, "early_stopping", False)
    return n_rows > _MOST_ROWS_WITHOUT_STOPPING if setting == "auto" else bool(setting)
