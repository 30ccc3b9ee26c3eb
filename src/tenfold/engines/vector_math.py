"""exp and log in plain arithmetic. A call to the C library would keep a loop from vectorising."""

import math

import numpy as np

from tenfold.engines.jit import vectorized_inline

_LN2 = math.log(2.0)
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))

# Highest power first. Each series is cut where its next term is below the format's rounding.
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_EXP_SERIES_32 = tuple(np.float32(term) for term in _EXP_SERIES[-8:])
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))


@vectorized_inline
def exp64(x: float) -> float:
    """exp(x) for x up to 0, as 2**k × exp(remainder). Results below 1e-300 are not resolved."""
    x = x if x > -700.0 else -700.0
    k = np.rint(x * (1 / _LN2))
    remainder = x - k * _LN2
    series = 0.0
    for term in _EXP_SERIES:
        series = series * remainder + term
    return float(series * np.int64((np.int32(k) + 1023) << 52).view(np.float64))


@vectorized_inline
def exp32(x: np.float32) -> np.float32:
    """As `exp64`, in single precision, down to 1e-30."""
    x = x if x > np.float32(-70) else np.float32(-70)
    k = np.rint(x * np.float32(1 / _LN2))
    remainder = x - k * np.float32(_LN2)
    series = np.float32(0)
    for term in _EXP_SERIES_32:
        series = series * remainder + term
    return series * np.int32((np.int32(k) + 127) << 23).view(np.float32)


@vectorized_inline
def log64(x: float) -> float:
    """log(x) for x from 1, as k log 2 + 2 atanh((m - 1) / (m + 1)) with x = 2**k × m."""
    bits = np.float64(x).view(np.int64)
    k = np.int64(np.uint64(bits - _SQRT_HALF_BITS) >> np.uint64(52))
    mantissa = np.int64(bits - (k << 52)).view(np.float64)
    ratio = float((mantissa - 1.0) / (mantissa + 1.0))
    series = 0.0
    for term in _ATANH_SERIES:
        series = series * (ratio * ratio) + term
    return float(np.int32(k) * _LN2 + ratio * series)
