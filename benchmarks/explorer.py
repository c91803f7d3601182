"""How quickly the explorer answers in JupyterLab. Run as `python -m benchmarks.explorer`.

Times are wall times up to the painted frame, in headless Chromium, so the machine should be otherwise idle.
Vela is switched off: it runs beside the explorer and no figure here waits for it.
With the path of a model or a compiled file, it times only how long that takes to open in the dashboard.
"""

import itertools
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import expect

from benchmarks.common import SHARED
from tests import browsing

_MOVES = 200
_FRAMES = 150
_counts = itertools.count(1)
"""The number that Jupyter gives to each cell that is run."""

_CELLS = {
    "movenet": f"""import npuviz as nv
nv.compile({str(SHARED / "models/movenet_lightning.tflite")!r}, "ethos-u55-128", sram="600KiB")""",
    "heap": """import gc, ipywidgets
gc.collect()
results = sum(isinstance(each, nv.Result) for each in gc.get_objects())
print(len(ipywidgets.widgets.widget._instances), "widgets,", results, "results")""",
    "graph": """builder = nv.GraphBuilder("long")
x = builder.input((1, 4, 4, 4))
for _ in range(625):
    x = builder.add(builder.conv2d(builder.conv2d(x, 4, 1), 4, 1), builder.max_pool(x, 1))
nv.explore(nv.check(builder.build(x), "ethos-u55-128"))""",
    "timeline": """builder = nv.GraphBuilder("tall")
x = builder.input((1, 8400, 2, 1))
for channels in (16, 16, 16, 16, 16, 1):
    x = builder.conv2d(x, channels, 3)
tall = nv.compile(builder.build(x), "ethos-u55-128", optimise="size").with_stripes(0, (1, 1, 2, 1))
nv.explore(tall, view="timeline")""",
}

# A task that is queued from an animation frame runs once that frame is painted.
_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
_SELECT = f"""async (root) => {{
  const times = [];
  for (const node of root.querySelectorAll("[data-operator]")) {{
    const start = performance.now();
    node.dispatchEvent(new MouseEvent("click", {{ bubbles: true }}));
    await {_PAINTED};
    times.push(performance.now() - start);
    if (!root.querySelector(".nv-inspector h3").textContent.startsWith(`#${{node.dataset.operator}} `)) {{
      throw new Error("The inspector did not follow.");
    }}
  }}
  return times;
}}"""
_SLIDE = f"""async (root, moves) => {{
  const [slider, progress] = [".nv-budget input", ".nv-progress"].map((part) => root.querySelector(part));
  const times = [];
  for (let move = 0; move < moves; move += 1) {{
    const start = performance.now();
    slider.value = (Number(slider.value) + 1) % (Number(slider.max) + 1);
    slider.dispatchEvent(new Event("input"));
    do await {_PAINTED}; while (!progress.hidden);
    times.push(performance.now() - start);
  }}
  return times;
}}"""
_PAN_AND_ZOOM = """async (surface, [frames, zoomedIn]) => {
  const { left, top, width, height } = surface.getBoundingClientRect();
  const middle = { clientX: left + width / 2, clientY: top + height / 2, cancelable: true };
  const turn = (wheel) => surface.dispatchEvent(new WheelEvent("wheel", { ...middle, ...wheel }));
  surface.focus();
  surface.dispatchEvent(new KeyboardEvent("keydown", { key: "0" }));
  for (let step = 0; step < zoomedIn; step += 1) turn({ deltaY: -200 });
  await new Promise(requestAnimationFrame);
  const start = performance.now();
  for (let frame = 0; frame < frames; frame += 1) {
    const direction = Math.floor(frame / 20) % 2 ? 1 : -1;
    turn(frame % 2 ? { deltaX: 12 * direction } : { deltaY: 25 * direction });
    await new Promise(requestAnimationFrame);
  }
  return (1000 * frames) / (performance.now() - start);
}"""


