// Cut a Gantt figure (see gantt.py) down to some lanes and hours. Plotly is slow past a few
// thousand bars, so a page never hands it the whole day.
const MIDNIGHT = Date.UTC(2000, 0, 1), LANE_PIXELS = 22, PAIR_GAP = 0.35;
const RULER = Object.assign(document.createElement("canvas").getContext("2d"), { font: "bold 10px system-ui, sans-serif" });
const minutesAt = moment => {
  const [, day, hour = 0, minute = 0, second = 0] = moment.match(/^([\d-]+)[T ]?(\d+)?:?(\d+)?:?([\d.]+)?/);
  return (Date.parse(day) - MIDNIGHT) / 6e4 + hour * 60 + +minute + second / 60;
};
const momentAt = minutes => new Date(MIDNIGHT + minutes * 6e4).toISOString().slice(0, -1);
const clockText = minutes => {
  const whole = Math.round(Math.abs(minutes));
  return `${minutes < 0 ? "-" : ""}${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
};
const unescaped = label => label.replace(/&(lt|gt|amp|#37);/g, (_, name) => ({ lt: "<", gt: ">", amp: "&", "#37": "%" })[name]);
const escaped = text => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

function readGantt({ data, layout }) {
  const { meta, ...rest } = layout;
  const lanes = meta.lanes.map(([name, side, pair, owner], row) => ({ name: unescaped(name), side, pair, owner: unescaped(owner), row }));
  const pairs = [];
  for (const lane of lanes) (pairs[lane.pair] ??= { lanes: [], start: Infinity, end: -Infinity, lateness: 0, changed: false }).lanes.push(lane);
  const tasks = meta.tasks.map((labels, index) => {
    const [id, routeId, route, longName, name, origin, destination] = labels.map(unescaped);
    return { index, id, routeId, route, longName, name, origin, destination, vehicle: unescaped(meta.vehicles?.[index] ?? ""), lanes: [], start: Infinity, end: -Infinity };
  });
  const traces = data.map(trace => {
    const begins = (trace.base ?? trace.x).map(minutesAt), isTasks = "colorscale" in trace.marker;
    const ends = begins.map((begin, i) => begin + (trace.base ? trace.x[i] / 6e4 : 0));
    trace.customdata.forEach((index, i) => {
      const task = tasks[index], pair = pairs[lanes[trace.y[i]].pair];
      if (isTasks && task.lanes.length && task.start !== begins[i]) pair.changed = true; // it is retimed
      for (const each of isTasks ? [pair, task] : [pair]) {
        [each.start, each.end] = [Math.min(each.start, begins[i]), Math.max(each.end, ends[i])];
      }
      if (!isTasks) return;
      task.lanes.push(lanes[trace.y[i]]);
      pair.lateness += trace.marker.color[i];
    });
    return { trace, begins, ends, isTasks };
  });
  for (const { lanes: [one, other = one] } of tasks) {
    if (one.pair !== other.pair) pairs[one.pair].changed = pairs[other.pair].changed = true;
  }
  const earliest = Math.min(...pairs.map(pair => pair.start)), latest = Math.max(...pairs.map(pair => pair.end));
  const compared = lanes.some(lane => lane.side !== "plan");
  const day = [Math.floor(earliest / 30) * 30, Math.floor(latest / 30) * 30 + 30];
  // A lane's owner is the vehicle that runs it, or the duty itself, and each owner has a list.
  const { block, owner, header } = meta;
  const lists = new Map(meta.lists.map(([name, rows]) => [unescaped(name), rows]));
  return { layout: rest, block, owner, header, lists, lanes, pairs, tasks, traces, compared, day };
}

function laneLabel(gantt, lane, above, longest) {
  const half = longest / 2 - 1;
  const name = lane.name.length > longest ? `${lane.name.slice(0, half)}…${lane.name.slice(-half)}` : lane.name;
  const repeated = above?.pair === lane.pair && above.name === lane.name;
  const side = gantt.compared ? ` <span style="fill:#666">${lane.side.replace("unchanged", "same")}</span>` : "";
  return (repeated ? "" : `<b>${escaped(name)}</b>`) + side;
}

// `marked` is a set of task indices to pick out.
function ganttView(gantt, lanes, [from, to], marked, width) {
  const place = new Map(), shapes = [];
  let depth = -1;
  lanes.forEach((lane, i) => {
    const opens = gantt.compared && i > 0 && lane.pair !== lanes[i - 1].pair;
    depth += 1 + opens * PAIR_GAP;
    place.set(lane.row, depth);
    const y = depth - (1 + PAIR_GAP) / 2;
    if (opens) shapes.push({ type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, layer: "below", line: { color: "#ccc", width: 1 } });
  });
  const ticktext = lanes.map((lane, i) => laneLabel(gantt, lane, lanes[i - 1], width < 600 ? 10 : 20));
  const widest = Math.max(0, ...ticktext.map(label => RULER.measureText(unescaped(label.replace(/<.*?>/g, ""))).width));
  const margin = { l: 6 + widest, r: 16, t: 24, b: 6 };
  const perMinute = (width - margin.l - margin.r) / (to - from);
  const data = gantt.traces.map(({ trace, begins, ends, isTasks }) => {
    const kept = [...trace.y.keys()].filter(i => place.has(trace.y[i]) && ends[i] >= from && begins[i] <= to);
    const cut = object => Object.fromEntries(Object.entries(object).map(([key, value]) =>
      [key, Array.isArray(value) && key !== "colorscale" ? kept.map(i => value[i]) : value]));
    const view = { ...cut(trace), y: kept.map(i => place.get(trace.y[i])), marker: cut(trace.marker) };
    if (!trace.base) {
      // Marks stand on the bars' upper edge, and shrink with them.
      view.y = view.y.map(y => y - 0.4);
      view.marker.size = Math.min(4 + 6 * perMinute, 9);
    }
    if (!isTasks) return view;
    const picked = view.customdata.map(index => marked.has(index));
    const text = kept.map(i => {
      const { route, id, destination } = gantt.tasks[trace.customdata[i]];
      // A label is centred on its bar, which may run off the chart.
      const middle = (begins[i] + ends[i]) / 2, room = 2 * perMinute * Math.min(ends[i] - middle, to - middle, middle - from);
      const labels = route ? [`${route} to ${destination}`, route] : [id, `to ${destination}`];
      return escaped(labels.find(label => room > 4 + 6 * label.length) ?? "");
    });
    Object.assign(view.marker, { showscale: false }, marked.size > 0 && {
      opacity: picked.map(is => is ? 1 : 0.5),
      line: { color: picked.map(is => is ? "#000" : "#fff"), width: picked.map(is => is ? 1.3 : 0.4) },
    });
    return { ...view, text, textposition: "inside", insidetextanchor: "middle", textangle: 0, constraintext: "none", textfont: { size: 9 } };
  });
  const bottom = Math.max(depth, 4) + 0.7; // a lower chart has no room for a hover label
  const step = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360].find(minutes => minutes * perMinute > 44) ?? 720;
  const ticks = [];
  for (let at = Math.ceil(from / step) * step; at <= to; at += step) ticks.push(at);
  return {
    data,
    layout: {
      ...gantt.layout, width, margin, shapes, showlegend: false,
      height: margin.t + margin.b + LANE_PIXELS * (bottom + 0.7),
      // A finger scrolls the page, so only a mouse drags to zoom.
      dragmode: matchMedia("(any-pointer: coarse)").matches ? false : "zoom",
      hoverlabel: { align: "left", bgcolor: "#fff", font: { color: "#222" } },
      xaxis: { ...gantt.layout.xaxis, title: {}, automargin: false, side: "top", range: [from, to].map(momentAt), tickvals: ticks.map(momentAt), ticktext: ticks.map(clockText), tickangle: 0 },
      yaxis: { ...gantt.layout.yaxis, automargin: false, fixedrange: true, range: [bottom, -0.7], tickvals: [...place.values()], ticktext },
    },
  };
}

function ganttKey(gantt) {
  const entries = gantt.traces.filter(each => !each.isTasks).map(({ trace: { name, marker, width } }) =>
    `<span>${width ? `<span class="swatch" style="background:${marker.color};height:${Math.max(2, 14 * width)}px"></span>` : `<span style="color:${marker.color}">▼</span>`} ${name}</span>`);
  const { showscale, colorscale, cmax } = gantt.traces.at(-1).trace.marker;
  const colours = colorscale.map(([at, colour]) => `${colour} ${100 * at}%`);
  const scale = `<span>expected lateness 0 <span class="swatch scale" style="background:linear-gradient(to right,${colours})"></span> ${cmax.toFixed(1)} min or more</span>`;
  const zone = gantt.layout.xaxis.title.text;
  if (zone) entries.push(`<span class="zone">The axis is in ${zone}. Other times are local.</span>`);
  return (showscale ? scale : "") + entries.join("");
}
