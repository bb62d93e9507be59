from importlib.metadata import version


def test_the_version_is_that_of_the_distribution(halluguard):
    assert halluguard("--version") == (0, f"{version('halluguard-middleware')}\n", "")


def test_ask_refines_answers_and_checks_with_the_real_models(halluguard):
    outcome = halluguard("ask", "whcih plannet is closest to the sun", "--json")
    assert outcome.status == 0, outcome.err
    (report,) = outcome.objects
    assert report["refinement"]["text"].lower() == "which planet is closest to the sun?"
    assert report["verdict"] != "unchecked"
    assert report["claims"]
    assert all(report["answer"][claim["start"] : claim["end"]] == claim["text"] for claim in report["claims"])
