"""Opens pages from disk in the Firefox on PATH, through WebDriver BiDi.

Playwright drives only its own build of Firefox, so `Tab` gives the few of its calls that the
tests use.
"""

import base64
import json
import re
import shutil
import subprocess
from contextlib import ExitStack
from itertools import count
from types import SimpleNamespace

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")
OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,  # no DNS over HTTPS
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
}
KEYS = {"Backspace": 3, "Tab": 4, "Enter": 6, "Shift": 8, "Control": 9, "Escape": 12, "End": 16}
KEYS |= {"Home": 17, "ArrowLeft": 18, "ArrowUp": 19, "ArrowRight": 20, "ArrowDown": 21}


class Firefox:
    def __init__(self, profile):
        from websockets.sync.client import connect

        lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in OFFLINE.items())
        (profile / "user.js").write_text("\n".join(lines))
        command = [PROGRAM, "--headless", "--no-remote", "--remote-debugging-port=0"]
        self.process = subprocess.Popen(
            [*command, "--profile", profile],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        address = next(
            found[0] for line in self.process.stderr if (found := re.search(r"ws://\S+", line))
        )
        self.opened = ExitStack()
        self.socket = self.opened.enter_context(
            connect(f"{address}/session", max_size=None, proxy=None, ping_interval=None)
        )
        self.numbers, self.problems = count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.tab = Tab(self, self.send("browsingContext.create", type="tab")["context"])

    def send(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(timeout=120))).get("id") != number:
            if message["params"].get("level") == "error":
                self.problems.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, path, viewport):
        """Show a file. `problems` collects console errors and exceptions."""
        self.tab.send("setViewport", viewport=viewport)
        self.tab.send("navigate", url=path.resolve().as_uri(), wait="complete")
        return self.tab

    def close(self):
        self.opened.close()
        self.process.terminate()
        self.process.wait()
        self.process.stderr.close()


class Tab:
    def __init__(self, browser, context):
        self.browser, self.context = browser, context
        self.keyboard = SimpleNamespace(press=self._press)
        self.mouse = SimpleNamespace(
            move=lambda x, y: self._act("pointer", {"type": "pointerMove", "x": x, "y": y}),
            down=lambda: self._act("pointer", {"type": "pointerDown", "button": 0}),
            up=lambda: self._act("pointer", {"type": "pointerUp", "button": 0}),
            click=lambda x, y: (self.mouse.move(x, y), self.mouse.down(), self.mouse.up()),
        )

    def send(self, command, **params):
        return self.browser.send(f"browsingContext.{command}", context=self.context, **params)

    def _act(self, device, *actions):
        source = {"type": device, "id": device, "actions": actions}
        self.browser.send("input.performActions", context=self.context, actions=[source])

    def _press(self, chord):
        keys = [chr(0xE000 + KEYS[key]) if key in KEYS else key for key in chord.split("+")]
        down = ({"type": "keyDown", "value": key} for key in keys)
        self._act("key", *down, *({"type": "keyUp", "value": key} for key in reversed(keys)))

    def evaluate(self, script, argument=None):
        """Return an expression's value, or if it is a function, what it gives for the argument."""
        call = f"typeof value === 'function' ? value({json.dumps(argument)}) : value"
        whole = f"(async value => JSON.stringify(await ({call}) ?? null))({script})"
        target = {"context": self.context}
        found = self.browser.send(
            "script.evaluate", expression=whole, target=target, awaitPromise=True
        )
        assert found["type"] == "success", found["exceptionDetails"]["text"]
        return json.loads(found["result"]["value"])

    def _on(self, selector, script):
        return self.evaluate(f"selector => ({script})(document.querySelector(selector))", selector)

    def inner_text(self, selector):
        return self._on(selector, "node => node.innerText")

    def input_value(self, selector):
        return self._on(selector, "node => node.value")

    def click(self, selector):
        self._on(selector, "node => node.scrollIntoView({block: 'nearest'})")
        box = self._on(selector, "node => node.getBoundingClientRect()")
        self.mouse.click(int(box["x"] + box["width"] / 2), int(box["y"] + box["height"] / 2))

    def focus(self, selector):
        self._on(selector, "node => node.focus()")

    def fill(self, selector, text):
        """Give a field, a slider or a list another value."""
        events = (
            "['input', 'change'].map(name => node.dispatchEvent(new Event(name, {bubbles: true})))"
        )
        self._on(selector, f"node => (node.value = {json.dumps(text)}, {events})")

    select_option = fill

    def reload(self):
        self.send("reload", wait="complete")

    def pdf(self, format):
        assert format == "A4"
        return base64.b64decode(self.send("print", page={"width": 21, "height": 29.7})["data"])
