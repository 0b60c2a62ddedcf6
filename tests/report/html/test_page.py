"""The HTML report's content and interactions, in Chromium with the network disabled."""

import base64
import io
import json
import shutil
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from fit_factories import (
    make_capped_amplification_fit,
    make_fit,
    make_three_clone_fit,
    make_uniform_bins,
    replace_columns,
)
from matplotlib.image import imread
from page_factories import MARKUP_TEXT, write_test_page
from page_scenarios import POLLING_SCRIPT, SCENARIO_FIT, SCENARIOS, PageUser
from playwright.sync_api import expect, sync_playwright
from subclone_fits import CELL_STATES, SUBCLONE_FIT

from copymix_cli.io.fit_directory import read_fit
from copymix_cli.report import palette

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser")
FORMAT_1_FIT_PATH = Path(__file__).parents[3] / "test_data" / "format_1" / "fit_parquet"
TIMEOUT_MILLISECONDS = 20_000  # for busy machines; a passing assertion does not wait
EN_DASH = "\N{EN DASH}"

# The heatmap of SUBCLONE_FIT.
BIN_COUNT = 140
ASSIGNED_CELL_COUNT = 14
ROW_COUNT = 16  # the assigned cells, a gap, and the cell in S phase


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM_PATH:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=["--disable-background-networking"])


@contextmanager
def open_tab(browser, width=1400, **device_options):
    """Yield a new tab. On exit, assert that its pages logged no error and made no HTTP request."""
    errors = []
    with browser.new_page(viewport={"width": width, "height": 1000}, offline=True, **device_options) as tab:
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("console", lambda message: message.type == "error" and errors.append(message.text))
        tab.on("request", lambda request: request.url.startswith("http") and errors.append(request.url))
        yield tab
    assert errors == []


def load_page(tab, path):
    """Return `tab` once it has rendered the page at `path`."""
    tab.goto(path.as_uri())
    tab.wait_for_selector("body[data-state=ready]")
    return tab


@pytest.fixture(scope="module")
def tab(browser):
    """A tab for the tests that load a page of their own. A new tab for each would take most of their time."""
    with open_tab(browser) as tab:
        yield tab


@pytest.fixture(scope="module")
def subclone_page_path(tmp_path_factory):
    return write_test_page(SUBCLONE_FIT, tmp_path_factory.mktemp("page"))


@pytest.fixture(scope="module")
def page_and_initial_view(browser, subclone_page_path):
    with open_tab(browser) as tab:
        yield load_page(tab, subclone_page_path), tab.evaluate("history.state")


@pytest.fixture
def page(page_and_initial_view):
    """The shared page of SUBCLONE_FIT, reset to its initial view and scroll position."""
    page, initial_view = page_and_initial_view
    restore_view = "state => { history.pushState(state, ''); dispatchEvent(new PopStateEvent('popstate', { state })) }"
    page.evaluate(restore_view, initial_view)
    page.evaluate("scrollTo(0, 0)")
    return page


def get_heatmap_point(page, x_fraction, y_fraction):
    """Return the viewport coordinates of a point given as fractions of the heatmap's width and height."""
    box = page.locator("#heatmap .plot-area").bounding_box()
    return box["x"] + x_fraction * box["width"], box["y"] + y_fraction * box["height"]


def hover_heatmap(page, x_fraction, y_fraction):
    """Move the mouse to a point of the heatmap, and return the tooltip's locator."""
    page.mouse.move(*get_heatmap_point(page, x_fraction, y_fraction))
    return page.locator("#tooltip")


def drag_heatmap(page, start, end):
    """Drag the mouse between two (x_fraction, y_fraction) points of the heatmap."""
    page.mouse.move(*get_heatmap_point(page, *start))
    page.mouse.down()
    page.mouse.move(*get_heatmap_point(page, *end), steps=2)
    page.mouse.up()


def submit_search(page, query):
    page.fill("#search", query)
    page.press("#search", "Enter")


def get_table_rows(page, selector):
    """Return the text of each table row under `selector`, with whitespace collapsed."""
    return [" ".join(row.split()) for row in page.locator(f"{selector} tbody tr").all_inner_texts()]


def get_heatmap_colors(page):
    """Return the [rows, bins] hex colour at the centre of each bin of the heatmap; empty where it is transparent."""
    png_bytes = base64.b64decode(page.get_attribute("#heatmap .cell-image", "href").partition(",")[2])
    pixels = np.rint(255 * imread(io.BytesIO(png_bytes))).astype(np.uint8)
    bin_centers = ((np.arange(BIN_COUNT) + 0.5) * pixels.shape[1] / BIN_COUNT).astype(int)
    return np.array(
        [[f"#{bytes(rgb).hex().upper()}" if alpha else "" for *rgb, alpha in row] for row in pixels[:, bin_centers]]
    )


