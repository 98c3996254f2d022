"""The page for long made-up traces: its size, and how fast Chromium opens and pans it."""

import statistics
import subprocess
import tempfile
from pathlib import Path

from browser import chromium
from browser.explorer import Explorer
from support.paths import BUILD

REPEATS = 5
# Each frame pans by a few pixels. Reading a pixel back makes the browser finish the drawing.
FRAME_TIMES = """(async () => {
    const canvas = document.querySelector('.run canvas'), times = [];
    for (let frame = 0; frame < 40; frame++) {
        let began;
        requestAnimationFrame(() => began = performance.now());
        canvas.dispatchEvent(new WheelEvent('wheel', {deltaX: frame % 2 ? 5 : -5}));
        await new Promise(requestAnimationFrame);
        canvas.getContext('2d').getImageData(0, 0, 1, 1);
        times.push(performance.now() - began);
    }
    return times;
})()"""


def opening_s(browser, page):
    """From navigating to the first frame with the timeline."""
    browser.open(page)
    browser.await_frame()
    return browser.evaluate("performance.now()") / 1000


def measure(browser, folder, operations):
    trace, page = folder / "trace.pb", folder / "page.html"
    subprocess.run([BUILD / "tests/generate-trace", str(operations), trace], check=True)
    command = [BUILD / "bin/gpuanalyze", "--html", page, trace]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds = statistics.median(opening_s(browser, page) for _ in range(REPEATS))
    print(
        f"{operations:,} operations: {page.stat().st_size / 1e6:.1f} MB, opens in {seconds:.2f} s"
    )
    print(
        " ", browser.evaluate("document.querySelector('.run .notice')?.textContent ?? 'All shown.'")
    )
    for button in ("Typical step", "Whole run"):
        Explorer(browser, ".run").press(button)
        frame_ms = statistics.median(browser.evaluate(FRAME_TIMES))
        print(f"  {button}: {frame_ms:.1f} ms to draw a frame")


def main():
    with tempfile.TemporaryDirectory() as folder:
        browser = chromium.Browser(Path(folder) / "profile")
        for operations in (1_000_000, 10_000_000):
            measure(browser, Path(folder), operations)
        browser.close()


if __name__ == "__main__":
    main()
