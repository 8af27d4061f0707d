"""Every kind of page in one real browser, on a phone and on a desk.

Each kind is a class that makes its page from tiny inputs, and inherits the test of `EveryPage`.
"""

import json
import shlex

import pandas as pd
import pytest

import stovsp
from benchmarks.browser import CHROMIUM, launched, opened
from stovsp.api.schedules import Plan
from stovsp.problem.naming import named_schedule
from stovsp.solvers.prepared import PreparedDay
from tests.helpers import (
    HEADER,
    read_rows,
    run_cli,
    schedule_of,
    shuttle_flights,
    task,
    tiny_day,
    write_files,
)
from tests.report import browsing
from tests.report.browsing import CUT_OFF, DESK, PHONE, Run, gantt, labelled, lane_labels, listed
from tests.report.test_charging import FILES, PLUG, charged_schedule
from tests.report.test_duty_outputs import NAME, checked_duties
from tests.studies import SMALL, study_file
from tests.study.test_suggestions import CROSSED

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or STOVSP_CHROMIUM")
MARKUP = "</script><b>x</b> & 'y'"
LATE = "<i>V1</i>"
BARS = ".gantt > .chart .barlayer .trace:last-child .point path"


@pytest.fixture(scope="module")
def browser():
    with launched() as browser:
        yield browser


@pytest.fixture(scope="class")
def run(request, tmp_path_factory):
    return request.cls.make(tmp_path_factory.mktemp("page"))


@pytest.fixture(scope="class")
def tab(request, run, browser):
    size, touch = request.cls.SCREEN
    with opened(run.page, **size, touch=touch, browser=browser) as tab:
        yield tab


@pytest.fixture
def page(request, tab):
    """As it was when it opened. Any error in its console fails the test."""
    page, faults = tab
    browsing.resize(page, request.cls.SCREEN[0])
    page.locator("[name=all]").evaluate_all("all => all.forEach(button => button.click())")
    yield page
    assert faults == []


def says(page, status):
    gantt(page).get_by_role("status").get_by_text(status, exact=True).wait_for()


def hours(page):
    return [page.locator(f"[name={name}]").input_value() for name in ("from", "to")]


def type_hours(page, **ends):
    for end, time in ends.items():
        page.locator(f"[name={end.rstrip('_')}]").fill(time)
        page.keyboard.press("Enter")


def commanded(folder, *command):
    """The page, the rows of the file and the JSON of one command."""
    page, out = folder / "page.html", folder / "out.csv"
    printed = run_cli(*command, "--out", out, "--report", page, "--json").json
    return page, read_rows(out), printed


def scheduled(folder, title, *command):
    page, rows, printed = commanded(folder, *command)
    contrast = printed["against_today"]
    return Run(page, title, labelled(contrast["plan"], contrast["today"]), rows)


def saved(folder, title, plan):
    plan.save(page := folder / "page.html")
    plan.save(out := folder / "out.csv")
    if contrast := plan.against_today:
        figures = labelled(contrast.plan, contrast.today)
    else:
        figures = labelled(stovsp.evaluate(plan.day, plan).figures)
    return Run(page, title, figures, read_rows(out))


class EveryPage:
    SCREEN = PHONE, True  # its size, and whether it is touched

    def test_it_opens_with_one_answer_cuts_nothing_off_and_agrees_with_its_files(self, page, run):
        assert run.title in page.inner_text("h1")
        assert ". " not in page.inner_text(".answer")
        assert page.evaluate(CUT_OFF) == []
        browsing.swipe_up(page, page.locator(".chart:visible").last)

        browsing.resize(page, DESK)
        assert page.evaluate(CUT_OFF) == []
        page.evaluate("scrollTo(0, 0)")
        assert page.locator(".opening .chart").bounding_box()["y"] < 0.6 * DESK["height"]

        shown = browsing.key_figures(page)
        assert shown
        for label, texts in shown.items():
            assert texts == list(map(browsing.as_written, run.figures[label], texts)), label
        if run.rows:
            self.names_agree(page, run)

    def names_agree(self, page, run):
        owners = browsing.tasks_by(run.rows, run.owner)
        offered = gantt(page).locator("[name=list] option").all_text_contents()[1:]
        assert sorted(offered) == sorted(owners)
        for owner in list(owners)[:3]:
            trips = [row for row in listed(page, owner) if row["id"]]
            assert [(row["id"], row["start"], row["end"]) for row in trips] == [
                (row["task_id"], row["start"], row["end"]) for row in owners[owner]
            ]
            drawn = gantt(page).locator("> .chart .ytick tspan[style*=bold]").all_text_contents()
            assert set(drawn) == {row.get("block", owner) for row in owners[owner]}


