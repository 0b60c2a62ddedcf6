"""Sequences of interactions with the page, which the tests of each browser run.

A driver has `wait_until(expression)`, `click_at(x, y)`, `set_width(width)` and `reload()`.
"""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from fit_factories import replace_columns, replace_run_metadata
from history_fits import add_allele_counts, add_history
from subclone_fits import GROUP_STATES, GROUP_STATES_B, SUBCLONE_FIT

from copymix_cli.pipeline.constants import get_constants

# Evaluates to a promise of the expression's first truthy value, as JSON. It is rejected after 20 seconds.
POLLING_SCRIPT = """(async () => {
  const $ = (selector) => document.querySelector(selector);
  for (const deadline = Date.now() + 20000; Date.now() < deadline; await new Promise((end) => setTimeout(end, 20))) {
    const value = %s;
    if (value) return JSON.stringify(value);
  }
  throw new Error("the expression stayed falsy");
})()"""
EN_DASH = "\N{EN DASH}"


def _make_scenario_fit():
    """Return SUBCLONE_FIT on hg19, with a history, allele reads, diagnostics and a noisy cell 14.

    The majority profile of clone x has the gain of x.1. Clone y.2 has three copies in the bin of the gene MYCN.
    """
    states, b_states = GROUP_STATES[[1, 3]], GROUP_STATES_B[[1, 3]]
    states[1, 10] = 3
    fit = replace_columns(SUBCLONE_FIT, "profiles", state=states.ravel(), a=(states - b_states).ravel())
    fit = replace_columns(fit, "cells", status=["assigned"] * 14 + ["noisy"], noise=0.1, misfit=[0.1] * 14 + [0.9])
    candidates = {"clone": "x", "ploidy": [1.9, 3.8, 5.7], "score": [0, -80, -900], "chosen": np.arange(3) == 0}
    fit = replace(fit, tables=fit.tables | {"ploidy_candidates": pa.table(pd.DataFrame(candidates))})
    fit = add_allele_counts(add_history(fit, clone_nodes=(2, 4)))
    restarts = [{"elbo": elbo, "clones": 2} for elbo in (-10, -10.0001)]
    return replace_run_metadata(fit, {"genome": "hg19"}, restarts=restarts, constants=get_constants())


SCENARIO_FIT = _make_scenario_fit()


class PageUser:
    """Acts on the page through a driver. Construction closes the cards and resets the zoom."""

    def __init__(self, driver):
        self.driver = driver
        closing_buttons = "document.querySelectorAll('.card:not([hidden]) [id^=close], #zoom-out')"
        self.run_script(f"{closing_buttons}.forEach((button) => button.click())")

    def run_script(self, expression):
        """Evaluate `expression` once, and return its value."""
        return self.driver.wait_until(f"[({expression})]")[0]

    def get_text(self, selector):
        """Return the rendered text of the element, with whitespace collapsed."""
        return " ".join(self.run_script(f"$({json.dumps(selector)}).innerText").split())

    def get_texts(self, selector):
        return self.run_script(f"[...document.querySelectorAll({json.dumps(selector)})].map((e) => e.textContent)")

    def click(self, selector, text=""):
        """Scroll to the first element that matches `selector` and starts with `text`, and click it with the mouse."""
        element = (
            f"[...document.querySelectorAll({json.dumps(selector)})].find((e) => e.textContent.startsWith('{text}'))"
        )
        self.run_script(f"{element}.closest('nav') || {element}.scrollIntoView({{ block: 'center' }})")
        box = self.run_script(f"{element}.getBoundingClientRect()")
        self.driver.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def search(self, query):
        self.run_script(f"$('#search').value = '{query}', $('#search').onkeydown({{ key: 'Enter' }})")

    def select_option(self, selector, label):
        self.run_script(
            f"$('{selector}').selectedIndex = [...$('{selector}').options].findIndex((o) => o.text == '{label}')"
        )
        self.run_script(f"$('{selector}').dispatchEvent(new Event('change'))")

    def get_region(self):
        return self.run_script("$('#region').selectedOptions[0].text")


def compare_a_clone_with_its_subclone(user):
    user.select_option("#first-group", "x")
    user.select_option("#second-group", "x.1")
    assert "1 segment, 21.4% of the genome. x is shown as its founder" in user.get_text("#difference-table")
    assert "x.1 has 1 more" in user.get_text("#difference-table")
    user.select_option("#difference-contig", "1")
    assert "1 segment, 50.0% of chromosome 1." in user.get_text("#difference-table")
    user.select_option("#difference-contig", "2")
    assert "do not differ in copy number or alleles on chromosome 2." in user.get_text("#difference-table")
    user.select_option("#difference-contig", "every chromosome")
    user.select_option("#first-group", "all clones")


def open_a_subclone_from_search_table_tree_and_heatmap(user):
    user.search("x.1")
    card_text = user.get_text("#group-card")
    assert "Cells: 6 Ploidy: 2.10 Stability: 1.00 Evidence: 50 log units Within: x Subclones: inner" in card_text
    assert f"Events since x: gain A 1:30,000,001{EN_DASH}60,000,000" in card_text
    assert user.get_texts("#group-card td button") == [f"cell0000{index}" for index in range(4, 10)]
    assert user.get_texts("#heatmap text")[0].startswith("6 of 15 cells")
    user.run_script("$('#subclones').open = $('#subclone-tree-details').open = true")
    for selector, text, expected_heading in [
        ("#subclones button", "inner", "Subclone inner"),
        ("#subclone-tree text", "x.1", "Subclone x.1"),
        ("#heatmap rect:nth-last-child(1 of .group-link)", "", "Subclone inner"),
        ("#tree text", "y.2", "Clone y.2"),
    ]:
        user.click(selector, text)
        assert user.get_text("#group-name") == expected_heading