def test_heatmap_colors_match_the_cell_calls(page):
    labels = np.where(CELL_STATES > 20, "20+", np.nan_to_num(CELL_STATES, nan=-1).astype(int).astype(str))
    expected = [[palette.STATE_COLORS.get(label, "") for label in row] for row in labels[:ASSIGNED_CELL_COUNT]]
    assert sorted(get_heatmap_colors(page)[:ASSIGNED_CELL_COUNT].tolist()) == sorted(expected)


def test_allelic_layer_distinguishes_loh_of_each_haplotype(page):
    page.select_option("#layer", "alleles")
    a_color, b_color = (palette.ALLELIC_STATE_COLORS[f"{haplotype} only (LOH)"] for haplotype in "AB")
    assert get_heatmap_colors(page)[:, 100].tolist() == [a_color] * 10 + [b_color] * 4 + [""] * 2


def test_tooltip_reports_unclipped_call_and_measured_copies(page):
    tooltips = {hover_heatmap(page, 20.5 / BIN_COUNT, (row + 0.5) / ROW_COUNT).inner_text() for row in (7, 8, 9)}
    region = f"1:20,000,001{EN_DASH}21,000,000"
    assert f"cell00009\ninner · q\n{region}\nCalled: 400 copies (A 399, B 1)\nMeasured: 400.0 copies" in tooltips
    expect(hover_heatmap(page, 5.5 / BIN_COUNT, 0.1)).to_contain_text("Masked")


def test_click_opens_the_cell_card_with_clone_calls_and_metrics(page):
    cell_id = hover_heatmap(page, 0.5, 11.5 / ROW_COUNT).inner_text().split()[0]
    page.mouse.click(*get_heatmap_point(page, 0.5, 11.5 / ROW_COUNT))
    expect(page.locator("#cell-card")).to_contain_text(cell_id)
    expect(page.locator("#cell-card")).to_contain_text("Calls of clone y.2")
    expect(page.locator("#cell-card tr", has_text="Noise").first).to_contain_text("Scatter between neighbouring bins")


def test_cell_profile_breaks_at_masked_bin_and_labels_clipped_peak(page):
    submit_search(page, "CELL00008")
    expect(page.locator("#cell-card .peak-label")).to_have_text("200")
    line_count = page.get_attribute("#cell-card .call-lines", "d").count("M")
    assert line_count == 6  # four on contig 1, and one on each other contig


def test_gene_search_ranks_exact_then_prefix_then_substring_matches(page):
    page.fill("#search", "myc")
    expect(page.locator("#search-results button")).to_have_text(["MYCgene", "MYCNgene", "CMYCgene"])
    page.press("#search", "Enter")
    assert get_table_rows(page, "#gene-card") == ["x 2 (A 1, B 1) 2 none 2.0 0 0", "y.2 4 (A 2, B 2) 4 none 4.0 25 0"]
    page.fill("#search", "nothing")
    expect(page.locator("#search-results")).to_contain_text("No cell, clone, gene or region")


def test_differences_of_compared_groups_are_listed_and_marked(page):
    page.select_option("#first-group", label="x")
    assert get_table_rows(page, "#differences")[1].endswith("y.2 has 1 more; LOH of opposite haplotypes")
    page.select_option("#second-group", label="x.1")
    assert get_table_rows(page, "#differences") == [
        f"1:30,000,001{EN_DASH}60,000,000 30.0 2 (A 1, B 1) 3 (A 2, B 1) x.1 has 1 more AMP CMYC"
    ]
    marker_box = page.locator("#heatmap .difference-marker").bounding_box()
    plot_box = page.locator("#heatmap .plot-area").bounding_box()
    offset_and_width = np.array([marker_box["x"] - plot_box["x"], marker_box["width"]])
    assert offset_and_width / plot_box["width"] == pytest.approx(30 / BIN_COUNT, abs=0.002)


def test_row_zoom_centers_labels_on_their_visible_rows(page):
    drag_heatmap(page, (0.5, 7.2 / ROW_COUNT), (0.5, 13.8 / ROW_COUNT))
    labels, plot_box = page.locator("#heatmap .row-labels text"), page.locator("#heatmap .plot-area").bounding_box()
    expect(labels).to_have_text(["inner", "y.2"])
    label_boxes = [label.bounding_box() for label in labels.all()]
    y_fractions = [(box["y"] + box["height"] / 2 - plot_box["y"]) / plot_box["height"] for box in label_boxes]
    assert y_fractions == pytest.approx([1.5 / 7, 5 / 7], abs=0.02)


