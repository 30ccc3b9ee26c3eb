"""What the ways of sharing work have in common."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeVar

from tenfold.core.arrays import Floats
from tenfold.core.predictions import Fit, Request
from tenfold.core.resample import Resample
from tenfold.engines.table import Declined

if TYPE_CHECKING:
    from tenfold.engines.solver import Solver

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

# A candidate, the place in the batch of a resample, and what came of the two.
Outcome = tuple[int, int, Fit | Declined]
Outcomes = Generator[list[Outcome], None, None]
# It is given fits as soon as they are done, each after its candidate and place.
Done = Sequence[tuple[int, int, Fit]]
Tick = Callable[[Done], None]


def ignore(done: Done) -> None:
    pass


class Work(Protocol):
    def run(self, batch: Sequence[Resample], which: Sequence[int]) -> Outcomes:
        """An outcome for each of these candidates on each resample, a few at a time."""


@dataclass(frozen=True)
class Finals:
    """The last steps of candidates that have the same preprocessing and family."""

    family: "type[Solver]"
    estimators: Sequence[Any]
    weights: Floats | None
    request: Request

    def draw_seeds(self, which: Sequence[int]) -> list[int]:
        """Not from a thread, since unseeded models take turns at NumPy's global stream."""
        return [self.family.draw_seed(self.estimators[candidate]) for candidate in which]


def attempt(
    function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result | Declined:
    try:
        return function(*args, **kwargs)
    except Declined as reason:
        return reason.with_traceback(None)


def only_answer(answers: Sequence[Result | Declined]) -> Result:
    """The answer for a single setting. A refusal is raised."""
    (answer,) = answers
    if isinstance(answer, Declined):
        raise answer
    return answer
