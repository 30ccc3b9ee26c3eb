"""The preliminary transformations of numeric columns, by name."""

from typing import Any

from sklearn import preprocessing

from tenfold.core.errors import unknown

TRANSFORMS = ("none", "standard", "min-max", "robust", "quantile", "power")
# These only shift and stretch a column.
LINEAR = TRANSFORMS[:4]
TRANSFORMERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
    preprocessing.QuantileTransformer,
    preprocessing.PowerTransformer,
)

_MOST_QUANTILES, _ROWS_PER_QUANTILE = 1000, 5


def check_transform(name: Any) -> None:
    if not isinstance(name, str) or name not in TRANSFORMS:
        raise unknown("transform", name, TRANSFORMS)


def transformer(name: str, n_rows: int, is_sparse: bool) -> Any:
    """None for "none". A sparse table is not shifted, so that it stays sparse."""
    check_transform(name)
    match name:
        case "standard":
            return preprocessing.StandardScaler(with_mean=not is_sparse)
        case "min-max":
            return preprocessing.MaxAbsScaler() if is_sparse else preprocessing.MinMaxScaler()
        case "robust":
            return preprocessing.RobustScaler(with_centering=not is_sparse)
        case "quantile":
            # Fewer than the rows of even a small training set.
            count = min(_MOST_QUANTILES, max(2, n_rows // _ROWS_PER_QUANTILE))
            return preprocessing.QuantileTransformer(n_quantiles=count, subsample=None)
        case "power":
            return preprocessing.PowerTransformer()
    return None
