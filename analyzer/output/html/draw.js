// Draws timelines on a canvas.

/**
 * @typedef {object} Scene
 * @property {HTMLCanvasElement} canvas
 * @property {Timeline[]} timelines
 * @property {number} fromNs
 * @property {number} spanNs
 * @property {boolean} hasAxis
 * @property {Slice | undefined} pointed
 * @property {Slice | undefined} chosen
 *
 * @typedef {object} Pen For one timeline, in one frame.
 * @property {CanvasRenderingContext2D} context
 * @property {number} width
 * @property {number} fromNs
 * @property {number} toNs
 * @property {(ns: number) => number} x
 * @property {(name: string) => string} colour
 */

const [ROW_HEIGHT, BAR_HEIGHT, AXIS_HEIGHT, TICK_WIDTH, CHARACTER_WIDTH] = [20, 17, 22, 120, 6.7];
const [PALE, MOST_ARROWS, BATCH] = [0.25, 48, 32];
const HUES = ["grey", "blue", "orange", "green", "pink"];
const INKS = ["", "computation", "linear", "calls", "constant"];
/** A tone is the number of a hue, or that plus the count of hues if it is lit. */
const TONES = 2 * HUES.length;

/** @param {Label} label @param {boolean} isLit */
const toneOf = (label, isLit) => Math.max(INKS.indexOf(label.ink), 0) + (isLit ? HUES.length : 0);

/** @param {Pen} pen @param {Lane} lane @param {number} tone */
function setTone({ context, colour }, lane, tone) {
  context.fillStyle = colour(HUES[tone % HUES.length]);
  context.globalAlpha = lane.kind === "memory" ? 0.5 : tone < HUES.length ? PALE : 1;
}

/** @param {Slice} slice */
const topOf = ({ lane, index }) => lane.top + ROW_HEIGHT * lane.row[index];

/** @param {Pen} pen @param {Lane} lane @returns {[number, number]} */
const inView = (pen, lane) => [countBelow(lane.reach, pen.fromNs), countBelow(lane.start, pen.toNs)];

/** Anything at all gets a sliver.
 * @param {Pen} pen @param {number} x @param {number} width @param {number} top
 * @param {number} share */
function fillShare({ context }, x, width, top, share) {
  const height = share && BAR_HEIGHT * Math.min(Math.max(share, 0.2), 1);
  context.fillRect(x, top + BAR_HEIGHT - height, width, height);
}

/** @param {Pen} pen @param {Slice} slice */
function drawBar(pen, slice) {
  const { context } = pen, { lane, index } = slice, label = labelOf(slice), top = topOf(slice);
  const left = Math.max(pen.x(lane.start[index]), 0), isLit = lane.timeline.lit[lane.label[index]];
  const width = Math.min(pen.x(lane.end[index]), pen.width + 1) - left;
  const isLevel = lane.kind === "memory";
  setTone(pen, lane, toneOf(label, isLit));
  if (isLevel) fillShare(pen, left, width, top, lane.amount[index] / lane.peak);
  else context.fillRect(left, top, width > 3 ? width - 1 : width, BAR_HEIGHT);
  context.globalAlpha = 1;
  const room = Math.floor((width - 6) / CHARACTER_WIDTH);
  if (room < 3) return;
  let text = isLevel ? bytesText(lane.amount[index]) : nameOf(slice);
  if (text.length + label.where.length + 2 <= room) text += `  ${label.where}`;
  context.fillStyle = pen.colour(isLit && !isLevel ? "paper" : "ink");
  context.fillText(text.length > room ? `${text.slice(0, room - 1)}…` : text, left + 3, top + 12.5);
}

/** The time of each tone in the BATCH slices from `first` on; none unless they are in one row.
 * @param {Lane} lane @param {number} first @param {number[]} tones Of each label. */
function batchAt({ start, end, label, row }, first, tones) {
  const times = Array(TONES).fill(0);
  for (let index = first; index < first + BATCH; index++) {
    if (row[index] !== row[first]) return [];
    times[tones[label[index]]] += end[index] - start[index] || 1;
  }
  return times;
}

/** A pixel takes the tone with the most time in it, of the lit ones if it has any.
 * @param {Pen} pen @param {Lane} lane @param {Float32Array} shares By row, pixel and tone. */