def buses(folder):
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
    plan = Plan(PreparedDay(day), named_schedule(day, plan), "test")
    return saved(folder, "Schedule for <img src=x>", plan)


class TestBuses(EveryPage):
    make = staticmethod(buses)

    def test_a_tap_keeps_the_zoom_and_its_details_close(self, page):
        page.get_by_role("button", name="7:00–9:00").tap()
        page.locator(BARS).first.tap(force=True)
        assert "route 7, 7:00" in page.inner_text(".details")
        page.get_by_role("button", name="Close").tap()
        assert page.locator(".details").is_hidden() and hours(page) == ["7:00", "9:00"]

    def test_words_that_a_chart_cuts_off_and_an_error_are_both_noticed(self, page, tab):
        _, faults = tab
        margin = "Plotly.relayout(document.querySelector('.chart'), {'margin.l': 20})"
        page.evaluate(f"{margin}.then(() => console.error('broken'))")
        assert "101 today" in page.evaluate(CUT_OFF)
        assert faults.pop() == "broken"


class TestBusesUnderAMouse:
    SCREEN = DESK, False
    make = staticmethod(buses)

    def test_the_answer_says_what_got_better_and_worse(self, page):
        assert page.inner_text(".answer").startswith(
            "The plan cuts knock-on delay by 15.0 minutes a day with the same 42 vehicles, by "
            "changing 2 of 2 connections, but is worse in "
        )
        assert page.locator(".key-figures .better dt").first.inner_text() == "knock-on minutes"
        assert page.locator(".key-figures .worse dt").first.inner_text() == "route changes"

    def test_changed_blocks_come_first_and_the_rest_are_a_page_away(self, page):
        assert lane_labels(page)[:5] == ["101 today", " plan", "102 today", " plan", "<s>0 same"]
        page.get_by_role("button", name="Next").click()
        assert lane_labels(page) == [f"<s>{i} same" for i in range(16, 36)]

    @pytest.mark.parametrize(
        "ends",
        [{"from_": "23:00", "to": "1:00"}, {"to": "1", "from_": "23"}, {"from_": "23", "to": "25"}],
    )
    def test_hours_that_pass_midnight_end_on_the_next_morning(self, page, ends):
        type_hours(page, **ends)
        says(page, "40 rows from 23:00 to 25:00")

    def test_a_vehicle_is_found_listed_and_printed(self, page, run):
        vehicle = next(row["vehicle"] for row in run.rows if row["task_id"] == "C")
        page.get_by_role("searchbox").fill(vehicle.lower())
        says(page, "1 row")
        steps = page.locator(".list tr td:nth-child(3)").all_text_contents()
        assert steps == ["pull-out", "route 17", "route 7", "pull-in"]
        page.evaluate("void (print = () => dispatchEvent(new Event('beforeprint')))")
        page.get_by_role("button", name="Print this list").click()
        page.emulate_media(media="print")
        on_paper = page.inner_text("body").split()
        page.emulate_media(media="screen")
        page.evaluate("dispatchEvent(new Event('afterprint'))")
        assert vehicle in on_paper and "pull-in" in on_paper and "knock-on" not in on_paper

    def test_changes_are_marked_and_pull_outs_drawn(self, page):
        page.get_by_role("button", name="7:00–9:00").click()
        type_hours(page, from_="6")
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
        type_hours(page, to="2530")
        says(page, "42 rows from 7:00 to 25:30")
        page.get_by_role("button", name="Whole day").click()
        says(page, "42 rows")

    def test_a_search_keeps_to_the_hours_and_the_side_that_are_shown(self, page):
        page.get_by_role("searchbox").fill("7")
        type_hours(page, from_="8.15")
        page.locator("[name=side]").select_option("plan")
        says(page, "1 trip in 1 block from 8:15 to 25:30")
        assert lane_labels(page) == ["102 plan"]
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
        page.get_by_role("searchbox").fill(MARKUP)
        says(page, "1 trip in 2 rows")
        page.get_by_role("button", name="7:00–9:00").click()
        page.locator(BARS).last.click(force=True)
        for label in (page.locator(".hovertext"), page.locator(".details")):
            assert "route <u>17</u>, 8:25 from <i>Central</i>" in label.text_content()
            assert f"{MARKUP}, block 101 in the plan, 102 today" in label.text_content()
        page.get_by_role("button", name="List this vehicle's day").click()
        assert MARKUP in page.inner_text(".list")
        assert page.locator("body :is(td i, .details i, u, s, img)").count() == 0

    def test_printing_draws_every_row(self, page):
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.locator(".sheets > div").count() == 2
        assert page.locator(".sheets .ytick").count() == 44


