"""The samples that stand in for a table, while its other rows give the truth."""

from tenfold.core.dataset import Dataset
from tenfold.resampling.schemes import Scheme
from tenfold.tasks.study_trials import NoTrial

# By default a sample leaves three times its rows for the truth, which is then the less noisy.
_SHARE, _FEWEST_ROWS, _MOST_ROWS, _MOST_HELD_BACK = 0.25, 200, 1_000, 50_000
_FEWEST_GROUPS, _FEWEST_OF_A_CLASS = 10, 2


def sampler(data: Dataset, metric: str, n_samples: int, size: int | None) -> Scheme:
    """Its training sets are the samples, and its test sets the rows held back."""
    n_rows, n_units, most_share = data.n_rows, data.n_units, _SHARE if size is None else 0.5
    if size is None and _SHARE * n_rows < _FEWEST_ROWS:
        raise NoTrial(f"the table has under {_FEWEST_ROWS / _SHARE:.0f} rows")
    size = size or min(_MOST_ROWS, int(_SHARE * n_rows))
    n_drawn = size * n_units // n_rows
    if data.groups is not None and (n_drawn := max(n_drawn, _FEWEST_GROUPS)) > most_share * n_units:
        raise NoTrial(f"the table has under {_FEWEST_GROUPS / most_share:.0f} groups")
    # The truth would count a class that no estimate could.
    is_class_lost = data.n_classes and data.class_sizes.min() * size < _FEWEST_OF_A_CLASS * n_rows
    if is_class_lost and metric != "accuracy":
        raise NoTrial(f"a class is too rare to be in samples of {size:,} rows")
    n_held = min(n_units - n_drawn, max(n_drawn, _MOST_HELD_BACK * n_units // n_rows))
    return Scheme("split", resamples=n_samples, train_size=n_drawn, test_size=n_held)
