"""Gini's loss at eight cuts at once, near enough to rule out nearly all of them.

A side's loss is half its weight times its impurity: the sum over pairs of classes of the product of
their weights, over the side's weight. Nothing cancels in that form, so its error is relative.
"""

import math

from tenfold.engines.tree.lanes import (
    WIDTH,
    Lanes,
    larger,
    load,
    real,
    smaller,
    smallest,
    step,
    store,
    zeros_like,
)
from tenfold.engines.tree.node import Node
from tenfold.engines.tree.space import (
    BOUND,
    FIRST,
    LINE,
    LOSS,
    LOSS_LEFT,
    LOSS_RIGHT,
    WEIGHT_LEFT,
    Space,
)

# Stands for the weight of an empty side, whose loss is zero.
_TINY = 1e-37


@step
def with_margin(loss: float, node: Node) -> float:
    """No split that is screened above this can tie with one of that loss."""
    return loss * (1 + 4e-7 * (16 + node.n_classes)) + 1e-12 * node.weight


@step
def screen_cuts(space: Space, node: Node, n_cuts: int) -> float:
    """Fill `losses` for each cut, and return the least."""
    zeros = zeros_like(space.losses)
    least = zeros + math.inf
    for at in range(0, n_cuts, WIDTH):
        weight_left = weight_right = pairs_left = pairs_right = zeros
        for label in range(node.n_classes):
            left = real(load(space.sums, FIRST + label * LINE + at))
            right = larger(space.class_sums[label] - left, zeros)
            pairs_left += left * weight_left
            pairs_right += right * weight_right
            weight_left += left
            weight_right += right
        loss_left = pairs_left / larger(weight_left, _TINY)
        loss_right = pairs_right / larger(weight_right, _TINY)
        store(space.losses, WEIGHT_LEFT + at, weight_left)
        store(space.losses, LOSS_LEFT + at, loss_left)
        store(space.losses, LOSS_RIGHT + at, loss_right)
        store(space.losses, LOSS + at, loss_left + loss_right)
        least = smaller(least, loss_left + loss_right)
    return float(smallest(least))


@step
def screen_bins(space: Space, node: Node, n_cuts: int) -> float:
    """After `screen_cuts`, bound the loss of any cut inside each bin. Returns the least bound."""
    losses = space.losses
    least = zeros_like(losses) + math.inf
    losses[LOSS - 1] = math.inf
    for at in range(0, n_cuts, WIDTH):
        if node.n_classes == 2:
            # The loss is concave in the weights on the left, so is least at a corner of the bin.
            first, second = FIRST + at, FIRST + LINE + at
            corners = smaller(
                _loss_of(space, first - 1, second), _loss_of(space, first, second - 1)
            )
            bound = smaller(corners, smaller(load(losses, LOSS + at - 1), load(losses, LOSS + at)))
        else:
            bound = _bound(space, node, at)
        store(losses, BOUND + at, bound)
        least = smaller(least, bound)
    return float(smallest(least))


@step
def _loss_of(space: Space, first_at: int, second_at: int) -> Lanes:
    first, second = real(load(space.sums, first_at)), real(load(space.sums, second_at))
    loss_left = first * second / larger(first + second, _TINY)
    first, second = larger(space.class_sums[0] - first, 0), larger(space.class_sums[1] - second, 0)
    return loss_left + first * second / larger(first + second, _TINY)


@step
def _bound(space: Space, node: Node, at: int) -> Lanes:
    """The loss without the bin's rows, plus the least that each adds to whichever side it joins.

    By Jensen's inequality, a unit of one class adds at least the side's weight of other classes,
    less its loss, over its weight with the whole bin.
    """
    losses = space.losses
    before, through = load(losses, WEIGHT_LEFT + at - 1), load(losses, WEIGHT_LEFT + at)
    loss_left, loss_right = load(losses, LOSS_LEFT + at - 1), load(losses, LOSS_RIGHT + at)
    per_left, per_right = 1 / larger(through, _TINY), 1 / larger(node.weight - before, _TINY)
    bound = loss_left + loss_right
    for label in range(node.n_classes):
        left = real(load(space.sums, FIRST + label * LINE + at - 1))
        with_bin = real(load(space.sums, FIRST + label * LINE + at))
        others_right = (node.weight - through) - (space.class_sums[label] - with_bin)
        to_left = (before - left - loss_left) * per_left
        to_right = (others_right - loss_right) * per_right
        bound += (with_bin - left) * larger(smaller(to_left, to_right), 0)
    return bound
