"""One cell of the speed benchmark: Tenfold and its peers on the same splits, taking turns."""

from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from statistics import median
from time import perf_counter

import numpy as np
from joblib import cpu_count
from sklearn.base import clone
from sklearn.model_selection import LeaveOneOut, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from tenfold.core.arrays import take_rows

# intelex has no decision tree, and its forest draws other rows and columns.
INTELEX = {
    "LogisticRegression": "linear_model",
    "KNeighborsClassifier": "neighbors",
    "SVC": "svm",
    "Ridge": "linear_model",
    "Lasso": "preview.linear_model",
}
# A trial is lengthened until it takes this long, so that it is not mostly the cost of dispatch.
TRIAL_SECONDS = 0.15
# A peer that would take longer than this is timed on some resamples, and scaled.
PEER_SECONDS = 1.2
FINALIST_MARGIN = 1.3
MOST_ROUNDS, ROUNDS_SECONDS = 5, 2.0
SCORE_TOLERANCE = 0.001
MOST_ROWS_FOR_BRUTE = 200_000


class Disagreement(Exception):
    pass


@dataclass
class Peer:
    label: str
    estimator: object
    n_jobs: int
    # Each run's seconds per resample, and the scores of the latest.
    paces: list = field(default_factory=list)
    scores: np.ndarray | None = None


def final_step(model):
    return model[-1] if isinstance(model, Pipeline) else model


def with_final_step(model, final):
    if not isinstance(model, Pipeline):
        return final
    return Pipeline([*model.steps[:-1], (model.steps[-1][0], final)])


def peers(model):
    """scikit-learn first, since the first peer's scores are the reference."""
    final = final_step(model)
    name, libraries = type(final).__name__, {"scikit-learn": final}
    if name in INTELEX and find_spec("sklearnex"):
        kind = getattr(import_module(f"sklearnex.{INTELEX[name]}"), name)
        libraries["intelex"] = kind(**final.get_params())
    is_knn = isinstance(final, KNeighborsClassifier)
    for library, estimator in libraries.items():
        for setting in [{"algorithm": "brute"}, {"algorithm": "kd_tree"}] if is_knn else [{}]:
            variant = with_final_step(model, clone(estimator).set_params(**setting))
            for n_jobs in (-1, 1):
                label = ", ".join([library, *setting.values(), f"n_jobs={n_jobs}"])
                yield Peer(label, variant, n_jobs)


def timed(function, *arguments, **options):
    started = perf_counter()
    result = function(*arguments, **options)
    return perf_counter() - started, result


def typical(function, budget=1.5):
    """The median time of a few calls, or the time of one long one; and its result."""
    seconds, result = timed(function)
    more = [timed(function)[0] for _ in range(min(7, int(budget / seconds)))]
    return median(more or [seconds]), result


