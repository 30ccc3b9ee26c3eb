"""A verb's resamples: checked for leaks as they pass, and described for inference."""

import warnings
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from sklearn.model_selection import LeaveOneOut

from tenfold.core.arrays import Ints
from tenfold.core.dataset import Dataset
from tenfold.core.errors import InputError
from tenfold.core.resample import Resample
from tenfold.resampling.batches import batches, resamples
from tenfold.resampling.bootstrap import BootstrapSplit
from tenfold.resampling.schemes import choose_splitter

Kind = Literal["splits", "bootstrap", "leave-one-out", "forward"]

MOST_RESAMPLES = 10_000_000


class Plan:
    """The resamples of one run. `batches` is iterated once; the sizes and kind follow from it."""

    def __init__(self, cv: Any, data: Dataset, groups: Ints | None, seed: int) -> None:
        self._data = data
        self._groups = groups
        self._splitter, self.description = choose_splitter(cv, data, groups, seed)
        self.leaves_one_out = type(self._splitter) is LeaveOneOut
        self.n_train: list[int] = []
        self.n_test: list[int] = []
        self._tested = np.zeros(data.n_rows, dtype=bool)
        self._repeats_rows = isinstance(self._splitter, BootstrapSplit)
        self._looks_forward = True
        self.expected_count = self._count()

    @property
    def kind(self) -> Kind:
        if self.leaves_one_out:
            return "leave-one-out"
        if self._repeats_rows:
            return "bootstrap"
        return "forward" if self._looks_forward else "splits"

    @property
    def n_rows_tested(self) -> int:
        return int(self._tested.sum())

    def batches(self, n_workers: int) -> Iterator[list[Resample]]:
        stream = map(self._admit, resamples(self._splitter, self._data, self._groups))
        remaining = batches(stream, self._data, n_workers)
        while batch := self._next(remaining):
            yield batch
        if not self.n_test:
            raise InputError("cv gave no resamples; a generator can be used only once.")

    def _count(self) -> int | None:
        if not hasattr(self._splitter, "get_n_splits"):
            return None
        try:
            count = self._splitter.get_n_splits(self._data.X, self._data.y, self._groups)
        except ValueError as error:
            raise _cannot_split(error) from error
        if count > MOST_RESAMPLES:
            raise InputError(f"cv gives {count:,} resamples; the limit is {MOST_RESAMPLES:,}.")
        return count

    @staticmethod
    def _next(remaining: Iterator[list[Resample]]) -> list[Resample] | None:
        try:
            with warnings.catch_warnings():
                # A verb has its own note for a rare class, and its own check on groups.
                warnings.filterwarnings("ignore", "The least populated class|The groups parameter")
                return next(remaining, None)
        except InputError:
            raise
        except (ValueError, TypeError) as error:
            raise _cannot_split(error) from error

    def _admit(self, resample: Resample) -> Resample:
        self.n_train.append(resample.n_train)
        self.n_test.append(len(resample.test))
        self._tested[resample.test] = True
        if resample.drawn is not None:
            in_training = np.zeros(resample.n_rows, dtype=bool)
            in_training[resample.drawn] = True
            if in_training[resample.test].any():
                raise InputError("cv puts the same row in both the training and the test set.")
            self._repeats_rows |= int(np.count_nonzero(in_training)) < resample.n_train
            self._looks_forward &= not in_training[resample.test.min() :].any()
        if self._groups is not None:
            trained = np.bincount(self._groups[resample.train], minlength=resample.n_rows)
            if trained[self._groups[resample.test]].any():
                raise InputError(
                    "cv puts rows of one group in both the training and the test set; "
                    "use a number of folds, or a splitter that keeps groups whole."
                )
        return resample


def _cannot_split(error: Exception) -> InputError:
    return InputError(f"The rows cannot be split this way: {' '.join(str(error).split())}")
