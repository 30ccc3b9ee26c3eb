"""The loss at eight cuts at once, near enough to rule out nearly all of them.

A side's loss is half its weight times its impurity. For Gini, that is the sum over pairs of classes
of the product of their weights, over the side's weight. Nothing cancels in that form, so its error
is relative.
"""

import math

from tenfold.core.jit import exact_inline
from tenfold.engines.lanes import Lanes, larger, log2, real, smaller, smallest
from tenfold.engines.tree.lanes import WIDTH, load, store, zeros_like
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


@exact_inline
def with_margin(loss: float, node: Node, entropy: bool) -> float:
    """No split that is screened above this can tie with one of that loss."""
    return loss * (1 + 4e-7 * (16 + node.n_classes)) + (1e-6 if entropy else 1e-12) * node.weight


@exact_inline
def screen_cuts(space: Space, node: Node, n_cuts: int, entropy: bool) -> float:
    """Fill `losses` for each cut, and return the least."""
    zeros = zeros_like(space.losses)
    least = zeros + math.inf
    for at in range(0, n_cuts, WIDTH):
        weight_left = weight_right = pairs_left = pairs_right = zeros
        for label in range(node.n_classes):
            left, right = _sides(space, label, at)
            pairs_left += left * weight_left
            pairs_right += right * weight_right
            weight_left += left
            weight_right += right
        loss_left = pairs_left / larger(weight_left, _TINY)
        loss_right = pairs_right / larger(weight_right, _TINY)
        if entropy:
            loss_left = loss_right = zeros
            for label in range(node.n_classes):
                left, right = _sides(space, label, at)
                loss_left += 0.5 * left * log2(weight_left / larger(left, _TINY))
                loss_right += 0.5 * right * log2(weight_right / larger(right, _TINY))
        store(space.losses, WEIGHT_LEFT + at, weight_left)
        store(space.losses, LOSS_LEFT + at, loss_left)
        store(space.losses, LOSS_RIGHT + at, loss_right)
        store(space.losses, LOSS + at, loss_left + loss_right)
        least = smaller(least, loss_left + loss_right)
    return float(smallest(least))


@exact_inline
def _sides(space: Space, label: int, at: int) -> tuple[Lanes, Lanes]:
    """A class's weight on the left and right of eight cuts."""
    left = real(load(space.sums, FIRST + label * LINE + at))
    return left, larger(space.class_sums[label] - left, 0)


@exact_inline
def screen_bins(space: Space, node: Node, n_cuts: int, entropy: bool) -> float:
    """After `screen_cuts`, bound the loss of any cut inside each bin. Returns the least bound."""
    losses = space.losses
    least = zeros_like(losses) + math.inf
    losses[LOSS - 1] = math.inf
    for at in range(0, n_cuts, WIDTH):
        if node.n_classes == 2 and not entropy:
            # The loss is concave in the weights on the left, so is least at a corner of the bin.
            corners = smaller(_gini_loss(space, at - 1, at), _gini_loss(space, at, at - 1))
            bound = smaller(corners, smaller(load(losses, LOSS + at - 1), load(losses, LOSS + at)))
        else:
            bound = _bound(space, node, at, entropy)
        store(losses, BOUND + at, bound)
        least = smaller(least, bound)
    return float(smallest(least))


@exact_inline
def _gini_loss(space: Space, first_at: int, second_at: int) -> Lanes:
    """Of two classes, each divided at cuts of its own."""
    first_left, first_right = _sides(space, 0, first_at)
    second_left, second_right = _sides(space, 1, second_at)
    loss_left = first_left * second_left / larger(first_left + second_left, _TINY)
    return loss_left + first_right * second_right / larger(first_right + second_right, _TINY)


@exact_inline
def _bound(space: Space, node: Node, at: int, entropy: bool) -> Lanes:
    """The loss without the bin's rows, plus the least that each adds to whichever side it joins.

    For Gini, by Jensen's inequality, a unit of one class adds at least the side's weight of other
    classes, less its loss, over its weight with the whole bin. For entropy, by Gibbs's, it adds at
    least its surprise on a side that has gained all of the bin's class and no other.
    """
    losses = space.losses
    before, through = load(losses, WEIGHT_LEFT + at - 1), load(losses, WEIGHT_LEFT + at)
    loss_left, loss_right = load(losses, LOSS_LEFT + at - 1), load(losses, LOSS_RIGHT + at)
    per_left, per_right = 1 / larger(through, _TINY), 1 / larger(node.weight - before, _TINY)
    bound = loss_left + loss_right
    for label in range(node.n_classes):
        left, right_with_bin = _sides(space, label, at - 1)
        left_with_bin, right = _sides(space, label, at)
        others_left, others_right = before - left, node.weight - through - right
        if entropy:
            odds_left = others_left / larger(left_with_bin, _TINY)
            odds = smaller(odds_left, others_right / larger(right_with_bin, _TINY))
            added = 0.5 * log2(1 + larger(odds, 0))
        else:
            to_left = (others_left - loss_left) * per_left
            added = larger(smaller(to_left, (others_right - loss_right) * per_right), 0)
        bound += (left_with_bin - left) * added
    return bound
