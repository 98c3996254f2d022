"""Headless Chromium, driven through the DevTools protocol over a pair of pipes."""

import json
import os
import select
import shutil
import subprocess

PROGRAM = shutil.which("chromium")
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # it does not start as root, or in most containers
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
PATIENCE_S = 120
UNTIL_READY = """new Promise(function look(done) {
    document.body.matches('.ready') ? done(true) : setTimeout(look, 10, done);
})"""


class Browser:
    def __init__(self, folder):
        # Chromium reads descriptor 3 and writes to 4.
        script = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null'
        self.process = subprocess.Popen(
            ["sh", "-c", script, "sh", PROGRAM, *FLAGS, f"--user-data-dir={folder}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"HOME": str(folder), "DBUS_SYSTEM_BUS_ADDRESS": "disabled:"},
        )
        self.unread, self.events, self.sent, self.session = b"", [], 0, {}
        target = self.ask("Target.createTarget", url="about:blank")
        self.session = self.ask("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.ask(f"{domain}.enable")

    def close(self):
        self.process.stdin.close()
        self.process.wait(PATIENCE_S)
        self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "Chromium hangs"
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has quit"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def ask(self, method, **params):
        self.sent += 1
        message = dict(id=self.sent, method=method, params=params) | self.session
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != self.sent:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def heard(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def open(self, path, width=1100, scheme="light"):
        self.ask(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=800,
            deviceScaleFactor=1,
            mobile=False,
        )
        features = [dict(name="prefers-color-scheme", value=scheme)]
        self.ask("Emulation.setEmulatedMedia", features=features)
        self.events.clear()
        self.ask("Page.navigate", url=path.as_uri())
        loaded = f"location.href == '{path.as_uri()}' && document.readyState == 'complete'"
        while not self.heard("Page.loadEventFired") or not self.evaluate(loaded):
            self.receive()
        self.evaluate(UNTIL_READY)

    def evaluate(self, expression):
        options = dict(returnByValue=True, awaitPromise=True)
        result = self.ask("Runtime.evaluate", expression=expression, **options)
        assert "exceptionDetails" not in result, result
        return result["result"]["value"]

    def await_frame(self):
        self.evaluate(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )

    def box(self, element):
        """Scrolls to the element that an expression gives."""
        self.evaluate(f"({element}.scrollIntoView({{block: 'nearest'}}), 0)")
        self.await_frame()
        return self.evaluate(f"{element}.getBoundingClientRect().toJSON()")

    def mouse(self, kind, **event):
        self.ask("Input.dispatchMouseEvent", type=kind, **event)
        self.await_frame()

    def click_at(self, place, times=1):
        self.mouse("mouseMoved", **place)
        for count in range(1, times + 1):
            for kind in ("mousePressed", "mouseReleased"):
                self.mouse(kind, **place, button="left", clickCount=count)

    def click(self, element):
        box = self.box(element)
        self.click_at(dict(x=box["x"] + box["width"] / 2, y=box["y"] + box["height"] / 2))

    def requests(self):
        return [event["request"]["url"] for event in self.heard("Network.requestWillBeSent")]

    def console(self):
        return self.heard("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")
