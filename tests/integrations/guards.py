"""The guards of the shared suite, under names that the proxy's config can refer to."""

from tests.guard.fakes import fake_guard

annotate = fake_guard()
retry = fake_guard("retry")
revise = fake_guard("revise")
block = fake_guard("block")
raising = fake_guard("raise")
strict = fake_guard("block", strict=True)
sampling = fake_guard(samples=3)
by_sentence = fake_guard("block", release="sentence")

NAMES = ("annotate", "retry", "revise", "block", "raising", "strict", "sampling", "by_sentence")
