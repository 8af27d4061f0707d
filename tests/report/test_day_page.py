"""A day's page, used in a real browser."""

import pytest

import stovsp
from benchmarks.browser import CHROMIUM, opened
from stovsp.problem.naming import named_schedule
from stovsp.report.day.page import day_page
from stovsp.report.page import Item, Part
from stovsp.solvers.prepared import PreparedDay
from stovsp.study.today import against_today
from tests.helpers import schedule_of, task, tiny_day

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or STOVSP_CHROMIUM")
MARKUP = "</script><b>x</b> & 'y'"
BARS = ".gantt > .chart .barlayer .trace:last-child .point path"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """Blocks 101 and 102 trade their second trips, which spares C 15 minutes. 40 others stay."""
    hub = {"origin_name": "<i>Central</i> Transit Center, Chemistry Building"}
    night = {"route": "r151", "route_name": "N", "route_long_name": "Night Owl"}
    rows = [
        task("A", 420, 480, route="7", current_vehicle="101", **hub),
        task("B", 425, 450, route="17", current_vehicle="102", **hub),
        task("C", 485, 540, route="7", current_vehicle="101", **hub),
        task(MARKUP, 505, 560, route="<u>17</u>", current_vehicle="102", **hub),
        *(task(f"n{i}", 1020 + i, 1500, current_vehicle=f"<s>{i}", **night) for i in range(40)),
    ]
    delays = {"run_delay": {"A": [20, 20]}}
    day = tiny_day(*rows, delays=delays, name="<img src=x>", pull_in_after=60)
    plan = schedule_of(["A", MARKUP], "BC", *([f"n{i}"] for i in range(40))).on(day.tasks)
    prepared, plan = PreparedDay(day), named_schedule(day, plan)
    extra = Part("Extra", [], [Item(table=(["change"], [["one"]]), row_tasks=[[MARKUP]])])
    page = day_page(prepared, plan, "test", against_today(prepared, plan, day.scenarios), [extra])
    path = tmp_path_factory.mktemp("page") / "day.html"
    path.write_text(page, encoding="utf-8")
    return path


@pytest.fixture(scope="class")
def desktop(path):
    with opened(path) as (page, faults):
        yield page
        assert faults == []


def labels(page):
    return page.locator(".gantt > .chart .ytick").all_text_contents()


def hours(page):
    return [page.locator(f"[name={name}]").input_value() for name in ("from", "to")]


def says(page, status):
    page.get_by_role("status").get_by_text(status, exact=True).wait_for(timeout=10_000)


class TestOnADesktop:
    @pytest.fixture
    def page(self, desktop):
        desktop.locator("[name=all]").dispatch_event("click")
        return desktop

    def test_the_headline_says_what_got_better_and_worse(self, page):
        better, worse, advice, changed = page.locator(".verdict").all_inner_texts()
        assert "knock-on minutes from 15.0 to 0.0" in better
        assert worse.startswith("Worse: route changes from 1 to 2; connections between routes that")
        assert advice == "With no allowance, --like-today keeps today's practices."
        assert changed == "It changes 2 of today's 2 connections."

    def test_changed_blocks_come_first_and_the_rest_are_a_page_away(self, page):
        assert labels(page)[:5] == ["101 today", " plan", "102 today", " plan", "<s>0 same"]
        page.get_by_role("button", name="Next").click()
        assert labels(page) == [f"<s>{i} same" for i in range(26, 40)]

    def test_changes_are_marked_and_pull_outs_drawn(self, page):
        page.get_by_role("button", name="7:00–9:00").click()
        page.locator("[name=from]").fill("6")
        page.keyboard.press("Enter")
        says(page, "2 rows from 6:00 to 9:00")
        trips, moved, pulls, new = (
            page.locator(selector).evaluate_all("all => all.map(e => e.getBoundingClientRect())")
            for selector in (
                BARS,
                ".gantt .barlayer path[style*='fill: rgb(131, 64, 212)']",
                ".gantt .barlayer path[style*='fill: rgb(0, 122, 90)']",
                ".gantt .scatterlayer .point",
            )
        )
        starts = [pytest.approx(trip["left"], abs=2) for trip in trips]
        assert sorted(mark["left"] for mark in moved) == [starts[2]] * 2 + [starts[3]] * 2
        assert sorted(mark["x"] + mark["width"] / 2 for mark in new) == starts[2:]
        assert sorted(bar["right"] for bar in pulls)[:4] == [starts[0]] * 2 + [starts[1]] * 2
        assert all(bar["width"] > 20 for bar in pulls)

    @pytest.mark.parametrize(
        ("typed", "status"),
        [
            ("7", "2 trips in 2 rows"),
            ("route n", "40 trips in 40 rows"),
            ("route r151", "40 trips in 40 rows"),
            ("night owl", "40 trips in 40 rows"),
            ("route owl", "40 trips in 40 rows"),
            ("Block 102", "1 row"),
            ("n39", "1 trip in 1 row"),
            ("central 07:05", "1 trip in 1 row"),
            (MARKUP, "1 trip in 2 rows"),
            ("route 9", "Nothing has that name."),
        ],
    )
    def test_a_name_is_found_by_typing_it(self, page, typed, status):
        page.get_by_role("searchbox").fill(typed)
        says(page, status)

    def test_zooming_to_the_morning_peak_and_back(self, page):
        whole = page.locator(BARS).first.bounding_box()["width"]
        page.get_by_role("button", name="7:00–9:00").click()
        says(page, "2 rows from 7:00 to 9:00")
        assert page.locator(BARS).first.bounding_box()["width"] > 8 * whole
        page.locator("[name=to]").fill("2530")
        page.keyboard.press("Enter")
        says(page, "42 rows from 7:00 to 25:30")
        page.get_by_role("button", name="Whole day").click()
        says(page, "42 rows")

    def test_a_search_keeps_to_the_hours_and_the_side_that_are_shown(self, page):
        page.get_by_role("searchbox").fill("7")
        page.locator("[name=from]").fill("8.15")
        page.keyboard.press("Enter")
        page.locator("[name=side]").select_option("plan")
        says(page, "1 trip in 1 block from 8:15 to 25:30")
        assert labels(page) == ["102 plan"]
        page.locator("[name=side]").select_option("")

    def test_dragging_zooms_and_a_double_click_goes_back(self, page):
        page.locator(BARS).first.scroll_into_view_if_needed()
        bar, whole = page.locator(BARS).first.bounding_box(), hours(page)
        page.mouse.move(bar["x"], bar["y"])
        page.mouse.down()
        page.mouse.move(bar["x"] + bar["width"], bar["y"], steps=3)
        page.mouse.up()
        page.get_by_role("status").get_by_text("2 rows from").wait_for()
        assert page.locator(BARS).first.bounding_box()["width"] > 10 * bar["width"]
        page.mouse.dblclick(bar["x"], bar["y"])
        says(page, "42 rows")
        assert hours(page) == whole

    def test_a_row_leads_to_its_trip_and_back(self, page):
        row = page.locator("tr", has_text="route 7, 8:05 from <i>Central</i>").first
        row.click()
        says(page, "1 trip in 2 rows from 7:05 to 10:00")
        assert 0 <= page.locator(".gantt").bounding_box()["y"] < 50
        page.get_by_role("button", name="Back to the table").click()
        assert 0 < row.bounding_box()["y"] < 900

    def test_users_text_stays_text(self, page):
        page.get_by_role("cell", name="one", exact=True).click()
        page.locator(BARS).last.click(force=True)
        for label in (page.locator(".hovertext"), page.locator(".details")):
            assert "route <u>17</u>, 8:25 from <i>Central</i>" in label.text_content()
            assert f"{MARKUP}, block 101 in the plan, 102 today" in label.text_content()
        assert page.locator("h1").inner_text() == "Schedule for <img src=x>"
        assert page.locator("body :is(i, u, s, img)").count() == 0

    def test_printing_draws_every_row(self, page):
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.locator(".sheets > div").count() == 2
        assert page.locator(".sheets .ytick").count() == 44


