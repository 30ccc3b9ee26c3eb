"""What all settings of SVC on one table have in common."""

from typing import Any

from tenfold.engines.svm.cells import Cells
from tenfold.engines.svm.features import Features
from tenfold.engines.svm.pairs import Pairs
from tenfold.engines.table import Table


class Common:
    """Both kinds of pairs have the same workspace."""

    def __init__(self, table: Table, n_threads: int) -> None:
        self._table = table
        self.pairs = Pairs(table, n_threads)
        self.distinct_pairs = self.pairs.without_twins(table)
        self._cells: dict[bool, Cells] = {}
        self._features: dict[tuple[Any, ...], Features] = {}

    def cells(self, svc: Any) -> Cells:
        if (is_rbf := svc.kernel == "rbf") not in self._cells:
            self._cells[is_rbf] = Cells(self._table, is_rbf)
        return self._cells[is_rbf]

    def features(self, svc: Any, tol: float) -> Features:
        """One object for all settings with this kernel and tolerance."""
        key: tuple[Any, ...] = (tol, svc.kernel)
        if svc.kernel != "linear":
            key += (svc.gamma, svc.degree, svc.coef0) if svc.kernel == "poly" else (svc.gamma,)
        if key not in self._features:
            self._features[key] = Features(svc, self.cells(svc), tol)
        return self._features[key]