class Race:
    """`ours()` makes the whole call that a user would, and returns each resample's score."""

    def __init__(self, model, X, y, cv, scoring, ours):
        self.model, self.X, self.y, self.cv, self.scoring, self.ours = (
            model,
            X,
            y,
            cv,
            scoring,
            ours,
        )
        self.total, self.cores = cv.get_n_splits(X), cpu_count()
        self.order = np.arange(self.total)
        if isinstance(cv, LeaveOneOut):
            # Tables are often sorted, so a sample of rows is taken from all over.
            self.order = np.random.default_rng(0).permutation(self.total)

    def run(self, rescore):
        """`rescore(splits)` gives Tenfold's scores on other splits of the same table."""
        seconds, scores = timed(self.ours)
        runners, gap = self._trials(scores, rescore)
        best = min(peer.paces[-1] for peer in runners)
        finalists = [peer for peer in runners if peer.paces[-1] <= FINALIST_MARGIN * best]
        count = self._whole_turns(PEER_SECONDS / best)
        # A trial that was long enough counts as the first round.
        for peer in finalists:
            peer.paces = peer.paces[-1:] if len(peer.scores) >= count else []
        own_times, started = [seconds], perf_counter()
        is_long = all(peer.paces for peer in finalists) and best * count > ROUNDS_SECONDS
        for _ in range(MOST_ROUNDS):
            for _ in range(3 if seconds < TRIAL_SECONDS else int(seconds < ROUNDS_SECONDS)):
                own_times.append(timed(self.ours)[0])
            for peer in [] if is_long else finalists:
                self._time(peer, count)
            if perf_counter() - started > ROUNDS_SECONDS:
                break
        fastest = min(finalists, key=lambda peer: median(peer.paces))
        return {
            # The first run may have loaded kernels.
            "ours": median(own_times[1:] or own_times),
            "theirs": median(fastest.paces) * self.total,
            "peer": fastest.label,
            "timed": len(fastest.scores),
            "total": self.total,
            "gap": gap,
        }

    def _trials(self, scores, rescore):
        """The peers that give scikit-learn's answer, and how far Tenfold is from it."""
        runners = []
        for peer in peers(self.model):
            if "brute" in peer.label and len(self.y) > MOST_ROWS_FOR_BRUTE:
                continue
            if peer.n_jobs == 1 and self._leaves_cores_idle(peer, runners[-1]):
                continue
            self._trial(peer)
            runners.append(peer)
        reference = runners[0].scores
        splits, ours = self._splits(len(reference)), scores[self.order[: len(reference)]]
        answers = [peer.scores for peer in runners]
        if isinstance(final_step(self.model), KNeighborsClassifier):
            splits = self._without_ties(splits)
            ours, answers = (
                rescore(splits),
                [self._score(peer.estimator, splits) for peer in runners],
            )
        gap = self._gap(ours, answers[0], splits)
        if gap is None:
            raise Disagreement(f"{np.mean(ours)} against scikit-learn's {np.mean(answers[0])}")
        same = [
            peer
            for peer, answer in zip(runners, answers, strict=True)
            if self._gap(answer, answers[0], splits) is not None
        ]
        return same, gap

    def _trial(self, peer):
        # A tiny run starts the workers and imports the libraries.
        few = np.arange(0, len(self.y), max(1, len(self.y) // 100))
        X, y, rows = take_rows(self.X, few), self.y[few], np.arange(len(few))
        cross_validate(peer.estimator, X, y, cv=[(rows, rows)] * self.cores, n_jobs=peer.n_jobs)
        count = self.cores if peer.n_jobs < 0 else 1
        while (seconds := self._time(peer, count)) < TRIAL_SECONDS and count < self.total:
            count = self._whole_turns(count * min(10, 1.5 * TRIAL_SECONDS / seconds) + self.cores)

    def _leaves_cores_idle(self, peer, with_all_jobs):
        """One job can win only if fits are brief, or have threads of their own."""
        name = type(final_step(peer.estimator)).__name__
        is_serial = name in ("DecisionTreeClassifier", "RandomForestClassifier", "SVC")
        is_serial = (is_serial or "kd_tree" in peer.label) and "intelex" not in peer.label
        return is_serial and with_all_jobs.paces[-1] > TRIAL_SECONDS / 3

    def _whole_turns(self, count):
        return min(self.total, max(1, int(count / self.cores)) * self.cores)

    def _time(self, peer, count):
        is_whole = count == self.total
        splits = self.cv if is_whole else self._splits(count)
        seconds, scores = timed(self._score, peer.estimator, splits, peer.n_jobs)
        peer.scores = scores[self.order] if is_whole else scores
        peer.paces.append(seconds / count)
        return seconds

    def _score(self, estimator, splits, n_jobs=1):
        X, y = self.X, self.y
        found = cross_validate(estimator, X, y, cv=splits, scoring=self.scoring, n_jobs=n_jobs)
        return found["test_score"]

    def _splits(self, count):
        if not isinstance(self.cv, LeaveOneOut):
            return list(islice(self.cv.split(self.X, self.y), count))
        rows = np.arange(self.total)
        return [(np.delete(rows, row), rows[row : row + 1]) for row in self.order[:count]]

    def _without_ties(self, splits):
        """Some test rows whose k-th neighbour is clear. Elsewhere, the peers differ too."""
        clear = []
        for train, test in splits[: 8 if isinstance(self.cv, LeaveOneOut) else 1]:
            fitted = clone(self.model).fit(take_rows(self.X, train), self.y[train])
            queries = take_rows(self.X, test := test[:300])
            queries = fitted[:-1].transform(queries) if hasattr(fitted, "steps") else queries
            k = final_step(fitted).n_neighbors
            distances, _ = final_step(fitted).kneighbors(queries, k + 1)
            if (is_clear := distances[:, k] > distances[:, k - 1] * (1 + 1e-6) + 1e-6).any():
                clear.append((train, test[is_clear]))
        return clear

    def _gap(self, scores, reference, splits):
        """Between mean scores; None if over the tolerance and, for labels, over a single row."""
        count = min(len(scores), len(reference))
        gap = abs(float(np.mean(scores[:count] - reference[:count])))
        tested = count * min(len(test) for _, test in splits[:count])
        one_row = 1.001 / tested if self.scoring == "accuracy" and tested >= 30 else 0
        return gap if gap <= max(SCORE_TOLERANCE, one_row) else None