def test_region_zoom_shows_megabase_ticks_and_is_reset_by_back_or_double_click(page):
    drag_heatmap(page, (50.5 / BIN_COUNT, 0.5), (70.5 / BIN_COUNT, 0.5))
    assert page.inner_text("#region option:checked").startswith("1:50,")
    axis_labels = set(page.locator("#heatmap .genome-axis text").all_text_contents())
    assert {"56", "10", "Chromosome 1 (Mb)", "Chromosome 2 (Mb)"} <= axis_labels
    page.go_back()
    expect(page.locator("#region")).to_have_value("")
    submit_search(page, "X:2-5Mb")
    page.mouse.dblclick(*get_heatmap_point(page, 0.5, 0.5))
    expect(page.locator("#region")).to_have_value("")


def test_focusing_navigation_controls_preserves_scroll_position(page):
    page.evaluate("scrollTo(0, 900)")
    menu_box = page.locator("#region").bounding_box()
    page.mouse.click(menu_box["x"] + 9, menu_box["y"] + 9)
    page.keyboard.press("Escape")
    page.focus("#search")
    assert page.evaluate("scrollY") == 900


def test_downloaded_heatmap_contains_current_view_and_legend(page):
    page.select_option("#region", label="2")
    file_contents = {}
    for file_format in ("svg", "png"):
        with page.expect_download() as download:
            page.click(f"[data-save=heatmap][data-format={file_format}]")
        file_contents[file_format] = download.value.path().read_bytes()
    assert all(text in file_contents["svg"] for text in (b">Copies<", b">20+<", b">Chromosome 2 (Mb)<"))
    pixels = np.rint(255 * imread(io.BytesIO(file_contents["png"]))[::3, ::3, :3])

    def get_pixel_fraction(state_label):
        return (pixels == tuple(bytes.fromhex(palette.STATE_COLORS[state_label][1:]))).all(axis=2).mean()

    # Most cells have state 1 on contig 2. State 6 occurs only in the legend.
    assert get_pixel_fraction("1") > 0.2 > get_pixel_fraction("6") > 0


@pytest.mark.parametrize("viewport_width", [390, 683])
def test_mobile_layout_fits_the_viewport_and_touch_scrolls(browser, subclone_page_path, viewport_width):
    with open_tab(browser, viewport_width, is_mobile=True, has_touch=True) as tab:
        page = load_page(tab, subclone_page_path)
        assert page.evaluate("[document.documentElement.scrollWidth, visualViewport.scale]") == [viewport_width, 1]
        x, y = get_heatmap_point(page, 0.5, 0.9)
        cdp_session = page.context.new_cdp_session(page)
        for step, event_type in enumerate(["touchStart", *["touchMove"] * 4, "touchEnd"]):
            touch_points = [] if event_type == "touchEnd" else [{"x": x, "y": y - 40 * step}]
            cdp_session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": touch_points})
        page.wait_for_function("() => scrollY > 50")
        expect(page.locator("#zoom-out")).to_be_disabled()


def test_markup_in_names_is_escaped_and_low_stability_has_a_badge(tab, tmp_path):
    cell_ids = [f"{index:02}{MARKUP_TEXT}" for index in range(30)]
    fit = make_three_clone_fit(
        contigs=("1", f"2{MARKUP_TEXT}", "X"), names=cell_ids, samples=[MARKUP_TEXT, "b"] * 15, noise=0
    )
    fit = replace_columns(fit, "clones", stability=[1, 0.5, 1])
    page = load_page(tab, write_test_page(fit, tmp_path))
    expect(page.locator("h1")).to_have_text(MARKUP_TEXT)
    expect(page.locator("#heatmap .genome-axis")).to_contain_text(f"2{MARKUP_TEXT}")
    expect(page.locator("#differences .gene-list").first).to_contain_text(f"gene{MARKUP_TEXT}")
    expect(page.locator("#clone-table tr", has=page.locator(".badge"))).to_contain_text("C2")
    submit_search(page, "29</")
    expect(page.locator("#cell-profile")).to_contain_text(cell_ids[29])


