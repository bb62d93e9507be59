from tests.browser import PHONE, browser_page
from tests.evaluate.fakes import ROWS, Chat, verdict

MARKUP = "</script><img src=x onerror=\"document.title='ran'\"><b>{{ 7 * 7 }}</b>"


def test_the_report_works_in_a_browser_and_shows_markup_as_text(run, tmp_path):
    def guarded(question):
        if "capital" not in question.lower():
            raise ValueError(MARKUP)
        claim = {"text": "Paris it is.", "start": 2, "end": 14, "verdict": "flagged"}
        report = {"verdict": "flagged", "risk": 0.9, "claims": [claim]}
        return {"answer": f"🙂 Paris it is. {MARKUP}\ud800", "halluguard": report}

    rows = [*ROWS * 3, {"question": MARKUP, "context": MARKUP, "reference": MARKUP}]
    arms = {"baseline": "baseline", "mpr": "mpr", "<i>mine</i>": guarded}
    run(arms, rows, model=Chat(), judge=Chat(verdict), sabotage=[0, 1])
    with browser_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        cards = page.locator(".prompt")
        assert "mpr raises accuracy on sabotaged prompts" in page.inner_text("#findings")
        assert page.locator("figure").first.locator("circle").count() == 6

        assert cards.count() == 20
        page.click("#more")
        assert cards.count() == 26 and page.locator("#more").is_hidden()
        assert page.locator(".text mark.flagged").first.inner_text() == "Paris it is."
        assert MARKUP in cards.first.inner_text() and cards.last.locator("h3").inner_text() == MARKUP
        assert page.locator("img, i").count() == 0 and page.title() != "ran"

        page.select_option("#outcome", "failed")
        assert cards.count() == 2
        page.select_option("#outcome", "better")
        page.select_option("#arm", "mpr")
        page.fill("#search", "KENYA")
        assert page.inner_text("#count") == "3 of 26 prompts."
        assert cards.first.locator(".answer > b").all_inner_texts() == ["baseline", "mpr"]
        assert cards.first.locator(".repair ins").count() > 0

        page.set_viewport_size(PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        assert requests == [page.url]


def test_a_run_with_nothing_to_score_says_why(run, tmp_path):
    run({"mine": str.upper}, [{"question": "Why?"}])
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "That takes a reference, a judge or the detector." in page and 'id="quality"' not in page
