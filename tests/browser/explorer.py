"""One of a page's timelines, used with the mouse and the keyboard."""

import json

CTRL, SHIFT = 2, 8


class Explorer:
    """A place is a lane's name and a share of the width. Of two such lanes, `which` picks one."""

    def __init__(self, browser, selector):
        self.browser, self.root = browser, f"document.querySelector({json.dumps(selector)})"

    def part(self, selector):
        return f"{self.root}.querySelector({json.dumps(selector)})"

    def named(self, selector, text, which=0):
        parts = f"[...{self.root}.querySelectorAll('{selector}')]"
        return f"{parts}.filter(part => part.textContent == {json.dumps(text)})[{which}]"

    def text(self, selector):
        return self.browser.evaluate(f"(p => p.hidden ? '' : p.textContent)({self.part(selector)})")

    def place(self, lane, share, which=0, row=0):
        """On the screen, and then in the canvas."""
        canvas = self.browser.box(self.part("canvas"))
        name = self.named(".names div", lane, which) + ".getBoundingClientRect().y"
        y = (self.browser.evaluate(name) if lane else canvas["y"] + 3) + 20 * row + 16
        x = round(canvas["x"] + share * canvas["width"])
        return dict(x=x, y=y), (x - canvas["x"], y - canvas["y"])

    def hover(self, lane, share, **place):
        self.browser.mouse("mouseMoved", **self.place(lane, share, **place)[0])
        return self.text(".tip")

    def colour(self, lane, share, **place):
        """Red, green, blue and opacity."""
        _, (x, y) = self.place(lane, share, **place)
        self.browser.await_frame()
        pixel = f"{self.part('canvas')}.getContext('2d').getImageData({x}, {y}, 1, 1).data"
        return self.browser.evaluate(f"[...{pixel}]")

    def double_click(self, lane, share, **place):
        self.browser.click_at(self.place(lane, share, **place)[0], times=2)

    def scroll(self, lane, share, turns):
        at = self.place(lane, share)[0]
        for _ in range(abs(turns)):
            down = 100 if turns > 0 else -100
            self.browser.mouse("mouseWheel", **at, deltaX=0, deltaY=down, modifiers=CTRL)

    def drag(self, lane, start, end):
        start, end = self.place(lane, start)[0], self.place(lane, end)[0]
        self.browser.mouse("mouseMoved", **start)
        self.browser.mouse("mousePressed", **start, button="left", clickCount=1)
        self.browser.mouse("mouseMoved", **end, button="left", buttons=1)
        self.browser.mouse("mouseReleased", **end, button="left", clickCount=1)

    def press(self, button):
        self.browser.click(self.named("button", button))

    def search(self, text):
        self.browser.evaluate(f"({self.part('input')}.focus(), {self.part('input')}.select(), 0)")
        self.browser.ask("Input.insertText", text=text)
        return self.text("output")

    def enter(self, modifiers=0):
        """Gives what the page then says of the match."""
        # The tip goes away when the mouse moves, and so that is kept off the canvas.
        self.browser.mouse("mouseMoved", x=0, y=0)
        for kind in ("keyDown", "keyUp"):
            self.browser.ask("Input.dispatchKeyEvent", type=kind, key="Enter", modifiers=modifiers)
        return self.text(".tip")
