"""What a bootstrap's result says of itself when its run was stopped."""

from dataclasses import replace

from tenfold.core.stopping import current_watch
from tenfold.core.summary import BootstrapSummary
from tenfold.inference.replicates import Replicates


class Shortfall:
    """What `found` lacks of the plan, which `has_skew` if its interval needs a jackknife."""

    def __init__(self, found: Replicates, n_planned: int, method: str, has_skew: bool) -> None:
        self._n_planned = n_planned
        self._lacks_skew = has_skew and found.moments is None
        self.method = "percentile" if self._lacks_skew and method != "widened" else method

    def marked(self, summary: BootstrapSummary) -> BootstrapSummary:
        count, lines = summary.n_resamples, summary.statistics
        if count == self._n_planned and not self._lacks_skew:
            return summary
        words = [f"it rests on {count:,} of {self._n_planned:,} resamples."]
        # With fewer, even the least and the greatest value span less than the level.
        if (count - 1) / (count + 1) < summary.level:
            words.append("They are too few for an interval.")
            lines = [
                replace(line, estimate=replace(line.estimate, low=None, high=None, p_value=None))
                for line in lines
            ]
        elif self._lacks_skew:
            words.append("The jackknife had not finished, so no interval is adjusted for skew.")
        notes = [current_watch().note(words), *summary.notes]
        return replace(summary, statistics=lines, notes=notes, is_partial=True)