def main() -> None:
    if browsing.CHROMIUM is None:
        raise SystemExit("There is no chromium on the PATH.")
    os.environ["NPUVIZ_VELA"] = "switched-off"
    if len(sys.argv) > 1:
        _opening(sys.argv[1])
        return
    with (
        tempfile.TemporaryDirectory() as folder,
        browsing.chromium() as browser,
        browsing.serving("lab", folder) as address,
    ):
        tab = browsing.open_notebook(browser, address, Path(folder, "speed.ipynb"), _CELLS.values())
        _first_picture(tab, "in a new kernel, with the imports")
        _first_picture(tab, "run again")
        _times("Selection", tab.explorer.evaluate(_SELECT), 100)
        _slider(tab)
        graph = _run(tab, "graph").locator(".nv-surface > svg")
        _frame_rates(f"Graph of {_shown(graph.locator('[data-operator]')).count():,} operators", graph)
        cell = _run(tab, "timeline")
        expect(cell.locator(".nv-caption")).to_contain_text("bars")
        _frame_rates(
            f"Timeline of {cell.locator('.nv-caption').inner_text().split(' in ')[0]}",
            cell.locator(".nv-plot"),
        )


def _opening(path):
    with browsing.chromium() as browser, browsing.serving("dashboard", "ds_cnn") as address:
        tab = browsing.Tab(browser, address)
        tab.settle()
        start = time.perf_counter()
        tab.upload(path)
        expect(tab.part("name")).to_have_text(Path(path).name)
        print(f"Upload to Graph: {time.perf_counter() - start:.1f} s")
        for view in ("Memory", "Stripes", "Timeline"):
            start = time.perf_counter()
            tab.open_view(view)
            print(f"{view}: {time.perf_counter() - start:.1f} s")
        print(tab.part("caption").inner_text())
        _frame_rates("Timeline", tab.part("plot"))


def _run(tab, name):
    cell = browsing.run_cell(tab, list(_CELLS).index(name))
    expect(cell.locator(".jp-InputPrompt")).to_have_text(f"[{next(_counts)}]:")
    return cell


def _shown(locator):
    locator.first.wait_for(state="attached")
    return locator


def _first_picture(tab, when):
    cell = tab.page.locator(".jp-CodeCell").first
    cell.locator(".cm-content").click()
    tab.page.evaluate("document.querySelector('.npuviz-explorer')?.remove()")
    start = time.perf_counter()
    tab.page.keyboard.press("Control+Enter")
    tab.page.wait_for_function("document.querySelector('[data-operator]')")
    tab.page.evaluate(_PAINTED)
    print(f"First picture of movenet_lightning, {when}: {time.perf_counter() - start:.2f} s (target 2 s)")
    expect(cell.locator(".jp-InputPrompt")).to_have_text(f"[{next(_counts)}]:")


def _slider(tab):
    before = _heap(tab)
    for view in ("Graph", "Memory", "Timeline", "Trade-off"):
        tab.open_view(view)
        _times(f"Slider move with {view} open", tab.explorer.evaluate(_SLIDE, _MOVES // 4), 200)
    tab.open_view("Graph")
    after = _heap(tab)
    tab.explorer.evaluate(_SLIDE, _MOVES)
    print(f"Heap at first: {before}\n  after {_MOVES} moves: {after}\n  after {2 * _MOVES}: {_heap(tab)}")


def _heap(tab):
    kernel = _run(tab, "heap").locator(".jp-OutputArea-output").inner_text().strip()
    devtools = tab.page.context.new_cdp_session(tab.page)
    devtools.send("HeapProfiler.collectGarbage")
    return f"{kernel}, {devtools.send('Memory.getDOMCounters')['nodes']:,} nodes in the browser"


def _times(what, milliseconds, target):
    print(
        f"{what}: median {median(milliseconds):.0f} ms, worst {max(milliseconds):.0f} ms (target {target} ms)"
    )


def _frame_rates(what, surface):
    surface.scroll_into_view_if_needed()
    rates = [surface.evaluate(_PAN_AND_ZOOM, [_FRAMES, zoomed_in]) for zoomed_in in (0, 3, 6)]
    print(f"{what}: {', '.join(f'{rate:.0f}' for rate in rates)} frames a second, far to near (target 30)")


if __name__ == "__main__":
    main()
