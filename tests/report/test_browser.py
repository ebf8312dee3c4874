"""The report in headless Chromium. Every test fails on a console error or a request."""

import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import bayestopics as bt
from bayestopics.report import write_report
from bayestopics.wording import with_options

QUIET = ["background-networking", "component-update", "sync", "quic", "gpu"]
HOSTILE = "</script><img src=x onerror=alert(1)><!--&amp;{{7*7}}"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        reason = "needs Chromium: put chromium on PATH"
        (pytest.fail if os.environ.get("BAYESTOPICS_REQUIRE_ALL") else pytest.skip)(reason)
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in QUIET)]
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def tab(browser):
    """One page for all the tests, since a new one is slow, and what has gone wrong in it."""
    page, faults = browser.new_page(offline=True), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda request: faults.append(request.url))
    return page, faults


@pytest.fixture
def opened(tab, tmp_path):
    """Write a report and open it."""
    (page, faults), path = tab, tmp_path / "report.html"

    def open_report(model, corpus=None, width=1300, **options):
        write_report(model, path, corpus, **options)
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    faults.clear()
    yield open_report
    assert set(faults) == {path.as_uri()}


def go(page, address):
    page.evaluate(
        """(hash) => new Promise((done) => {
            addEventListener("hashchange", () => done(), { once: true });
            location.hash = hash;
        })""",
        address,
    )


def visit_every_view(page):
    for address in ("topic/0", "word/a", "word/%", "groups", "fit", "topic/9999"):
        go(page, address)
        n_views, fits, shown = page.evaluate(
            """[document.querySelectorAll(".view:not([hidden])").length,
                document.documentElement.scrollWidth <= innerWidth,
                document.querySelector("main").innerText]"""
        )
        assert (n_views, fits) == (1, True), address
        assert not any(leak in shown for leak in ("NaN", "undefined", "null")), address


def words_of(model, topic, n, **ranking):
    return model.topics(n, **ranking).query("topic == @topic")["word"].tolist()


def test_click_a_topic_move_the_slider_and_search(opened, model, corpus):
    page = opened(model, corpus)
    by_size = model.topic_sizes().sort_values("size", ascending=False)["topic"].tolist()
    expect(page.locator("#topic-table tbody .badge")).to_have_text(list(map(str, by_size)))
    expect(page.locator(".verdict:visible")).to_contain_text(str(model.convergence())[:9])

    topic, words = by_size[0], page.locator("#topic-words th")
    page.locator("#topic-table tbody tr").first.click()
    expect(words).to_have_text(words_of(model, topic, 20))
    expect(page.locator("#documents li")).to_have_count(5)
    expect(page.locator("#documents mark").first).to_be_visible()
    expect(page.locator("#prevalence th")).to_have_text(["food", "sport", "weather"])
    page.locator(".column-picker:visible").select_option("day")
    expect(page.locator("#prevalence .line")).to_be_visible()

    distinctive = words_of(model, topic, 7, by="relevance", weight=0.2)
    assert distinctive != words_of(model, topic, 7)
    page.locator("input[type=range]:visible").fill("16")
    assert words.all_inner_texts()[:7] == distinctive

    page.locator("#search").press_sequentially("UBERSCH")
    expect(page.locator("#word-title")).to_have_text("“überschwemmung”")
    user = model.topic_word_[:, model.vocabulary_.index("überschwemmung")].argmax()
    expect(page.locator("#word-topics .badge").first).to_have_text(str(user))
    page.locator("#search").fill("zzz")
    expect(page.locator("#word-missing")).to_be_visible()
    page.go_back()
    expect(page.locator("#topic-title .badge")).to_have_text(str(topic))

    page.locator(f".map a[href='#topic/{by_size[2]}']").click()
    expect(page.locator("#topic-title .badge")).to_have_text(str(by_size[2]))
    page.get_by_role("link", name="The fit").click()
    expect(page.locator(".verdict:visible")).to_have_text(with_options(str(model.convergence())))
    page.get_by_label("After burn-in only").check()
    expect(page.locator("#trace .line")).to_have_count(2)


