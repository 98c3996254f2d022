// Reads what pack.c wrote. Times are in nanoseconds since a timeline's start.

/**
 * @typedef {{name: string, where: string, ink: string, amount: number, findings: number}} Label
 *
 * @typedef {object} Lane Its slices are in columns, by their start.
 * @property {string} name
 * @property {string} kind
 * @property {number} count
 * @property {number} binCount
 * @property {Timeline} timeline
 * @property {Float64Array} start
 * @property {Float64Array} end
 * @property {Float64Array} reach The latest end so far.
 * @property {Float64Array} label
 * @property {Float64Array} amount
 * @property {Float64Array} link The same in a call and its work, or 0.
 * @property {Uint8Array} row Slices that overlap lie in different rows.
 * @property {Float64Array} bins Over the whole timeline: percent busy, or bytes in use.
 * @property {number[][]} batches What drawing has added up since the last search.
 * @property {number} rows
 * @property {number} peak What fills its height.
 * @property {number} top In pixels.
 *
 * @typedef {object} Timeline
 * @property {string} title
 * @property {boolean} opensWhole
 * @property {number} lengthNs
 * @property {number} originNs
 * @property {number} allSlices
 * @property {Label[]} labels
 * @property {Lane[]} lanes
 * @property {Record<string, [number, number]>} stops
 * @property {[number, number][]} summarised
 * @property {number} shiftNs Lines its stop up with that of the first timeline.
 * @property {boolean[]} lit For each label.
 *
 * @typedef {{lane: Lane, index: number}} Slice
 */

/** @param {string} base64 @returns {Promise<Uint8Array>} */
async function inflate(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const inflater = new /** @type {any} */ (window).DecompressionStream("deflate");
  const stream = /** @type {any} */ (new Response(bytes).body).pipeThrough(inflater);
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {{bytes: Uint8Array, at: number}} input @param {number} count */
function readColumn(input, count) {
  const column = new Float64Array(count), bytes = input.bytes;
  let at = input.at;
  for (let i = 0; i < count; i++) {
    // Shifts would cut numbers to 32 bits.
    const first = bytes[at];
    let value = (first & 127) >> 1;
    for (let scale = 64; bytes[at++] > 127; scale *= 128) value += (bytes[at] & 127) * scale;
    column[i] = first & 1 ? -value - 1 : value;
  }
  input.at = at;
  return column;
}

/** @param {{bytes: Uint8Array, at: number}} input @param {Lane} lane */
function readLane(input, lane) {
  const [start, end, label, amount, link] = [0, 1, 2, 3, 4].map(() => readColumn(input, lane.count));
  const reach = new Float64Array(lane.count), row = new Uint8Array(lane.count);
  const lastRow = lane.kind === "stacks" ? 31 : 5, rowEnds = [-Infinity];
  for (let i = 0; i < lane.count; i++) {
    start[i] += i && end[i - 1];
    link[i] += i && link[i - 1];
    end[i] += start[i];
    reach[i] = i && reach[i - 1] > end[i] ? reach[i - 1] : end[i];
    // A kernel may begin just before the one ahead of it has ended.
    const from = lane.kind === "work" ? (start[i] + end[i]) / 2 : start[i];
    while (row[i] < lastRow && row[i] < rowEnds.length && rowEnds[row[i]] > from) row[i]++;
    rowEnds[row[i]] = end[i];
  }
  const bins = readColumn(input, lane.binCount);
  const most = (/** @type {Float64Array} */ all) => all.reduce((a, b) => Math.max(a, b), 1);
  const peak = lane.kind === "memory" ? Math.max(most(amount), most(bins)) : 100;
  Object.assign(lane, { start, end, reach, label, amount, link, row, bins, peak });
  lane.rows = rowEnds.length;
}

/** @param {string} base64 @returns {Promise<Timeline[]>} */
async function unpack(base64) {
  const bytes = await inflate(base64), input = { bytes, at: bytes.indexOf(0) + 1 };
  /** @type {Timeline[]} */
  const timelines = JSON.parse(new TextDecoder().decode(bytes.subarray(0, input.at - 1)));
  for (const timeline of timelines) {
    for (const lane of timeline.lanes) readLane(input, Object.assign(lane, { timeline }));
  }
  return timelines;
}

/** How many of the rising values are below the limit.
 * @param {Float64Array} values @param {number} limit */
function countBelow(values, limit) {
  let low = 0, high = values.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {Slice} slice */
const labelOf = ({ lane, index }) => lane.timeline.labels[lane.label[index]];

/** Three digits, as on the screen, or as many as it takes to show a change of `step`.
 * @param {number} value @param {string[]} units @param {number} [step] */
function inUnits(value, units, step) {
  let unit = 0;
  while (unit + 1 < units.length && Math.abs(value) >= 999.5 * 1000 ** unit) unit++;
  const decimals = step ? 3 * unit - Math.floor(Math.log10(step))
    : unit && 2 - Math.floor(Math.log10(Math.abs(value) / 1000 ** unit / 0.9995));
  return `${(value / 1000 ** unit).toFixed(Math.max(decimals, 0))} ${units[unit]}`;
}

/** @param {number} ns @param {number} [step] */
const timeText = (ns, step) => inUnits(ns, ["ns", "us", "ms", "s"], step);
/** @param {number} bytes */
const bytesText = (bytes) => inUnits(bytes, ["B", "kB", "MB", "GB", "TB"]);
/** @param {number} count */
const countText = (count) => count.toLocaleString("en-US");

/** enum amount, in views/timeline.h. */
const [AMOUNT_BYTES, AMOUNT_BLOCKS, AMOUNT_ORDINAL] = [1, 2, 3];

/** @param {Slice} slice */
function nameOf(slice) {
  const { name, amount } = labelOf(slice);
  return amount === AMOUNT_ORDINAL ? `${name} ${countText(slice.lane.amount[slice.index])}` : name;
}

/** What a slice is, in lines.
 * @param {Slice} slice */
function describe(slice) {
  const { lane, index } = slice, label = labelOf(slice), amount = lane.amount[index];
  const ns = lane.end[index] - lane.start[index], facts = [timeText(ns)];
  if (lane.kind === "memory") return `${bytesText(amount)} in use\nat most ${bytesText(lane.peak)}`;
  if (lane.kind !== "stacks")
    facts[0] += ` from ${timeText(lane.timeline.originNs + lane.start[index], Math.max(ns / 10, 1))}`;
  if (amount && label.amount === AMOUNT_BLOCKS) facts.push(`${countText(amount)} blocks`);
  if (amount && label.amount === AMOUNT_BYTES) facts.push(bytesText(amount));
  return [nameOf(slice), facts.join(", "), label.where].join("\n").trim();
}
