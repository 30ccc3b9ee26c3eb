"""A pipeline's first step, split into what is done once and what each resample must learn."""

import math
from typing import Any

from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, PowerTransformer, QuantileTransformer

from tenfold.core.calendar import is_date_part
from tenfold.core.errors import one_line
from tenfold.engines.parameters import boolean, check_parameters, one_of
from tenfold.engines.scalers import SCALERS
from tenfold.engines.table import Declined

NOT_SHARED = "the preprocessing is not shared"
# Each is imported when it is first needed.
RESHAPERS = {
    QuantileTransformer: "tenfold.engines.reshaping.quantiles:Quantiles",
    PowerTransformer: "tenfold.engines.reshaping.power:Power",
}

# Each step of an encoding, and the columns of the encoded table that it works on.
Branches = list[tuple[Any, slice]]


def _parts(step: Any) -> list[Any]:
    """The steps of one branch: an encoder; or an imputer, a scaler or reshaper, or both."""
    if isinstance(step, str):
        return []
    # Ignoring an unseen level is the same as dropping its column from the encoded table.
    if type(step) is OneHotEncoder and step.handle_unknown == "ignore":
        check_parameters(step, {"handle_unknown": one_of("ignore"), "sparse_output": boolean})
        return [step]
    is_chain = type(step) is Pipeline and not step.verbose and step.steps
    parts = [part for _, part in step.steps] if is_chain else [step]
    scalers = parts
    if type(parts[0]) is SimpleImputer:
        flags = dict.fromkeys(["copy", "keep_empty_features"], boolean)
        check_parameters(
            parts[0], {"strategy": one_of("median"), "missing_values": _is_nan, **flags}
        )
        scalers = parts[1:]
    if len(scalers) > 1 or any(type(part) not in SCALERS | RESHAPERS for part in scalers):
        raise Declined(NOT_SHARED)
    return parts


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def encode(step: Any, X: Any) -> tuple[Any, Branches]:
    """All rows through `step` with its imputers, scalers and reshapers left out."""
    if type(step) is not ColumnTransformer:
        parts = [(part, slice(None)) for part in _parts(step)]
        return (_transform(clone(step), X) if type(step) is OneHotEncoder else X), parts

    # A function that picks columns could learn from the test rows. This one reads only their types.
    pickers = [columns for _, _, columns in step.transformers if callable(columns)]
    if any(type(picker) is not make_column_selector for picker in pickers):
        raise Declined(NOT_SHARED)
    branches = {name: branch for name, branch, _ in step.transformers}
    branches["remainder"] = step.remainder
    dates = {name: branch[0] for name, branch in branches.items() if _starts_on_dates(branch)}
    for name in dates:
        branches[name] = branches[name][1:] if len(branches[name]) > 1 else "passthrough"
    parts_of = {name: _parts(branch) for name, branch in branches.items()}
    may_be_sparse = any(getattr(branch, "sparse_output", False) for branch in branches.values())
    if (
        step.transformer_weights
        or (may_be_sparse and step.sparse_threshold)
        or _has_narrow_floats(X)
    ):
        raise Declined(NOT_SHARED)
    learned = [name for name, step in branches.items() if not isinstance(step, str | OneHotEncoder)]
    unlearned = dict.fromkeys(learned, "passthrough") | dates
    unscaled = clone(step).set_params(n_jobs=None, **unlearned)
    encoded = _transform(unscaled, X)
    spans = {name: at for name, at in unscaled.output_indices_.items() if at.stop > at.start}
    return encoded, [(part, span) for name, span in spans.items() for part in parts_of[name]]


def _starts_on_dates(branch: Any) -> bool:
    """Each row's part of a date depends on that row alone, so it is worked out once."""
    is_chain = type(branch) is Pipeline and not branch.verbose and branch.steps
    return bool(is_chain) and is_date_part(branch[0])


def _transform(transformer: Any, X: Any) -> Any:
    try:
        return transformer.fit_transform(X)
    except Exception as error:
        raise Declined(f"the preprocessing failed ({one_line(error)})") from error


def _has_narrow_floats(X: Any) -> bool:
    """Each branch of a ColumnTransformer would round in a precision of its own."""
    dtypes = X.dtypes if hasattr(X, "dtypes") else [getattr(X, "dtype", None)]
    return any(str(dtype).lower().startswith(("float32", "float16")) for dtype in dtypes)
