"""The probe's network: a few small members that each score a claim, averaged."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from halluguard.detect.features import CLAIM_MEASURES, TOKEN_MEASURES, Features, Projection, Scaling
from halluguard.detect.method import Head

_WIDTH = 64
_COMPARED = 32
_PAPER_WIDTHS = (256, 128, 64)
# Most tokens are right, and a claim's score sums over them.
_TOKEN_PRIOR = -3.0


class Batch(NamedTuple):
    summaries: Tensor
    measures: Tensor
    tokens: Tensor
    owner: Tensor
    """The claim that each token belongs to."""

    @classmethod
    def of(cls, claims: Sequence[Features]) -> "Batch":
        summaries = torch.stack([claim.summary for claim in claims])
        return cls(
            summaries,
            torch.stack([claim.measures for claim in claims]),
            torch.cat([claim.tokens for claim in claims]).float(),
            owners([len(claim.tokens) for claim in claims], summaries.device),
        )


def probe_device(model_device: torch.device) -> torch.device:
    """MPS lacks some of the operations that fit a probe, and gains nothing on so small a network."""
    return torch.device("cpu") if model_device.type == "mps" else model_device


def owners(sizes: Sequence[int], device: torch.device) -> Tensor:
    """For consecutive runs of these sizes, the run that each item belongs to."""
    return torch.repeat_interleave(torch.tensor(sizes)).to(device, non_blocking=True)


def soft_maximum(scores: Tensor, owner: Tensor, count: int) -> Tensor:
    """The log-sum-exp of each owner's scores."""
    worst = scores.new_zeros(count).scatter_reduce(0, owner, scores.detach(), "amax", include_self=False)
    return worst + scores.new_zeros(count).index_add(0, owner, (scores - worst[owner]).exp()).log()


class PaperMember(nn.Module):
    """The paper's classifier of one state, which is linear without its hidden layers."""

    def __init__(self, size: int, hidden: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for width in hidden:
            self.layers.extend([nn.Linear(size, width), nn.ReLU()])
            size = width
        self.layers.append(nn.Linear(size, 1))

    def forward(self, batch: Batch) -> Tensor:
        scores: Tensor = self.layers(batch.summaries)[:, 0]
        return scores


class KnowledgeMember(nn.Module):
    def __init__(self, rank: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Dropout(0.65),
            nn.Linear(3 * rank, 2 * _WIDTH),
            nn.GELU(),
            nn.Dropout(0.3),
            nn.Linear(2 * _WIDTH, 1),
        )

    def forward(self, batch: Batch) -> Tensor:
        scores: Tensor = self.layers(batch.summaries)[:, 0]
        return scores


class EvidenceMember(nn.Module):
    """Compares each token with its match in the evidence, so that one wrong word can decide a claim."""

    def __init__(self, rank: int) -> None:
        super().__init__()
        self.rank = rank
        self.dropout = nn.Dropout(0.3)
        self.own, self.match = nn.Linear(rank, _WIDTH), nn.Linear(rank, _WIDTH)
        self.compared = nn.Linear(rank, _COMPARED, bias=False)
        self.comparison = nn.Linear(2 * _COMPARED, _WIDTH)
        self.wording = nn.Linear(TOKEN_MEASURES + CLAIM_MEASURES, _WIDTH)
        self.neighbours = nn.Linear(3 * _WIDTH, _WIDTH)
        self.token_score = nn.Linear(_WIDTH, 1)
        self.summary = nn.Sequential(nn.Dropout(0.5), nn.Linear(3 * rank, _COMPARED), nn.GELU())
        self.claim_score = nn.Sequential(
            nn.Linear(_WIDTH + _COMPARED + CLAIM_MEASURES, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, 1)
        )

    def forward(self, batch: Batch) -> Tensor:
        tokens, owner, claims = self._tokens(batch), batch.owner, len(batch.summaries)
        scores = self.token_score(tokens)[:, 0] + _TOKEN_PRIOR
        pooled = soft_maximum(scores, owner, claims)
        # Not `bincount`, which waits for the device.
        counts = scores.new_zeros(claims).index_add(0, owner, torch.ones_like(scores))
        mean = tokens.new_zeros(claims, _WIDTH).index_add(0, owner, tokens) / counts[:, None]
        whole = self.claim_score(torch.cat([mean, self.summary(batch.summaries), batch.measures], dim=1))
        return torch.add(pooled, whole[:, 0])

    def _tokens(self, batch: Batch) -> Tensor:
        own, match = self.dropout(batch.tokens[:, : 2 * self.rank]).chunk(2, dim=1)
        wording = torch.cat([batch.tokens[:, 2 * self.rank :], batch.measures[batch.owner]], dim=1)
        mine, theirs = self.compared(own), self.compared(match)
        comparison = self.comparison(torch.cat([mine * theirs, (mine - theirs).abs()], dim=1))
        # The factors let the few measures of wording learn as fast as the many of state.
        tokens = gelu(
            3 * self.wording(wording) + 0.5 * (self.own(own) + comparison) + 0.3 * self.match(match)
        )
        same_claim = (batch.owner[1:] == batch.owner[:-1])[:, None]
        edge = torch.zeros_like(tokens[:1])
        before, after = (
            torch.cat([edge, tokens[:-1] * same_claim]),
            torch.cat([tokens[1:] * same_claim, edge]),
        )
        return tokens + gelu(self.neighbours(torch.cat([tokens, before, after], dim=1)))


class ProbeNetwork(nn.Module):
    def __init__(
        self,
        *,
        size: int,
        rank: int,
        members: int,
        with_evidence: bool,
        head: str = Head.POOLED,
    ) -> None:
        super().__init__()
        self.sizes = {
            "size": size,
            "rank": rank,
            "members": members,
            "with_evidence": with_evidence,
            "head": str(head),
        }
        self.projection: Projection | Scaling
        if Head(head) == Head.POOLED:
            self.projection = Projection(size, rank)
            member = EvidenceMember if with_evidence else KnowledgeMember
            self.members = nn.ModuleList(member(rank) for _ in range(members))
        else:
            self.projection = Scaling(size)
            hidden = _PAPER_WIDTHS if head == Head.MLP else ()
            self.members = nn.ModuleList(PaperMember(size, hidden) for _ in range(members))

    def forward(self, batch: Batch) -> Tensor:
        """Return each claim's log-odds of being wrong, before calibration."""
        return torch.stack([member(batch) for member in self.members]).mean(0)