function drawPixels(pen, lane, shares) {
  for (let at = 0; at < lane.rows * pen.width; at++) {
    let [sum, best, most] = [0, 0, 0];
    for (let tone = 0; tone < TONES; tone++) {
      const share = shares[at * TONES + tone], isFirstLit = best < HUES.length && tone >= HUES.length;
      if (share > (isFirstLit ? 0 : most)) [best, most] = [tone, share];
      sum += share;
    }
    if (!sum) continue;
    setTone(pen, lane, best);
    fillShare(pen, at % pen.width, 1, lane.top + ROW_HEIGHT * Math.floor(at / pen.width), sum);
  }
  pen.context.globalAlpha = 1;
}

/** Slices under a pixel wide are added up, in batches where those are as narrow.
 * @param {Pen} pen @param {Lane} lane */
function drawLane(pen, lane) {
  const { start, end, reach, label, timeline } = lane, scale = pen.width / (pen.toNs - pen.fromNs);
  const tones = timeline.labels.map((each, i) => toneOf(each, timeline.lit[i]));
  const shares = new Float32Array(lane.rows * pen.width * TONES), [first, last] = inView(pen, lane);
  /** Spreads so much time from a slice's start to `toNs`.
   * @param {number} index @param {number} toNs @param {number} tone @param {number} ns */
  const add = (index, toNs, tone, ns) => {
    const left = (start[index] - pen.fromNs) * scale, right = (toNs - pen.fromNs) * scale;
    const x = Math.floor(left), at = (lane.row[index] * pen.width + x) * TONES + tone;
    const beyond = right > x + 1 ? (right - x - 1) / (right - left) : 0;
    if (x < 0 || !ns) return;
    if (lane.kind === "memory") shares[at] = Math.max(shares[at], lane.amount[index] / lane.peak);
    else shares[at] += ns * scale * (1 - beyond);
    if (lane.kind !== "memory" && x + 1 < pen.width) shares[at + TONES] += ns * scale * beyond;
  };
  for (let index = first; index < last; index++) {
    const final = index + BATCH - 1, ns = end[index] - start[index];
    const batch = index % BATCH === 0 && final < last && lane.kind !== "memory" &&
      (reach[final] - start[index]) * scale < 1 &&
      (lane.batches[index / BATCH] ??= batchAt(lane, index, tones));
    if (batch && batch.length) {
      for (let tone = 0; tone < TONES; tone++) add(index, reach[final], tone, batch[tone]);
      index = final;
    } else if (ns * scale < 1) add(index, end[index], tones[label[index]], ns || 1);
    else if (end[index] > pen.fromNs) drawBar(pen, { lane, index });
  }
  drawPixels(pen, lane, shares);
}

/** Covers what is known only in summary.
 * @param {Pen} pen @param {Lane} lane */
function drawSummary(pen, lane) {
  const { context } = pen, binsPerNs = lane.binCount / lane.timeline.lengthNs;
  const pixelNs = (pen.toNs - pen.fromNs) / pen.width;
  for (const [fromNs, toNs] of lane.timeline.summarised) {
    const left = Math.max(Math.round(pen.x(fromNs)), 0), right = Math.min(pen.x(toNs), pen.width);
    if (right <= left) continue;
    context.fillStyle = pen.colour("rule");
    context.fillRect(left, lane.top - 1, right - left, ROW_HEIGHT * lane.rows);
    context.fillStyle = pen.colour("grey");
    for (let x = left; x < right; x++) {
      const bin = Math.max(pen.fromNs + x * pixelNs, 0) * binsPerNs;
      const bins = lane.bins.subarray(bin, Math.floor(bin + pixelNs * binsPerNs) + 1);
      fillShare(pen, x, 1, lane.top, bins.reduce((a, b) => a + b, 0) / bins.length / lane.peak);
    }
  }
}

/** The call that queued a piece of work.
 * @param {Slice} work @returns {Slice | undefined} */
function callOf(work) {
  const link = work.lane.link[work.index];
  for (const lane of link ? work.lane.timeline.lanes : []) {
    const index = countBelow(lane.link, link);
    if (lane.kind === "calls" && lane.link[index] === link) return { lane, index };
  }
}

/** The work of a call, or the work itself.
 * @param {Slice} slice @returns {Slice[]} */
function workOf(slice) {
  const link = slice.lane.link[slice.index], work = [];
  if (slice.lane.kind === "work") return [slice];
  for (const lane of link ? slice.lane.timeline.lanes.filter(({ kind }) => kind === "work") : []) {
    let index = -1;
    while (work.length < MOST_ARROWS && (index = lane.link.indexOf(link, index + 1)) >= 0)
      work.push({ lane, index });
  }
  return work;
}

