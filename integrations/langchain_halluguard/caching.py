"""Keep a passing failure of the detector out of the application's cache."""

from collections.abc import Sequence
from typing import Any

from langchain_core.caches import BaseCache
from langchain_core.globals import get_llm_cache
from langchain_core.outputs import ChatGeneration, Generation

from halluguard.guard.report import REPORT_KEY
from halluguard.guard.stages import DETECTOR_FAILED


class CheckedOnlyCache(BaseCache):
    """Stands in front of a cache; without one, in front of whichever is global at the time."""

    def __init__(self, cache: BaseCache | None) -> None:
        self._own = cache

    @property
    def _cache(self) -> BaseCache | None:
        return get_llm_cache() if self._own is None else self._own

    @property
    def is_idle(self) -> bool:
        return self._cache is None

    def lookup(self, prompt: str, llm_string: str) -> Sequence[Generation] | None:
        return None if self._cache is None else self._cache.lookup(prompt, llm_string)

    async def alookup(self, prompt: str, llm_string: str) -> Sequence[Generation] | None:
        return None if self._cache is None else await self._cache.alookup(prompt, llm_string)

    def update(self, prompt: str, llm_string: str, return_val: Sequence[Generation]) -> None:
        if self._cache is not None and not any(map(_failed, return_val)):
            self._cache.update(prompt, llm_string, return_val)

    async def aupdate(self, prompt: str, llm_string: str, return_val: Sequence[Generation]) -> None:
        if self._cache is not None and not any(map(_failed, return_val)):
            await self._cache.aupdate(prompt, llm_string, return_val)

    def clear(self, **kwargs: Any) -> None:
        if self._cache is not None:
            self._cache.clear(**kwargs)


def _failed(generation: Generation) -> bool:
    metadata = generation.message.response_metadata if isinstance(generation, ChatGeneration) else {}
    return (metadata.get(REPORT_KEY, {}).get("reason") or "").startswith(DETECTOR_FAILED)
