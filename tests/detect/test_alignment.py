import pytest
import torch

from halluguard.detect.alignment import align

SOURCE = torch.eye(12)
CONTINUES = 4


def test_a_copied_run_follows_its_evidence_and_a_spliced_one_does_not():
    copied, spliced = align(SOURCE[[3, 4, 5, 6]], SOURCE), align(SOURCE[[3, 4, 9, 10]], SOURCE)
    assert copied.by_token[:, CONTINUES].tolist() == [1, 1, 1, 1]
    assert spliced.by_token[:, CONTINUES].tolist() == [1, 1, 0, 1]
    assert spliced.matches.argmax(dim=1).tolist() == [3, 4, 9, 10]


@pytest.mark.parametrize(("claim", "evidence"), [(1, 1), (1, 12), (5, 1)])
def test_single_tokens_give_finite_measures(claim, evidence):
    assert align(SOURCE[:claim], SOURCE[:evidence]).whole.isfinite().all()
