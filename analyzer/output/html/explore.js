// Makes each .explorer of the page: its tools, its lanes' names, and a canvas to zoom and pan.
// Names from a trace are only ever set as text.

const [SHORTEST_SPAN_NS, POINTER_REACH, ZOOM_STEP] = [20, 3, 2];

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 */
function addElement(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

class Explorer {
  /** @type {Slice | undefined} */ pointed;
  /** @type {Slice | undefined} */ chosen;
  fromNs = 0;
  spanNs = 1;
  frame = 0;

  /** @param {HTMLElement} root @param {Timeline[]} timelines */
  constructor(root, timelines) {
    this.root = root;
    this.timelines = timelines;
    this.hasAxis = !root.matches(".flame");
    this.lengthNs = Math.max(...timelines.map(({ lengthNs }) => lengthNs));
    this.lanes = timelines.flatMap(({ lanes }) => lanes);
    this.tools = addElement(root, "div", { className: "tools" });
    this.addButtons();
    this.query = addElement(this.tools, "input", { type: "search", placeholder: "Search" });
    this.found = addElement(this.tools, "output", { className: "faint" });
    const board = addElement(root, "div", { className: "board" });
    const height = this.addNames(addElement(board, "div", { className: "names" }));
    this.canvas = addElement(board, "canvas", { tabIndex: 0 });
    this.canvas.style.height = `${height}px`;
    this.tip = addElement(root, "div", { className: "tip", hidden: true });
    this.addNotices();
    this.listen();
    this.search();
    this.goTo(timelines[0].opensWhole ? "" : Object.keys(timelines[0].stops)[0]);
  }

  /** @param {string} textContent @param {() => void} onclick */
  addButton(textContent, onclick) {
    addElement(this.tools, "button", { textContent, onclick });
  }

  addButtons() {
    this.addButton(this.root.matches(".run") ? "Whole run" : "All", () => this.goTo(""));
    for (const name in this.timelines[0].stops) this.addButton(name, () => this.goTo(name));
    this.addButton("+", () => this.zoom(1 / ZOOM_STEP, 0.5));
    this.addButton("−", () => this.zoom(ZOOM_STEP, 0.5));
  }

  /** Places the lanes, and returns their height.
   * @param {HTMLElement} names */
  addNames(names) {
    let top = 0;
    /** @param {string} text @param {number} height */
    const add = (text, height, className = "") => {
      addElement(names, "div", { textContent: text, title: text, className }).style.height =
        `${height}px`;
      top += height;
    };
    add("", this.hasAxis ? AXIS_HEIGHT : 3);
    for (const timeline of this.timelines) {
      if (timeline.title) add(timeline.title, ROW_HEIGHT, "title");
      for (const lane of timeline.lanes) {
        lane.top = top + 1;
        add(lane.name, ROW_HEIGHT * lane.rows);
      }
    }
    return top + 3;
  }

  addNotices() {
    for (const { title, lanes, summarised, allSlices, lengthNs, originNs } of this.timelines) {
      if (!summarised.length) continue;
      const kept = lanes.reduce((sum, { count }) => sum + count, 0);
      const edges = [0, ...summarised.flat(), lengthNs];
      const text = (/** @type {number} */ ns) =>
        originNs + ns ? timeText(originNs + ns, lengthNs / 1000) : "the start";
      const whole = edges.flatMap((ns, i) =>
        i % 2 || edges[i + 1] <= ns ? [] : `${text(ns)} to ${text(edges[i + 1])}`);
      const textContent = `${title && `${title}. `}Only ${countText(kept)} of ` +
        `${countText(allSlices)} bars fit in the page. Shown in full: ${whole.join(", ") || "none"}. ` +
        "The grey parts show only how busy each lane was, and are not searched." +
        (this.root.matches(".run") ? " To see one in full, make a page with --from and --to." : "");
      addElement(this.root, "p", { className: "notice", textContent });
    }
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      draw(this);
    });
  }

  /** @param {number} fromNs @param {number} spanNs */
  show(fromNs, spanNs) {
    const shifts = this.timelines.map(({ shiftNs }) => shiftNs);
    const [leastNs, mostNs] = [-Math.max(...shifts), this.lengthNs - Math.min(...shifts)];
    this.spanNs = Math.max(Math.min(spanNs, mostNs - leastNs), SHORTEST_SPAN_NS);
    this.fromNs = Math.max(Math.min(fromNs, mostNs - this.spanNs), leastNs);
    this.point(undefined);
  }

  /** @param {number} factor @param {number} share Of the width: the place that stays. */
  zoom(factor, share) {
    const spanNs = Math.max(this.spanNs * factor, SHORTEST_SPAN_NS);
    this.show(this.fromNs + share * (this.spanNs - spanNs), spanNs);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(this.fromNs + (pixels / this.canvas.clientWidth) * this.spanNs, this.spanNs);
  }

  /** Lines up the timelines' stops of that name; without any, their starts.
   * @param {string} name */
  goTo(name) {
    const stops = this.timelines.map(({ stops, lengthNs }) => stops[name] ?? [0, lengthNs]);
    this.timelines.forEach((timeline, i) => (timeline.shiftNs = stops[i][0] - stops[0][0]));
    const spanNs = Math.max(...stops.map(([fromNs, toNs]) => toNs - fromNs));
    const marginNs = this.hasAxis ? spanNs / 20 : 0;
    this.show(stops[0][0] - marginNs, spanNs + 2 * marginNs);
  }

  /** @param {Slice | undefined} slice */
  zoomTo(slice) {
    if (!slice) return;
    const { lane, index } = (this.chosen = slice), ns = lane.end[index] - lane.start[index];
    const marginNs = this.hasAxis ? Math.max(ns, SHORTEST_SPAN_NS) / 2 : 0;
    this.show(lane.start[index] - lane.timeline.shiftNs - marginNs, ns + 2 * marginNs);
  }

  /** The nearest within reach.
   * @param {MouseEvent} event @returns {Slice | undefined} */
  sliceAt({ offsetX, offsetY }) {
    const lane = this.lanes.filter(({ top }) => top <= offsetY).pop();
    if (!lane) return;
    const pixelNs = this.spanNs / this.canvas.clientWidth;
    const ns = this.fromNs + lane.timeline.shiftNs + offsetX * pixelNs;
    const row = Math.floor((offsetY - lane.top) / ROW_HEIGHT);
    let nearest, leastNs = POINTER_REACH * pixelNs;
    const last = countBelow(lane.start, ns + leastNs);
    for (let index = countBelow(lane.reach, ns - leastNs); index < last; index++) {
      const awayNs = Math.max(lane.start[index] - ns, ns - lane.end[index]);
      if (lane.row[index] === row && awayNs < leastNs) [nearest, leastNs] = [{ lane, index }, awayNs];
    }
    return nearest;
  }

  /** @param {Slice | undefined} slice @param {number} x */
  point(slice, x = 0) {
    this.pointed = slice;
    this.tip.hidden = !slice;
    if (slice) {
      this.tip.textContent = describe(slice);
      const room = this.root.clientWidth - this.tip.offsetWidth;
      this.tip.style.left = `${Math.min(this.canvas.offsetLeft + x + 8, room)}px`;
      this.tip.style.top = `${this.canvas.offsetTop + topOf(slice) + ROW_HEIGHT + 6}px`;
    }
    this.redraw();
  }

  /** Lights what has the text in its name or place, or what "fix 2" is about. */
  search() {
    const text = this.query.value.trim().toLowerCase();
    const fix = text ? Number(/^fix (\d+)$/.exec(text)?.[1]) : Number(this.root.matches(".fix"));
    for (const timeline of this.timelines) {
      timeline.lit = timeline.labels.map(({ name, where, findings }) =>
        fix ? Math.floor(findings / 2 ** (fix - 1)) % 2 === 1
          : `${name}\n${where}`.toLowerCase().includes(text));
    }
    for (const lane of this.lanes) lane.batches = Array(Math.ceil(lane.count / BATCH));
    let count = 0;
    for (const { label, timeline: { lit } } of text ? this.lanes : []) {
      for (let i = 0; i < label.length; i++) count += Number(lit[label[i]]);
    }
    this.found.value = !text ? "" : `${countText(count)} found${count ? "; Enter goes to each" : ""}`;
    this.chosen = undefined;
    this.redraw();
  }

  /** Goes to the next lit slice in time, and round again.
   * @param {1 | -1} direction */
  step(direction) {
    /** @param {Slice} slice @returns {[number, number, number]} */
    const key = ({ lane, index }) =>
      [lane.start[index] - lane.timeline.shiftNs, this.lanes.indexOf(lane), index];
    /** @param {number[]} a @param {number[]} b */
    const order = (a, b) => direction * (a[0] - b[0] || a[1] - b[1] || a[2] - b[2]);
    /** @param {number[]} after @returns {Slice | undefined} */
    const next = (after) => this.lanes.flatMap((lane) => {
      let index = direction > 0 ? 0 : lane.count - 1;
      for (; index >= 0 && index < lane.count; index += direction) {
        if (lane.timeline.lit[lane.label[index]] && order(key({ lane, index }), after) > 0)
          return { lane, index };
      }
      return [];
    }).sort((a, b) => order(key(a), key(b)))[0];
    const slice = next(this.chosen ? key(this.chosen) : [this.fromNs, -1, 0]) ??
      next([-direction * Infinity]);
    this.zoomTo(slice);
    this.point(slice, this.canvas.clientWidth / 4);
  }

  listen() {
    const { canvas, query } = this;
    let draggedX = NaN;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      draggedX = event.clientX;
    };
    canvas.onlostpointercapture = () => (draggedX = NaN);
    canvas.onpointermove = (event) => {
      if (isNaN(draggedX)) return this.point(this.sliceAt(event), event.offsetX);
      this.pan(draggedX - event.clientX);
      draggedX = event.clientX;
    };
    canvas.onpointerleave = () => this.point(undefined);
    canvas.ondblclick = (event) => this.zoomTo(this.sliceAt(event));
    // The wheel alone is left to the page. A touchpad's pinch comes with Ctrl.
    canvas.onwheel = (event) => {
      if (event.ctrlKey || event.metaKey) {
        const turns = Math.min(Math.max(event.deltaY / 50, -1), 1);
        this.zoom(ZOOM_STEP ** turns, event.offsetX / canvas.clientWidth);
      } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX);
      else return;
      event.preventDefault();
    };
    canvas.onkeydown = ({ key, ctrlKey, metaKey }) => {
      if (ctrlKey || metaKey) return;
      if (key === "w" || key === "s") this.zoom(key === "s" ? ZOOM_STEP : 1 / ZOOM_STEP, 0.5);
      if (key === "a" || key === "d") this.pan(canvas.clientWidth / (key === "a" ? -5 : 5));
    };
    query.oninput = () => this.search();
    query.onkeydown = ({ key, shiftKey }) => void (key === "Enter" && this.step(shiftKey ? -1 : 1));
    new ResizeObserver(() => this.redraw()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
  }

  /** @param {string} text */
  reveal(text) {
    this.query.value = text;
    this.search();
    const hasLit = (/** @type {Lane} */ lane) => lane.label
      .subarray(countBelow(lane.reach, this.fromNs), countBelow(lane.start, this.fromNs + this.spanNs))
      .some((label) => lane.timeline.lit[label]);
    if (!this.lanes.some(hasLit)) this.step(1);
    this.root.scrollIntoView({ block: "center" });
    this.query.focus();
  }
}

async function explore() {
  for (const head of document.querySelectorAll(".finding > div")) {
    const fold = head.parentElement?.querySelector("details");
    head.addEventListener("click", () => getSelection()?.isCollapsed === false ||
      fold?.toggleAttribute("open"));
  }
  const roots = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".explorer")]);
  const explorers = await Promise.all(roots.map(async (root) =>
    new Explorer(root, await unpack(root.querySelector("script")?.text ?? ""))));
  const run = explorers.find(({ root }) => root.matches(".run"));
  for (const fix of explorers.filter(({ root }) => run && root.matches(".fix"))) {
    fix.addButton("Find its operations in the timeline", () =>
      run?.reveal(`fix ${fix.root.dataset.fix}`));
  }
  document.body.classList.add("ready");
}

explore();
