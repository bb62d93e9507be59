import pytest

from tests.browser import PHONE, browser_page

MARKUP = "<img src=x onerror=document.title='run'>"


@pytest.fixture(scope="module")
def page():
    with browser_page(PHONE) as page:
        yield page


def test_typing_a_prompt_shows_the_diff(page, service):
    page.goto(service.url)
    page.fill("#prompt", f"\U0001f309 teh {MARKUP}")
    assert (page.inner_text("del"), page.inner_text("ins")) == ("teh", "the")
    assert page.locator(".diff .text").all_inner_texts() == [
        f"\U0001f309 {w} {MARKUP}" for w in ("teh", "the")
    ]


def test_each_claim_is_shown_with_its_verdict_and_evidence(page, service):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(service.url)
    answer = f"The \U0001f309 bridge is open. The ferry is free {MARKUP} for {'x' * 90}."
    page.fill("#answer", answer)
    page.fill("#sources", f"The ferry costs {MARKUP} money.\n---\nThe \U0001f309 bridge is open.")
    page.get_by_role("button", name="Check").click()
    assert page.inner_text("#verdict > .text") == answer
    assert page.locator(".claims .badge").all_inner_texts() == ["passed", "flagged"]
    assert page.locator("blockquote").all_inner_texts() == [
        "Source 2: The \U0001f309 bridge is open.",
        f"Source 1: The ferry costs {MARKUP} money.",
    ]
    assert page.locator("main img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert all(url.startswith(service.url) for url in requested)


def test_a_service_with_a_key_asks_for_it(page, keyed_service):
    page.goto(keyed_service.url)
    page.click("#check .example")
    assert "API key" in page.inner_text(".error")
    page.fill("#key", "open-sesame")
    page.press("#answer", "Control+Enter")
    assert page.inner_text("#verdict > .summary .badge") == "flagged"