/** @param {Pen} pen @param {Slice} work */
function drawArrow(pen, work) {
  const call = callOf(work), { context } = pen;
  if (!call) return;
  // A canvas loses precision far outside itself.
  const x = (/** @type {Slice} */ { lane, index }) =>
    Math.min(Math.max(pen.x(lane.start[index]), -1e5), 1e5);
  const [fromY, toY] = [topOf(call) + BAR_HEIGHT - 2, topOf(work) + 3];
  const angle = Math.atan2(toY - fromY, x(work) - x(call));
  context.beginPath();
  context.moveTo(x(call), fromY);
  for (const turn of [0.45, -0.45]) {
    context.lineTo(x(work), toY);
    context.lineTo(x(work) - 6 * Math.cos(angle + turn), toY - 6 * Math.sin(angle + turn));
  }
  context.stroke();
}

/** All arrows in view if they are few, and those of the marked slices.
 * @param {Pen} pen @param {Timeline} timeline @param {Slice[]} marked */
function drawMarks(pen, timeline, marked) {
  const { context } = pen, lanes = timeline.lanes.filter(({ kind }) => kind === "work");
  const count = lanes.map((lane) => inView(pen, lane)).reduce((sum, [a, b]) => sum + b - a, 0);
  context.strokeStyle = pen.colour("ink");
  context.globalAlpha = 0.45;
  for (const lane of count <= MOST_ARROWS ? lanes : []) {
    for (let [index, last] = inView(pen, lane); index < last; index++) drawArrow(pen, { lane, index });
  }
  context.globalAlpha = 1;
  for (const slice of marked.filter(({ lane }) => lane.timeline === timeline)) {
    const [left, right] = [slice.lane.start, slice.lane.end].map((times) =>
      Math.min(Math.max(pen.x(times[slice.index]), -2), pen.width + 2));
    context.strokeRect(left, topOf(slice) - 0.5, right - left, BAR_HEIGHT + 1);
    workOf(slice).forEach((work) => drawArrow(pen, work));
  }
}

/** @param {Pen} pen @param {number} originNs @param {number} height */
function drawAxis(pen, originNs, height) {
  const leastNs = Math.max(((pen.toNs - pen.fromNs) * TICK_WIDTH) / pen.width, 1);
  const decade = 10 ** Math.floor(Math.log10(leastNs));
  const stepNs = decade * ([1, 2, 5].find((digit) => digit * decade >= leastNs) ?? 10);
  const first = Math.ceil((originNs + pen.fromNs) / stepNs);
  for (let i = 0; i <= pen.width / TICK_WIDTH; i++) {
    const ns = (first + i) * stepNs, x = Math.round(pen.x(ns - originNs));
    pen.context.fillStyle = pen.colour("rule");
    pen.context.fillRect(x, 4, 1, height);
    pen.context.fillStyle = pen.colour("faint");
    const text = ns ? timeText(ns, stepNs) : "0";
    if (x + 4 + text.length * CHARACTER_WIDTH < pen.width) pen.context.fillText(text, x + 4, 14);
  }
}

/** @param {Scene} scene */
function draw(scene) {
  const { canvas } = scene, width = canvas.clientWidth, height = canvas.clientHeight;
  const context = canvas.getContext("2d"), style = getComputedStyle(canvas);
  if (!context || !width) return;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = '11px ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace';
  /** @type {Record<string, string>} */
  const colours = {};
  const colour = (/** @type {string} */ name) =>
    (colours[name] ??= style.getPropertyValue(`--${name}`));
  const marked = [scene.pointed, scene.chosen].flatMap((slice) => slice ?? []);
  for (const timeline of scene.timelines) {
    const fromNs = scene.fromNs + timeline.shiftNs, toNs = fromNs + scene.spanNs;
    const x = (/** @type {number} */ ns) => ((ns - fromNs) / scene.spanNs) * width;
    const pen = { context, width, fromNs, toNs, x, colour };
    if (scene.hasAxis && timeline === scene.timelines[0]) drawAxis(pen, timeline.originNs, height);
    for (const lane of timeline.lanes) {
      drawLane(pen, lane);
      drawSummary(pen, lane);
    }
    drawMarks(pen, timeline, marked);
  }
}
