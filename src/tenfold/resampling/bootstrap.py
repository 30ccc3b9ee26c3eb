"""The bootstrap as a scikit-learn splitter."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from tenfold.core.arrays import Ints, count_rows
from tenfold.core.errors import InputError
from tenfold.resampling.units import Units

# Two rows leave none out half of the time, so this many failures in a row are not chance.
_MOST_ATTEMPTS = 100


class BootstrapSplit(BaseCrossValidator):
    """Train on rows drawn with replacement, and test on the rows that were not drawn.

    A draw that leaves nothing to test is made again. When `split` is given `groups`, whole groups
    are drawn and tested, and `train_size` sets the share of the groups to draw.

    Parameters
    ----------
    n_splits : int
        The number of resamples.
    train_size : float, int or None
        How many rows to draw: a share of the table, or a count. By default, as many as it has.
    test_size : float, int or None
        The most rows to test: a share of the table, or a count. By default, all that are left.
    stratify : bool
        Draw within each class, keeping the classes' shares. A group counts as its commonest class.
    random_state : int, RandomState or None
        An integer gives the same resamples on every call of `split`.

    Examples
    --------
    Vrigazova's "tenfold bootstrap" is `BootstrapSplit(10, train_size=0.7, test_size=0.3)`.
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        n_splits: int = 200,
        *,
        train_size: float | None = None,
        test_size: float | None = None,
        stratify: bool = False,
        random_state: Any = None,
    ) -> None:
        _check_settings(n_splits, stratify)
        check_size("train_size", train_size)
        check_size("test_size", test_size)
        self.n_splits = n_splits
        self.train_size = train_size
        self.test_size = test_size
        self.stratify = stratify
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def n_drawn(self, n_rows: int) -> int:
        """How many rows a resample of this many draws."""
        return _size_in_rows("train_size", self.train_size, n_rows, rounding=0.5)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """Yield (training rows, test rows). Training rows repeat; test rows are sorted."""
        n_rows = count_rows(X)
        if self.stratify and y is None:
            raise InputError("stratify=True needs y, the class of each row.")
        units = Units(
            n_rows,
            None if groups is None else _codes("groups", groups, n_rows),
            _codes("y", y, n_rows) if self.stratify else None,
        )
        n_train = self.n_drawn(n_rows)
        most_tested = _size_in_rows("test_size", self.test_size, n_rows, rounding=1e-9)
        quotas = _apportion(max(1, round(n_train * units.count / n_rows)), units.stratum_sizes)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        everyone = np.ones(units.count, dtype=bool)

        for _ in range(self.n_splits):
            for _ in range(_MOST_ATTEMPTS):
                drawn = units.draw(quotas, rng)
                left_out = everyone.copy()
                left_out[drawn] = False
                tested = units.thin(left_out, most_tested, rng)
                if len(tested):
                    break
            else:
                raise InputError(
                    "The bootstrap leaves no rows to test: there are too few rows or groups "
                    "(in each class, if stratified), or test_size is smaller than any group."
                )
            yield units.rows_of(drawn), units.rows_of(tested, in_order=True)


def expected_distinct(share: float, stratum_sizes: Ints) -> float:
    """How many different rows or groups come up when this share of them is drawn."""
    quotas = _apportion(max(1, int(share * stratum_sizes.sum() + 0.5)), stratum_sizes)
    return float(stratum_sizes @ (1 - (1 - 1 / stratum_sizes) ** quotas))


def _check_settings(n_splits: Any, stratify: Any) -> None:
    if isinstance(n_splits, bool) or not isinstance(n_splits, Integral) or int(n_splits) < 1:
        raise InputError(f"n_splits must be a whole number of 1 or more, not {n_splits!r}.")
    if not isinstance(stratify, bool | np.bool_):
        raise InputError("stratify must be True or False; the classes come from y.")


def check_size(name: str, size: object) -> None:
    """Refuse anything but None, a share or a count of rows."""
    is_count = isinstance(size, Integral) and not isinstance(size, bool) and int(size) >= 1
    is_share = isinstance(size, Real) and not isinstance(size, Integral) and 0 < float(size) <= 1
    if not (size is None or is_count or is_share):
        raise InputError(
            f"{name} must be a share above 0 and at most 1, or a count of rows, not {size!r}."
        )


def _size_in_rows(name: str, size: float | None, n_rows: int, rounding: float) -> int:
    if size is None:
        return n_rows
    if not isinstance(size, Integral):
        return max(1, int(size * n_rows + rounding))
    if name == "train_size" and size > n_rows:
        raise InputError(f"{name} is {size}, but the table has only {n_rows} rows.")
    return int(size)


def _codes(name: str, values: Any, n_rows: int) -> Ints:
    values = np.asarray(values)
    if values.shape not in {(n_rows,), (n_rows, 1)}:
        raise InputError(f"{name} must have one value for each of the {n_rows} rows of X.")
    return np.unique(values.ravel(), return_inverse=True)[1]


def _apportion(total: int, sizes: Ints) -> Ints:
    """Share out `total` by largest remainder, with one for each stratum if there are enough."""
    exact = total * sizes / sizes.sum()
    quotas = np.maximum(exact.astype(np.intp), int(total >= len(sizes)))
    while (surplus := quotas.sum() - total) > 0:
        quotas[np.argmax(np.where(quotas > 1, quotas - exact, -np.inf))] -= 1
    quotas[np.argsort(quotas - exact, kind="stable")[:-surplus]] += 1
    return quotas