def test_the_keyboard_alone_will_do(opened, model, corpus):
    page = opened(model, corpus)
    order = page.locator("#topic-table tbody .badge").all_inner_texts()
    page.get_by_role("button", name="Size").press("Enter")
    expect(page.locator("#topic-table tbody .badge")).to_have_text(order[::-1])
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#topic-title")).to_be_focused()
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#topic-title .badge")).to_have_text(order[1])
    for key in ("Tab", "Tab", "Tab", "End", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.locator("output:visible")).to_have_text("λ = 0.05")
    page.keyboard.press("Escape")
    expect(page.locator(f"#topic-table a[href='#topic/{order[1]}']")).to_be_focused()
    page.keyboard.type("/goal")
    expect(page.locator("#word-title")).to_have_text("“goal”")


def test_users_text_stays_text(opened):
    word, text = HOSTILE.replace(" ", "_"), f"😀 {HOSTILE} 雨 rain"
    corpus = bt.Corpus(
        np.repeat([[9, 3, 0], [0, 1, 9]], 6, axis=0),
        [word, "rain", "sun"],
        [f"{HOSTILE}{n}" for n in range(12)],
        {HOSTILE: ["<b>bold</b>"] * 6 + ["</td>"] * 6},
        excerpts=[text] * 12,
    ).replace(notes=["<i>Read</i>"])
    model = bt.LDA(2, max_iter=20, tol=0, random_state=0, n_jobs=1).fit(corpus)
    topic = int(model.topic_word_[:, 0].argmax())
    page = opened(model.name_topics({topic: HOSTILE}), corpus, width=360, title=HOSTILE, by=HOSTILE)
    assert page.title() == page.locator("h1").inner_text() == HOSTILE
    expect(page.locator("#topic-table .name")).to_have_text(HOSTILE)
    go(page, f"topic/{topic}")
    expect(page.locator("#topic-title bdi")).to_have_text(HOSTILE)
    expect(page.locator("#documents b").first).to_contain_text(HOSTILE)
    expect(page.locator("blockquote")).to_have_text(text)
    expect(page.locator("blockquote mark")).to_have_text("rain")
    expect(page.locator("#prevalence th")).to_have_text(["</td>", "<b>bold</b>"])
    page.locator("#topic-words a").first.click()
    expect(page.locator("#word-title bdi")).to_have_text(word)
    visit_every_view(page)
    assert page.locator("img").count() == 0


def test_the_policy_stops_a_script_that_is_not_ours(tab, model, tmp_path):
    (page, faults), path = tab, tmp_path / "report.html"
    write_report(model, path)
    path.write_bytes(path.read_bytes() + b"<script>document.title = 'taken'</script>")
    faults.clear()
    page.goto(path.as_uri())
    assert page.title() == "3 topics in 120 documents"
    assert any("Content Security Policy" in fault for fault in faults)
    assert "default-src 'none'" in page.locator("meta[http-equiv]").get_attribute("content")


@pytest.mark.parametrize(
    "estimator",
    [
        bt.Unigram(0),
        bt.LDA(1, max_iter=1, tol=0, random_state=0, n_jobs=1),
        bt.LDA(2, method="vb", max_iter=20, tol=0, random_state=0, n_jobs=1),
        bt.Mixture(500, max_iter=4, tol=0, random_state=0, n_jobs=1),
    ],
    ids=["unigram", "one topic", "variational", "mostly empty classes"],
)
def test_every_model_and_size_at_phone_width(opened, corpus, estimator):
    model = estimator.fit(corpus)
    page = opened(model, corpus, width=360)
    assert page.locator("#topic-table tbody tr").count() == len(model.topic_word_)
    visit_every_view(page)
    smallest = model.topic_sizes()["size"].idxmin()
    go(page, f"topic/{smallest}")
    assert page.locator("#topic-empty").is_visible() == model.empty_topics_[smallest]


def test_bare_counts_and_a_model_alone(opened, corpus):
    model = bt.LDA(2, max_iter=20, tol=0, random_state=0, n_jobs=1).fit(corpus.counts)
    for documents in (corpus.counts, None):
        page = opened(model, documents)
        visit_every_view(page)
        expect(page.locator("#quoting")).to_have_text("This report quotes no documents.")


def test_a_viewer_with_no_scripts_shows_the_topics(browser, model, tmp_path):
    write_report(model, tmp_path / "report.html")
    with browser.new_context(java_script_enabled=False, offline=True) as context:
        page = context.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        assert ", ".join(words_of(model, 0, 8)) in page.locator("#topic-table").inner_text()
        assert "random_state=0" in page.locator("#fit-view").inner_text()