class TestFlights(EveryPage):
    @staticmethod
    def make(folder):
        """F1 is late, so the aircraft swap at Boise, and each flies most of the other's flights."""
        flights = (
            "F1,6:00,8:30,SEA,BOI,N1\nF2,9:00,9:30,BOI,SEA,N1\nF3,11:00,14:00,SEA,LAX,N1\n"
            "G1,5:00,7:30,SEA,BOI,N2\nG2,10:00,11:00,BOI,LAX,N2\nG3,12:00,15:00,LAX,SEA,N2\n"
        )
        delays = "".join(f"1,{a}{n},{60 * (a + n == 'F1')}\n" for a in "FG" for n in "123")
        day = write_files(
            folder / "airline",
            tasks=HEADER.replace("\n", ",current_vehicle\n") + flights,
            delays=f"scenario,task_id,run_delay\n{delays}",
            day='clock = "local"\ndate = 2026-03-02',
        )
        return scheduled(folder, "airline, 2026-03-02", "schedule", day, "--no-worse")

    def test_rows_have_their_aircrafts_names_and_the_axis_its_zone(self, page, run):
        assert [row["id"] for row in listed(page, "N1")] == ["F1", "G2", "G3"]
        assert lane_labels(page) == ["N1 today", " plan"]
        assert "BOI time (America/Boise)" in page.inner_text(".key")

    def test_an_airport_finds_arrivals_too(self, page):
        for typed, found in (("lax", "3 trips"), ("from LAX", "1 trip"), ("to LAX", "2 trips")):
            page.get_by_role("searchbox").fill(typed)
            says(page, f"{found} in 2 rows")


class TestElectricBuses(EveryPage):
    @staticmethod
    def make(folder):
        day = stovsp.read_day(write_files(folder / "town", **FILES))
        return saved(folder, "town", Plan(PreparedDay(day), charged_schedule(day), "test"))

    def test_a_vehicles_list_has_its_garage_and_its_call(self, page):
        assert [[*row.values()][:5] for row in listed(page, "V")] == [
            ["7:40", "8:00", "pull-out", "Far", "A"],
            ["8:00", "9:00", "trip", "A", "A"],
            ["9:00", "9:05", "empty run", "A", PLUG],
            ["9:05", "9:25", "charge 20 kWh", PLUG, ""],
            ["9:25", "9:30", "empty run", PLUG, "A"],
            ["9:30", "10:00", "trip", "A", "A"],
            ["10:00", "10:20", "pull-in", "A", "Far"],
        ]

    def test_with_no_current_schedule_and_no_scenarios_it_says_so(self, page):
        opening = page.inner_text(".opening")
        assert "no current schedule" in opening and "no delay scenarios" in opening
        assert "on time" not in opening

    def test_the_chart_of_charge_turns_to_the_other_vehicles(self, page):
        chart = page.get_by_role("img", name="Charge", exact=True)
        assert chart.locator(".ytick").count() == 15
        chart.locator(".updatemenu-header").click()
        chart.locator(".updatemenu-dropdown-button").last.click()
        chart.locator(".ytick").nth(2).wait_for(state="detached")
        assert chart.locator(".ytick").count() == 2
        assert page.get_by_text(f"{PLUG}, 60 kW").count() == 1


class TestARetimedDayWithDuties(EveryPage):
    @staticmethod
    def make(folder):
        rows = [
            task("A", 420, 480, route="7", current_vehicle="1"),
            task("B", 480, 540, route="7", current_vehicle="1"),
            task("C", 300, 360, "Y", "Y", route="8", current_vehicle="2"),
        ]
        rules = {"retime": 3, "pull_in_after": 60, "work_rules": "generic", "duty_effort": 0.1}
        day = tiny_day(*rows, delays={"run_delay": {"A": 9, "C": 50}}, **rules)
        return saved(folder, "day", stovsp.schedule(day, policy="current"))

    def test_it_is_drawn_at_its_new_times_under_the_old_ones(self, page):
        assert "moving 2 trips" in page.inner_text(".answer")
        assert all(each in page.inner_text(".opening") for each in ("by 6 minute", "headway by 6"))
        assert lane_labels(page) == ["1 today", " plan", "2 same"]
        traces = page.evaluate("document.querySelector('.gantt > .chart').data")
        starts = {each["name"]: [at[11:16] for at in each["base"]] for each in traces}
        assert starts["today's tasks"] == ["07:00", "08:00"]
        assert starts["tasks"] == ["05:00", "06:57", "08:03"]
        assert (starts["leaves earlier"], starts["leaves later"]) == (["06:57"], ["08:03"])
        assert starts["idle or layover"] == ["07:57"]
        row = page.locator("tr", has_text="3 minutes later")
        assert "8:00 → 8:03" in row.inner_text() and "9:00 → 9:03" in row.inner_text()
        row.tap()
        says(page, "1 trip in 1 row from 7:40 to 9:23")
        assert page.locator(".gantt .status").last.inner_text() == "1 duty"  # which stays as it was


