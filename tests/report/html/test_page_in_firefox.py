"""The HTML report in Firefox, offline. Playwright cannot control an unpatched Firefox, so this uses WebDriver BiDi."""

import itertools
import json
import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.image import imread
from page_factories import write_test_page
from page_scenarios import POLLING_SCRIPT, SCENARIO_FIT, SCENARIOS, PageUser
from websockets.sync.client import connect

from copymix_cli.report import palette

FIREFOX_PATH = shutil.which("firefox-esr") or shutil.which("firefox")
PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.shield.optoutstudies.enabled": False,
    "nimbus.rollouts.enabled": False,
    "browser.download.folderList": 2,  # download to `browser.download.dir`
    "browser.download.alwaysOpenPanel": False,
}
TIMEOUT_SECONDS = 60  # for busy machines
POINTER_DOWN = {"type": "pointerDown", "button": 0}
POINTER_UP = {"type": "pointerUp", "button": 0}


class BidiSession:
    """A minimal WebDriver BiDi client for the browser's first tab. It collects the parameters of events in `events`."""

    def __init__(self, websocket):
        self.websocket, self.command_ids, self.events = websocket, itertools.count(), []
        self.send_command("session.new", capabilities={})
        self.send_command("session.subscribe", events=["log.entryAdded"])
        self.context_id = self.send_command("browsingContext.getTree")["contexts"][0]["context"]

    def send_command(self, method, **params):
        """Send a command, wait for its response, and return its result."""
        command_id = next(self.command_ids)
        self.websocket.send(json.dumps({"id": command_id, "method": method, "params": params}))
        response = next(message for message in iter(self.receive_message, None) if message.get("id") == command_id)
        assert response["type"] == "success", response
        return response["result"]

    def receive_message(self):
        """Return the next message, and record it if it is an event."""
        message = json.loads(self.websocket.recv(TIMEOUT_SECONDS))
        if message["type"] == "event":
            self.events.append(message["params"])
        return message

    def wait_until(self, expression):
        """Poll the JavaScript `expression` until it is truthy, and return its value. `$` is `querySelector`."""
        script, target = POLLING_SCRIPT % expression, {"context": self.context_id}
        evaluation = self.send_command("script.evaluate", expression=script, target=target, awaitPromise=True)
        assert evaluation["type"] == "success", evaluation["exceptionDetails"]["text"]
        return json.loads(evaluation["result"]["value"])

    def build_heatmap_move(self, x_fraction, y_fraction):
        """Return the action that moves the pointer to fractions of the heatmap's width and height."""
        box = self.wait_until("$('#heatmap .plot-area')?.getBoundingClientRect()")
        x, y = box["x"] + x_fraction * box["width"], box["y"] + y_fraction * box["height"]
        return {"type": "pointerMove", "x": round(x), "y": round(y)}

    def set_width(self, width):
        viewport = {"width": width, "height": 1000}
        self.send_command("browsingContext.setViewport", context=self.context_id, viewport=viewport)

    def reload(self):
        self.send_command("browsingContext.reload", context=self.context_id, wait="complete")

    def click_at(self, x, y):
        self.perform_mouse_actions({"type": "pointerMove", "x": round(x), "y": round(y)}, POINTER_DOWN, POINTER_UP)

    def perform_mouse_actions(self, *actions):
        input_source = {"type": "pointer", "id": "mouse", "actions": actions}
        self.send_command("input.performActions", context=self.context_id, actions=[input_source])


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """A session on the page of SCENARIO_FIT. Its teardown asserts that the page logged no error."""
    if not FIREFOX_PATH:
        pytest.skip("Firefox is not on PATH")
    profile_directory = tmp_path_factory.mktemp("firefox")
    preferences = PREFERENCES | {"browser.download.dir": str(profile_directory)}
    preference_lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items()]
    (profile_directory / "user.js").write_text("".join(preference_lines))
    page_url = write_test_page(SCENARIO_FIT, profile_directory).as_uri()
    command = [FIREFOX_PATH, "--headless", "--offline", "--profile", profile_directory, "--remote-debugging-port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "WebDriver BiDi listening" in line)
            with connect(f"{address}/session", proxy=None, max_size=None, open_timeout=TIMEOUT_SECONDS) as websocket:
                session = BidiSession(websocket)
                session.set_width(800)
                session.send_command(
                    "browsingContext.navigate", context=session.context_id, url=page_url, wait="complete"
                )
                session.wait_until("document.body.dataset.state")
                yield session
                assert [event["text"] for event in session.events if event.get("level") == "error"] == []
        finally:
            process.terminate()


def test_tooltip_zoom_history_and_cell_selection(session):
    session.perform_mouse_actions(session.build_heatmap_move(100.5 / 140, 0.7))
    assert "Called: 2 copies (A 0, B 2, LOH)" in session.wait_until("$('#tooltip').textContent")

    move_to_start, move_to_end = session.build_heatmap_move(0.5, 0.5), session.build_heatmap_move(0.7, 0.5)
    session.perform_mouse_actions(move_to_start, POINTER_DOWN, move_to_end, POINTER_UP)
    assert session.wait_until("$('#region').selectedOptions[0].text").startswith("2:")
    session.wait_until("(history.back(), true)")
    assert session.wait_until("$('#region').value === ''")

    session.perform_mouse_actions(session.build_heatmap_move(0.5, 0.7), POINTER_DOWN, POINTER_UP)
    assert "Clone: y.2" in session.wait_until("$('#cell-details').textContent")


def test_downloaded_png_contains_the_cell_image(session):
    session.send_command("session.subscribe", events=["browsingContext.downloadEnd"])
    session.wait_until("($('[data-save=heatmap][data-format=png]').click(), true)")
    while not (download_paths := [event["filepath"] for event in session.events if "filepath" in event]):
        session.receive_message()
    pixels = np.rint(255 * imread(download_paths[0])[::3, ::3, :3])
    assert (pixels == tuple(bytes.fromhex(palette.STATE_COLORS["1"][1:]))).all(axis=2).mean() > 0.05


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(session, scenario):
    scenario(PageUser(session))
