"""A verb's resamples: checked for leaks as they pass, and described for inference."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Literal, TypeVar

import numpy as np
from sklearn.model_selection import LeaveOneOut

from tenfold.core.arrays import Ints
from tenfold.core.dataset import Dataset
from tenfold.core.errors import InputError
from tenfold.core.resample import EachLeftOut, Resample
from tenfold.resampling.batches import batches, resamples
from tenfold.resampling.bootstrap import BootstrapSplit
from tenfold.resampling.schemes import Scheme, as_scheme, choose_splitter

Kind = Literal["splits", "bootstrap", "leave-one-out", "forward"]
Item = TypeVar("Item")

MOST_RESAMPLES = 10_000_000
# Predictions are kept from the first resamples, until there are this many, and one for each row.
_ROWS_KEPT, _NUMBERS_KEPT = 200_000, 4_000_000


class Plan:
    """The resamples of one run. `batches` is iterated once, and the counts grow as it is.

    The predictions of `n_candidates` are held at once.
    """

    def __init__(self, cv: Any, data: Dataset, seed: int, n_candidates: int = 1) -> None:
        self.data = data
        self.seed = seed
        self._splitter, self.description = choose_splitter(cv, data, seed)
        self.leaves_one_out = type(self._splitter) is LeaveOneOut
        self.is_default = isinstance(scheme := as_scheme(cv), Scheme) and scheme == Scheme()
        self.n_train: list[int] = []
        self.n_test: list[int] = []
        self.n_distinct: list[int] = []
        self.mean_weights: list[float] = []
        self.times_tested = np.zeros(data.n_rows, dtype=np.intp)
        self.kept_tests: list[Ints] = []
        numbers_per_row = max(1 + data.n_classes, n_candidates)
        self._room = max(data.n_rows, min(_ROWS_KEPT, _NUMBERS_KEPT // numbers_per_row))
        self.n_candidates = n_candidates
        self._repeats_rows = isinstance(self._splitter, BootstrapSplit)
        self._looks_forward = True
        self.expected_count = self._count()
        # The first resample tells the kind of scheme, which a method must know from the start.
        stream = resamples(self._splitter, data, data.groups)
        # Rows are left out in a random order, so that a part of them is a fair sample.
        self.order: Ints | None = None
        if self.leaves_one_out:
            self.order = np.random.default_rng(seed).permutation(data.n_rows)
            stream = iter(EachLeftOut(data.n_rows, self.order))
        stream = map(self._admit, stream)
        if (first := _next(stream)) is None:
            raise InputError("cv gave no resamples; a generator can be used only once.")
        self._stream = chain([first], stream)

    @property
    def kind(self) -> Kind:
        if self.leaves_one_out:
            return "leave-one-out"
        if self._repeats_rows:
            return "bootstrap"
        return "forward" if self._looks_forward else "splits"

    @property
    def is_full_size(self) -> bool:
        """Each resample draws as many rows, or groups, as the table has."""
        n_rows = self.data.n_rows
        if isinstance(self._splitter, BootstrapSplit):
            return self._splitter.n_drawn(n_rows) == n_rows
        return self._repeats_rows and set(self.n_train) == {n_rows}

    @property
    def is_shuffled(self) -> bool:
        """Whether its first resamples are known to be as good a sample as any."""
        return self.leaves_one_out or getattr(self._splitter, "random_state", None) is not None

    def batches(self, n_workers: int) -> Iterator[list[Resample]]:
        remaining = batches(
            self._stream, self.data, n_workers, self.leaves_one_out, self.n_candidates
        )
        while batch := _next(remaining):
            yield batch

    def withdraw(self, last: Sequence[Resample]) -> None:
        """As if the plan had ended before these, which are the last that it gave."""
        count = len(self.n_test) - len(last)
        for own in (self.n_train, self.n_test, self.n_distinct, self.mean_weights, self.kept_tests):
            del own[count:]
        for resample in last:
            self.times_tested[resample.test] -= 1

    def _count(self) -> int | None:
        if not hasattr(self._splitter, "get_n_splits"):
            return None
        try:
            count = self._splitter.get_n_splits(self.data.X, self.data.y, self.data.groups)
        except ValueError as error:
            raise _cannot_split(error) from error
        if count > MOST_RESAMPLES:
            raise InputError(f"cv gives {count:,} resamples; the limit is {MOST_RESAMPLES:,}.")
        return count

    def _admit(self, resample: Resample) -> Resample:
        n_distinct, test = resample.n_train, resample.test
        if resample.drawn is not None:
            in_training = np.zeros(resample.n_rows, dtype=bool)
            in_training[resample.drawn] = True
            if in_training[test].any():
                raise InputError("cv puts the same row in both the training and the test set.")
            n_distinct = int(np.count_nonzero(in_training))
            self._repeats_rows |= n_distinct < resample.n_train
            self._looks_forward &= self.data.times is not None or not (
                in_training[test.min() :].any()
            )
        self._check_structure(resample)
        self.n_train.append(resample.n_train)
        self.n_distinct.append(n_distinct)
        self.n_test.append(len(test))
        self.times_tested[test] += 1
        if self.data.weights is not None:
            self.mean_weights.append(float(self.data.weights[test].mean()))
        if self._room > 0:
            self._room -= len(test)
            self.kept_tests.append(test)
        return resample

    def _check_structure(self, resample: Resample) -> None:
        groups, times = self.data.groups, self.data.times
        if groups is not None:
            trained = np.bincount(groups[resample.train], minlength=resample.n_rows)
            if trained[groups[resample.test]].any():
                raise InputError(
                    "cv puts rows of one group in both the training and the test set; "
                    "use a number of folds, or a splitter that keeps groups whole."
                )
        if times is not None and times[resample.train].max() >= times[resample.test].min():
            raise InputError(
                "cv trains on rows that are no earlier than its test rows; with time, leave cv "
                "out or give a number of forward splits."
            )


def _next(remaining: Iterator[Item]) -> Item | None:
    try:
        with warnings.catch_warnings():
            # A verb has its own note for a rare class, and its own check on groups.
            warnings.filterwarnings("ignore", "The least populated class|The groups parameter")
            return next(remaining, None)
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise _cannot_split(error) from error


def _cannot_split(error: Exception) -> InputError:
    return InputError(f"The rows cannot be split this way: {' '.join(str(error).split())}")