class TestSuggestions(EveryPage):
    @staticmethod
    def make(folder):
        delays = "".join(f"1,{t},{20 * (t in 'AE')}\n" for t in "ABCDEFGHI")
        day = write_files(
            folder / "my town",
            tasks=CROSSED,
            delays=f"scenario,task_id,run_delay\n{delays}",
            day="pull_in_after = 60",
        )
        return scheduled(folder, "Suggested changes for my town", "suggest", day, "--accept", 1)

    def test_the_ticks_give_a_command_that_takes_those_changes(self, page):
        first, second = page.get_by_role("checkbox").all()
        assert first.is_checked() and not second.is_checked()
        first.tap()
        assert "--accept" not in page.inner_text(".command")
        second.tap()
        program, *arguments = shlex.split(page.inner_text(".command pre"))
        assert program == "stovsp" and run_cli(*arguments).json["accepted"] == [2]
        says(page, "5 rows")  # a tick does not lead to the chart


class TestAReplan(EveryPage):
    @staticmethod
    def make(folder):
        trips = "A,6:00,7:00,X,X\nB,7:10,7:45,X,X\nC,6:00,6:50,X,X\nD,7:40,8:20,X,X\n"
        day = write_files(folder / "town", tasks=HEADER + trips)
        plan = f"vehicle,task_id\n{LATE},A\n{LATE},B\nV2,C\nV2,D\n"
        write_files(folder, plan=plan, status="task_id,actual_start\nA,6:40\nC,6:00\n")
        now = "--at", "6:45", "--status", folder / "status.csv"
        page, _, printed = commanded(folder, "replan", day, folder / "plan.csv", *now)
        names = {
            "knock-on minutes to come": "knock_on_minutes",
            "tasks that start late": "late_tasks",
            "latest start, minutes": "latest_start_minutes",
            "longest overrun of a block, minutes": "overrun_minutes",
        }
        after, before = printed["after"], printed["before"]
        figures = {label: (after[name], before[name]) for label, name in names.items()}
        return Run(page, "Re-plan of town at 6:45", labelled(after, before) | figures)

    def test_it_gives_the_orders_that_lead_to_the_new_schedule(self, page, run):
        assert "Decide change 1 by 7:00." in page.inner_text(".lead")
        vehicle = {row["task_id"]: row["vehicle"] for row in read_rows(run.page.parent / "out.csv")}
        assert page.locator("#part-1 td:nth-child(-n+2)").all_text_contents() == [
            *(vehicle["B"], f"Take B, 7:10 from X to X, in place of {LATE}."),
            *(vehicle["D"], "Take D, 7:40 from X to X, in place of V2."),
        ]
        assert LATE in page.locator(".ytick").all_text_contents()

    def test_once_every_task_has_left_it_says_so(self, run, tmp_path):
        folder = run.page.parent
        stovsp.replan(folder / "town", folder / "plan.csv", "9:00").save(tmp_path / "late.html")
        assert "Every task has left" in (tmp_path / "late.html").read_text("utf-8")


class TestDuties(EveryPage):
    @staticmethod
    def make(folder):
        plan = checked_duties()
        plan.save(page := folder / "page.html")
        plan.save(out := folder / "out.csv")
        names = {
            "duties": "duties",
            "hours of pay": "pay_hours",
            "knock-on minutes from reliefs": "relief_knock_on_minutes",
            "overtime hours on the day": "overtime_hours_on_the_day",
            "chance that a duty breaks a rule": "breach_chance",
        }
        figures = {label: (plan.to_dict()[name], None) for label, name in names.items()}
        # A CSV file guards a name such as `=1` with an apostrophe.
        rows = [row | {"duty": row["duty"].removeprefix("'")} for row in read_rows(out)]
        return Run(page, "Drivers' duties for <i>Town", figures, rows, "duty")

    def test_a_row_leads_to_its_duty_and_a_vehicle_to_its_drivers(self, page):
        says(page, "2 duties")
        page.tap("tr[data-tasks]")
        assert lane_labels(page) == [NAME]
        page.get_by_role("searchbox").fill("vehicle c")
        page.locator(".ytick", has_text="D2").wait_for()
        assert lane_labels(page) == ["D2"]


