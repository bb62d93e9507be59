"""Match each token of a claim with the evidence, in the model's own states."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

TOKEN_MEASURES = 6
CLAIM_MEASURES = 3 * TOKEN_MEASURES
_SHARPNESS = 30


class Alignment(NamedTuple):
    matches: Tensor
    """`[tokens, rank]`: the state of each token's match."""
    by_token: Tensor
    whole: Tensor


def align(states: Tensor, source: Tensor) -> Alignment:
    """A faithful claim follows its evidence. A wrong one leaves it, or splices two places together."""
    likeness = normalize(states, dim=1) @ normalize(source, dim=1).T
    attention = (likeness * _SHARPNESS).softmax(dim=1)
    best, place = likeness.max(dim=1)
    # How like each token is to whatever follows the match of the token before it.
    following = torch.cat([best[:1], (attention[:-1, :-1] * likeness[1:, 1:]).sum(dim=1)])
    step = place.diff(prepend=place[:1] - 1)
    change = best.diff(prepend=best[:1])
    # Each is scaled to a spread of about a half.
    measures = [3 * best - 1.5, 2 * following - 0.8, 2 * (best - following), 3 * change]
    by_token = torch.stack([*measures, (step == 1).float(), step.abs().log1p() / 4], dim=1)
    whole = torch.cat([2 * by_token.mean(0), by_token.amin(0), by_token.amax(0)])
    return Alignment(attention @ source, by_token, whole)
