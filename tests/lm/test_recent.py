import torch

from halluguard.lm.recent import Known, RecentTexts


def known(tokens):
    return Known(torch.zeros(tokens, 1, 2), [(torch.zeros(1, 1, tokens, 2), torch.zeros(1, 1, tokens, 2))])


def test_only_a_shared_beginning_at_the_same_layers_is_found():
    recent, text = RecentTexts(), list(range(100))
    recent.keep(text, [3], known(100))
    found = recent.find([*text[:60], 0, *text[61:]], [3])
    assert len(found.states) == found.past[0][0].shape[-2] == 60
    assert recent.find(text, [4]) is None
    assert recent.find(text[1:], [3]) is None


def test_the_least_recently_used_text_makes_room(monkeypatch):
    monkeypatch.setattr("halluguard.lm.recent._MOST_BYTES", 2 * known(5).size)
    recent = RecentTexts()
    for token in (1, 2, 1, 3):
        if not recent.find([token] * 5, [1]):
            recent.keep([token] * 5, [1], known(5))
    assert [recent.find([token] * 5, [1]) is not None for token in (1, 2, 3)] == [True, False, True]