def from_results(result, title, rival, **only):
    """The means of `results.csv`, over the rows that have `only` these values."""
    table = pd.read_csv(result.report.with_name("results.csv"))
    for column, value in only.items():
        table = table[table[column] == value]
    means = table.groupby("policy").mean(numeric_only=True).to_dict("index")
    return Run(result.report, title, labelled(means["learned"], means[rival]))


class TestAStudy(EveryPage):
    @staticmethod
    def make(folder):
        file = study_file(folder, f'title = "{MARKUP}"\n{SMALL}[bound]\nbudget = 50')
        result = stovsp.run_study(file, folder / "out")
        return from_results(result, MARKUP, "deterministic", scored_on="outcomes")

    def test_it_gives_the_finding_first_and_the_details_last(self, page, run):
        summary = json.loads(run.page.with_name("summary.json").read_text("utf-8"))
        assert page.inner_text(".answer") == summary["finding"][0]
        assert page.locator("h2").last.inner_text() == "For specialists"
        assert page.locator("h3").last.inner_text().startswith("Appendix")

    def test_a_term_is_explained_only_at_a_tap(self, page):
        assert page.locator(".terms li:visible, .meaning:visible").count() == 0
        page.locator("dfn", has_text="knock-on").first.tap()
        assert page.inner_text(".meaning").startswith("Knock-on delay is")


class TestASweep(EveryPage):
    @staticmethod
    def make(folder):
        sweeps = """
            [[sweep]]
            setting = "stress"
            values = [{ hours = [7, 19], slow = 0.15, minutes = 6 }]
            [[sweep]]
            setting = "max_vehicles"
            values = [1, 8, 9]
        """
        result = stovsp.run_study(study_file(folder, f'title = "Roads"{SMALL}{sweeps}'), folder)
        table = pd.read_csv(folder / "results.csv").fillna({"setting": ""})
        learned = table[(table["policy"] == "learned") & (table["scored_on"] == "outcomes")]
        means = learned.groupby("setting").mean(numeric_only=True).to_dict("index")
        return Run(result.report, "Roads", labelled(means["stress"], means[""]))


class TestABacktest(EveryPage):
    @staticmethod
    def make(folder):
        records = write_files(folder, flights=shuttle_flights()) / "flights.csv"
        stovsp.import_history(records, out=folder / "airline", rules={"min_turn": 35})
        result = stovsp.backtest(folder / "airline", "2024-09-04", folder / "out", budget=30)
        title = "Back-test of airline ZZ, 2024-09-04 to 2024-09-05"
        return from_results(result, title, "current", scored_on="replay")


class TestRunningTimes(EveryPage):
    @staticmethod
    def make(folder):
        """The one trip has a band of half an hour, with no whole hour inside it."""
        lines = ["date,task_id,route,vehicle,origin,destination,start,end,actual_end"]
        for number in range(1, 30):
            date = f"2026-03-{number:02}"
            lines.append(f"{date},out,{LATE},bus,A,B,13:10,13:40,13:{45 + number % 9}")
            lines.append(f"{date},back,{LATE},bus,B,A,14:00,14:30,14:30")
        records = write_files(folder, trips="\n".join(lines)) / "trips.csv"
        stovsp.import_history(records, out=folder / "town")
        page, _, printed = commanded(folder, "runtimes", folder / "town")
        advised = printed["advised"]
        ours, theirs = (advised["check"]["means"][name] for name in ("advised", "today"))
        names = {"on time": "on_time", "over 5 minutes late": "late"}
        names["over 5 minutes early"] = "early"
        figures = {label: (ours[name], theirs[name]) for label, name in names.items()}
        added = advised["minutes_added"] - advised["minutes_cut"]
        figures["hours of layover"] = (20 - added) / 60, 20 / 60
        figures = labelled(advised["figures"], advised["today"]) | figures
        return Run(page, "Running times of town, 2026-03-01 to 2026-03-29", figures)

    def test_it_names_the_route_and_a_short_band_keeps_its_axis(self, page):
        assert LATE in page.inner_text(".answer")
        assert page.locator("h2").last.inner_text() == f"Route {LATE}"
        cells = page.locator("section").last.locator("td").all_inner_texts()
        assert cells[:4] == ["13:00–13:30", "29", "39/42", "30"]
        ticks = page.locator(".chart").last.locator(".xtick")
        assert ticks.all_text_contents() == ["13:00", "14:00"]
