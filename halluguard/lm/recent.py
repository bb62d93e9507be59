"""What a model read lately, so that a prefix, or a document that is asked about again, is not read twice."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from halluguard.lm.packing import Tokens

KeysAndValues = list[tuple[Tensor, Tensor]]

_MOST_BYTES = 384 * 2**20
_MOST_TEXTS = 32
_WORTH_SHARING = 32


class Known(NamedTuple):
    """The beginning of a text."""

    states: Tensor
    past: KeysAndValues

    def first(self, count: int) -> "Known":
        past = [(keys[..., :count, :], values[..., :count, :]) for keys, values in self.past]
        return Known(self.states[:count], past)

    @property
    def size(self) -> int:
        return self.states.nbytes + sum(keys.nbytes + values.nbytes for keys, values in self.past)


def shared_length(first: Tokens, second: Tokens) -> int:
    differences = (at for at, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differences, min(len(first), len(second)))


class RecentTexts:
    def __init__(self) -> None:
        self._known: OrderedDict[tuple[tuple[int, ...], tuple[int, ...]], Known] = OrderedDict()

    def find(self, text: Tokens, layers: Sequence[int]) -> Known | None:
        """The longest beginning of `text` that was read at these layers."""
        key, count = (tuple(text), tuple(layers)), len(text)
        if key not in self._known:
            shared = ((shared_length(text, other[0]), other) for other in self._known if other[1] == key[1])
            count, key = max(shared, default=(0, key))
            if count < min(len(text), _WORTH_SHARING):
                return None
        self._known.move_to_end(key)
        return self._known[key].first(count)

    def keep(self, text: Tokens, layers: Sequence[int], known: Known) -> None:
        """The newest text stays, whatever its size."""
        self._known[tuple(text), tuple(layers)] = known
        while len(self._known) > 1 and (
            len(self._known) > _MOST_TEXTS or sum(kept.size for kept in self._known.values()) > _MOST_BYTES
        ):
            self._known.popitem(last=False)

    def clear(self) -> None:
        self._known.clear()