def test_a_phone_shows_everything_and_a_finger_on_the_chart_scrolls(path):
    with opened(path, 360, 740, touch=True) as (page, faults):
        boxes = "[document.documentElement, ...document.querySelectorAll('.scroll')]"
        assert page.evaluate(f"{boxes}.every(box => box.scrollWidth <= box.clientWidth)")
        page.get_by_role("button", name="7:00–9:00").tap()
        page.locator(BARS).first.tap(force=True)
        assert "route 7, 7:00" in page.locator(".details").inner_text()
        page.get_by_role("button", name="Whole day").tap()
        page.evaluate("document.querySelector('.chart').scrollIntoView()")
        top, screen = page.evaluate("scrollY"), page.context.new_cdp_session(page)
        for kind, y in [("Start", 400), *(("Move", y) for y in range(380, 180, -20)), ("End", 0)]:
            points = [{"x": 200, "y": y}] if y else []
            screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        page.wait_for_function(f"scrollY > {top} + 100", timeout=10_000)
        assert faults == []


def test_a_day_with_no_current_schedule_and_no_scenarios_says_so(tmp_path):
    stovsp.schedule(tiny_day(task("A", 0, 10), task("B", 5, 20))).save(tmp_path / "day.html")
    with opened(tmp_path / "day.html") as (page, faults):
        lead = page.locator(".lead").inner_text()
        assert "no current schedule" in lead and "no delay scenarios" in lead
        assert labels(page) == ["V1", "V2"] and "on time" not in page.locator("table").inner_text()
        assert faults == []


def test_a_retimed_plan_is_drawn_at_its_new_times_under_the_old_ones(tmp_path):
    rows = [
        task(t, at, at + 60, route="7", current_vehicle="1") for t, at in (("A", 420), ("B", 480))
    ]
    rows.append(task("C", 300, 360, "Y", "Y", route="8", current_vehicle="2"))
    day = tiny_day(*rows, delays={"run_delay": {"A": 9, "C": 50}}, retime=3, pull_in_after=60)
    stovsp.schedule(day, policy="current").save(tmp_path / "day.html")
    with opened(tmp_path / "day.html") as (page, faults):
        headline = page.locator(".verdict").all_inner_texts()[-1]
        assert all(words in headline for words in ("moves 2 ", "by 6 minute", "headway by 6"))
        assert labels(page) == ["1 today", " plan", "2 same"]
        traces = page.evaluate("document.querySelector('.gantt > .chart').data")
        starts = {each["name"]: [at[11:16] for at in each["base"]] for each in traces}
        assert starts["today's tasks"] == ["07:00", "08:00"]
        assert starts["tasks"] == ["05:00", "06:57", "08:03"]
        assert (starts["leaves earlier"], starts["leaves later"]) == (["06:57"], ["08:03"])
        assert starts["idle or layover"] == ["07:57"]
        row = page.locator("tr", has_text="3 minutes later")
        assert "8:00 → 8:03" in row.inner_text() and "9:00 → 9:03" in row.inner_text()
        page.locator("[name=find]").fill("8:03")
        says(page, "1 trip in 1 row")
        assert faults == []