def read_why_a_cell_is_noisy(user):
    user.search("cell00014")
    assert "noisy. Its misfit, 0.90 copies, is over the limit of about 0.57." in user.get_text("#cell-details")


def look_up_a_gene_in_a_tetraploid_clone(user):
    user.search("MYCN")
    assert user.get_texts("#gene-card tr:nth-child(2) td")[:4] == ["y.2", "3 (A 1, B 2)", "4", "loss"]
    color = user.run_script("$('#gene-card tr:nth-child(2) .copy-number').style.backgroundColor")
    assert color == "rgb(158, 202, 225)"  # that of one copy


def sort_the_cell_list(user):
    user.select_option("#status-filter", "assigned")
    reads = SCENARIO_FIT.cells[:14].set_index("cell_id")["reads"]
    for is_ascending in (True, False):
        user.click("#cell-list th button", "Reads")
        assert user.get_texts("#cell-list td button") == reads.sort_values(ascending=is_ascending).index.tolist()


def search_for_an_arm_a_position_and_megabases(user):
    for query, expected_region in [
        ("1:20-30", f"1:20,000,000{EN_DASH}30,000,000"),
        ("2p", "2"),  # all of its bins are on the short arm
        ("1:2000-3000", f"1:2,000{EN_DASH}3,000"),
        ("1:28,000,001", f"1:22,000,001{EN_DASH}34,000,001"),
    ]:
        user.search(query)
        assert user.get_region() == expected_region


def go_back_to_a_table_and_reload_a_zoom(user):
    user.click("nav a", "Clones")
    user.run_script("$('#difference-table button').scrollIntoView({ block: 'center' })")
    table_scroll_y = user.run_script("scrollY")
    user.click("#difference-table button")
    zoomed_region = user.get_region()
    assert zoomed_region.startswith("1:")
    assert user.run_script("scrollY") < table_scroll_y
    user.run_script("history.back()")
    user.driver.wait_until("$('#region').value === ''")
    assert abs(user.run_script("scrollY") - table_scroll_y) < 1
    user.run_script("history.forward()")
    user.driver.wait_until("$('#region').value !== ''")
    user.driver.reload()
    user.driver.wait_until("document.body.dataset.state")
    assert user.get_region() == zoomed_region


def read_the_diagnostic_axes(user):
    mark_heights = user.run_script(
        "[...document.querySelectorAll('[data-chart=ploidy] .dots')].map((e) => e.getBBox().height)"
    )
    assert max(mark_heights) > 40  # pixels between the two rivals
    assert "-0" not in user.get_texts("[data-chart=restarts] text")


def open_a_cell_from_the_tree_of_cells(user):
    user.click("#cell-tree-details summary")
    user.driver.wait_until("$('#cell-tree .dots')")
    user.run_script("$('#cell-tree').scrollIntoView({ block: 'center' })")
    # Of the cells of y.2, cell 13 is the last and has the most events.
    x, y = user.run_script(
        """((dots) => {
          const { x, y, width, height } = dots.getBBox();
          const point = new DOMPoint(x + width, y + height).matrixTransform(dots.getScreenCTM());
          return [point.x, point.y];
        })(document.querySelectorAll('#cell-tree .dots')[1])"""
    )
    user.driver.click_at(x, y)
    assert user.driver.wait_until("!$('#cell-card').hidden && $('#cell-name').textContent") == "Cell cell00013"
    user.click("#cell-tree-details summary")


def read_the_rates(user):
    assert user.get_text("#rate-table thead").endswith("Chromosome Arm Segment")
    assert user.get_text("#rate-table tbody tr:last-child").startswith("y.2 q 4 0.25 (0.01 to 1.39)")


def show_measured_baf(user):
    user.select_option("#layer", "Measured B allele fraction")
    assert {"BAF", "0.5"} <= set(user.get_texts("#heatmap text"))
    user.run_script("$('#heatmap').scrollIntoView({ block: 'center' })")
    box = user.run_script("$('#heatmap .plot-area').getBoundingClientRect()")
    user.driver.click_at(box["x"] + box["width"] * 65 / 140, box["y"] + box["height"] * 12.5 / 16)
    assert user.driver.wait_until("!$('#cell-card').hidden && $('#cell-name').textContent") == "Cell cell00012"
    assert user.run_script("$('#cell-profile .baf-panel .dots').getAttribute('d')").count("M") == 12
    user.select_option("#layer", "Each cell\\'s calls")


def read_descriptions_on_a_narrow_screen(user):
    user.search("cell00014")
    user.driver.set_width(390)
    user.driver.wait_until("innerWidth === 390")
    for selector in ("#clone-table td", "#cell-card td"):
        right_edges = f"[...document.querySelectorAll('{selector}')].map((e) => e.getBoundingClientRect().right)"
        assert max(user.run_script(right_edges)) <= 390
    assert "Twice the ploidy" in user.get_text("#clone-table")
    user.driver.set_width(800)


SCENARIOS = [
    compare_a_clone_with_its_subclone,
    open_a_subclone_from_search_table_tree_and_heatmap,
    read_why_a_cell_is_noisy,
    look_up_a_gene_in_a_tetraploid_clone,
    sort_the_cell_list,
    search_for_an_arm_a_position_and_megabases,
    go_back_to_a_table_and_reload_a_zoom,
    read_the_diagnostic_axes,
    open_a_cell_from_the_tree_of_cells,
    read_the_rates,
    show_measured_baf,
    read_descriptions_on_a_narrow_screen,
]