def test_copy_neutral_loh_is_listed_as_a_difference(tab, tmp_path):
    minor_copies = np.array([[1, 1, 1, 1], [1, 0, np.nan, 1]])
    fit = make_fit(np.full((2, 4), 2.0), make_uniform_bins({"1": 4}), [0, 1], minor=minor_copies)
    page = load_page(tab, write_test_page(fit, tmp_path))
    page.select_option("#first-group", label="C1")
    expected_row = f"1:1,000,001{EN_DASH}2,000,000 1.0 2 (1+1) 2 (2+0, LOH) copy-neutral LOH in C2 only"
    assert get_table_rows(page, "#differences") == [expected_row]


@pytest.mark.parametrize(
    ("sex", "expected_calls"),
    [("male", "1 (1+0) 2 (2+0) C2 has 1 more"), ("female", "1 (1+0, LOH) 2 (2+0, LOH) C2 has 1 more; LOH in both")],
)
def test_x_of_one_haplotype_is_loh_only_in_a_female(tab, tmp_path, sex, expected_calls):
    states, minor_copies = np.array([[2.0, 2, 1, 1], [2, 2, 1, 2]]), np.array([[1, 1, 0, 0]] * 2)
    fit = make_fit(states, make_uniform_bins({"1": 2, "X": 2}), [0, 1], minor=minor_copies)
    fit.run["sex"] = sex
    page = load_page(tab, write_test_page(fit, tmp_path))
    page.select_option("#first-group", label="C1")
    assert get_table_rows(page, "#differences") == [f"X:1,000,001{EN_DASH}2,000,000 1.0 {expected_calls}"]


def test_capped_amplification_displays_its_measured_copy_number(tab, tmp_path):
    page = load_page(tab, write_test_page(make_capped_amplification_fit(), tmp_path))
    expect(hover_heatmap(page, 30.5 / 60, 0.5)).to_contain_text("91.0 copies")
    submit_search(page, "AMP")
    assert get_table_rows(page, "#gene-card") == ["C1 91 5 gain 91.0"]


@pytest.mark.parametrize(
    "fit",
    [make_fit(np.array([[2.0]]), make_uniform_bins({"1": 1}), [0]), read_fit(FORMAT_1_FIT_PATH)],
    ids=["one cell and one bin", "format 1"],
)
def test_minimal_and_format_1_fits_render(tab, tmp_path, fit):
    page = load_page(tab, write_test_page(fit, tmp_path))
    assert hover_heatmap(page, 0.5, 0.01).inner_text().split()[0] in fit.cells["cell_id"].tolist()


def test_search_and_cell_list_cover_20000_cells(tab, tmp_path):
    fit = make_fit(np.array([[2.0] * 9, [3.0] * 9]), make_uniform_bins({"1": 9}), np.arange(20_000) % 3 - 1)
    page = load_page(tab, write_test_page(fit, tmp_path))
    submit_search(page, "cell12347")
    expect(page.locator("#cell-card .attributes")).to_contain_text("Clone: C2")
    page.select_option("#status-filter", "assigned")
    page.click("#cell-list >> text=Next")
    expect(page.locator("#cell-list")).to_contain_text(f"101{EN_DASH}200 of 13,333 cells")
    assert page.locator("#cell-list tbody tr").count() == 100
    reads = fit.cells.query("status == 'assigned'").set_index("cell_id")["reads"]
    for expected_cell in (reads.idxmin(), reads.idxmax()):
        page.click("#cell-list th >> text=Reads")
        assert page.inner_text("#cell-list tbody td >> nth=0") == expected_cell


@pytest.fixture(scope="module")
def scenario_driver(tab, tmp_path_factory):
    """A driver of the page of SCENARIO_FIT. It narrows `tab`, so its tests follow the others that use that tab."""
    page = load_page(tab, write_test_page(SCENARIO_FIT, tmp_path_factory.mktemp("scenarios")))
    page.set_viewport_size({"width": 800, "height": 1000})
    return SimpleNamespace(
        wait_until=lambda expression: json.loads(page.evaluate(POLLING_SCRIPT % expression)),
        set_width=lambda width: page.set_viewport_size({"width": width, "height": 1000}),
        reload=page.reload,
        click_at=page.mouse.click,
    )


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(scenario_driver, scenario):
    scenario(PageUser(scenario_driver))


def test_page_of_1000_noisy_cells_is_under_10_megabytes(tmp_path):
    states = np.repeat(np.random.default_rng(0).integers(1, 8, (4, 65)), 100, axis=1).astype(float)
    fit = make_fit(states, make_uniform_bins({"1": 6500}), np.arange(1000) % 4, noise=3)
    assert write_test_page(fit, tmp_path).stat().st_size < 10**7
