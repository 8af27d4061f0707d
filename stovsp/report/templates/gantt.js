// The controls of a Gantt chart: find, zoom, turn pages, follow a table's row, and print.
const LANES_A_PAGE = 20, LANES_A_SHEET = 30;
const byName = new Intl.Collator("en", { numeric: true }).compare;
const ORDERS = {
  lateness: (a, b) => b.changed - a.changed || b.lateness - a.lateness,
  start: (a, b) => a.start - b.start,
  name: (a, b) => byName(a.lanes[0].name, b.lanes[0].name),
};
const DAY = 1440, DAWN = 360;
const ROW_WORDS = ["block", "rotation", "duty"], VEHICLE_WORDS = ["vehicle", "bus", "aircraft", "tail"];
const TASK_WORDS = ["route", "trip", "flight", "from", "to"];
const QUERY = new RegExp(`^(?:(${[...ROW_WORDS, ...VEHICLE_WORDS, ...TASK_WORDS].join("|")}) +)?(.*)$`);

// A whole name wins, so "7" is route 7 and not every trip at 7:00. Else each word narrows the list.
function search(gantt, typed) {
  const [, kind, name] = typed.toLowerCase().match(QUERY);
  const asks = kinds => !kind || kinds.includes(kind);
  const is = (text, ...kinds) => text.toLowerCase() === name && asks(kinds);
  const has = (text, ...kinds) => text.toLowerCase().includes(name) && asks(kinds);
  const lanesThat = fit => gantt.lanes.filter(lane =>
    fit(lane.name, ...ROW_WORDS) || fit(lane.name.replace(/~\d+$/, ""), ...ROW_WORDS) || fit(lane.owner, ...VEHICLE_WORDS));
  const tasksThat = fits => gantt.tasks.filter(fits);
  let lanes = lanesThat(is);
  let tasks = tasksThat(task => is(task.route, "route") || is(task.id, "trip", "flight") || is(task.vehicle, ...VEHICLE_WORDS));
  if (!tasks.length) tasks = tasksThat(task => is(task.routeId, "route") || is(task.longName, "route"));
  if (!tasks.length && !lanes.length) tasks = tasksThat(task => is(task.origin, "from") || is(task.destination, "to"));
  if (lanes.length || tasks.length) return { lanes, tasks };
  lanes = lanesThat(has);
  if (!asks(TASK_WORDS)) return { lanes, tasks };
  if (["route", "from", "to"].includes(kind) && !/\d:\d/.test(name)) {
    return { lanes, tasks: tasksThat(task => has(`${task.route} ${task.longName}`, "route") || has(task.origin, "from") || has(task.destination, "to")) };
  }
  const spaced = text => ` ${text.toLowerCase().replace(/[\s,]+/g, " ")} `;
  const wordsOf = task => task.words ??= spaced(`${task.id} ${task.name} to ${task.destination} ${task.longName}`);
  tasks = gantt.tasks;
  for (const word of spaced(name.replace(/\b0(?=\d:)/, "")).trim().split(" ")) {
    const having = part => tasks.filter(task => wordsOf(task).includes(part));
    const whole = having(` ${word} `);
    tasks = whole.length ? whole : having(/^\d+:/.test(word) ? ` ${word}` : word);
  }
  return { lanes, tasks };
}

// "7", "730", "7.30" and "07:30" are all times.
function typedMinutes(text) {
  const [, sign, hours, minutes = 0] = text.trim().match(/^(-?)(\d\d??)(?:[:.,]?([0-5]\d))?$/) ?? [];
  return (sign ? -1 : 1) * (hours * 60 + +minutes);
}

// The hours to show once one end of them is typed. "23:00 to 1:00" ends on the next morning.
// Where one end passes the other in any other way, the other gives way.
function typedHours(end, time, [from, to], [first, last]) {
  if (time < first - 60 && time + DAY < last) time += DAY; // only the coming night has that time
  if (end === "from") return [time, time < to ? to : to < DAWN && time >= DAY / 2 ? to + DAY : time + 120];
  if (time <= from && (time < DAWN || time + DAY - from <= DAY / 2)) time += DAY;
  return [time > from ? from : time - 120, time];
}

// A pair of lanes is never split.
function inPages(lanes, most = LANES_A_PAGE) {
  const pages = [[]];
  lanes.forEach((lane, i) => {
    const needed = lanes[i + 1]?.pair === lane.pair ? 2 : 1;
    if (pages.at(-1).length + needed > most) pages.push([]);
    pages.at(-1).push(lane);
  });
  return pages;
}

// Rows of tables lead to the page's first chart, whose `position` is 0.
function setUpGantt(box, position) {
  const gantt = readGantt(JSON.parse(box.querySelector("script").textContent));
  const part = selector => box.querySelector(selector), control = name => part(`[name=${name}]`);
  const chart = part(".chart"), config = { displayModeBar: false, doubleClick: false, showTips: false, showAxisDragHandles: false };
  const plural = noun => noun.replace(/y$/, "ie") + "s";
  const counted = (count, noun) => `${count.toLocaleString("en")} ${count === 1 ? noun : plural(noun)}`;
  const pairsIn = lanes => new Set(lanes.map(lane => lane.pair)).size;
  let hours = gantt.day, page = 0, found = null, clicked, fromRow, pointer;

  const isOut = each => each.end >= hours[0] && each.start <= hours[1];

  function lanes() {
    const wanted = found && new Set([...found.tasks.filter(isOut).flatMap(task => task.lanes), ...found.lanes]);
    const onSide = lane => lane.side !== { plan: "today", today: "plan" }[control("side").value];
    return gantt.pairs
      .filter(pair => isOut(pair) && pair.lanes.some(lane => onSide(lane) && (!wanted || wanted.has(lane))))
      .sort(ORDERS[control("order").value])
      .flatMap(pair => pair.lanes.filter(onSide));
  }
  const view = (shown, width) => ganttView(gantt, shown, hours, new Set(found?.tasks.map(task => task.index)), width);

  function draw() {
    const all = lanes(), pages = inPages(all), shown = pages[page];
    const before = pairsIn(pages.slice(0, page).flat()), count = pairsIn(all);
    const trips = found?.tasks.length ? `${counted(found.tasks.filter(isOut).length, "trip")} in ` : "";
    const when = hours === gantt.day ? "" : ` from ${clockText(hours[0])} to ${clockText(hours[1])}`;
    part(".page").textContent = pages.length > 1 ? `${before + 1}–${before + pairsIn(shown)}` : "";
    const rows = gantt.compared && !control("side").value ? "row" : gantt.block;
    part(".status").textContent = found && !found.tasks.length && !found.lanes.length ? "Nothing has that name." : trips + counted(count, rows) + when;
    [control("from").value, control("to").value] = hours.map(clockText);
    control("previous").hidden = control("next").hidden = pages.length === 1;
    control("previous").disabled = page === 0;
    control("next").disabled = page === pages.length - 1;
    control("all").hidden = !found;
    control("back").hidden = !fromRow;
    const { data, layout } = view(shown, box.clientWidth);
    chart.style.height = layout.height + "px";
    Plotly.react(chart, data, layout, config);
  }

  // `these` is some tasks and lanes, or null for all.
  function select(these) {
    [found, page] = [these, 0];
    part(".details").hidden = true;
    const owners = new Set(these?.lanes.map(lane => lane.owner).filter(Boolean));
    showList(box, gantt, owners.size === 1 ? [...owners][0] : null);
    if (!lanes().length) hours = gantt.day; // what was found may lie at another time of day
    draw();
  }

  function lookAt(tasks) {
    control("find").value = "";
    const room = box.clientWidth < 600 ? 20 : 60;
    hours = [Math.min(...tasks.map(task => task.start)) - room, Math.max(...tasks.map(task => task.end)) + room];
    select({ tasks, lanes: [] });
  }

  function listDay(owner) {
    control("find").value = "";
    hours = gantt.day;
    select(owner ? { tasks: [], lanes: gantt.lanes.filter(lane => lane.owner === owner) } : null);
  }

  function zoom(span) {
    if (span[1] - span[0] >= 1) [hours, page] = [span, 0];
    draw();
  }

  control("side").hidden = !gantt.lanes.some(lane => lane.side === "today");
  if (gantt.compared) control("order").options[0].text = "Changed first";
  else if (!gantt.pairs.some(pair => pair.lateness)) control("order").options[0].remove();
  const findable = gantt.owner === "aircraft" ? ["an aircraft", "airport", "flight"] : new Set(["a route", "place", "vehicle", gantt.block, "trip"]);
  control("find").placeholder = `Find ${new Intl.ListFormat("en-GB", { type: "disjunction" }).format(findable)}`;
  const work = gantt.owner === "duty" ? "duty" : `${gantt.owner}'s day`;
  control("list").options[0].text = `List one ${work}…`;
  control("list").append(...[...gantt.lists.keys()].sort(byName).map(name => new Option(name, name)));
  control("listed").textContent = `List this ${work}`;
  control("follow").textContent = `Show only this trip's ${plural(gantt.block)}`;
  if (gantt.block === "duty") control("order").value = "start";
  part(".key").innerHTML = ganttKey(gantt);
  draw();

  let typing;
  control("find").oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => {
      const typed = control("find").value.trim();
      select(typed ? search(gantt, typed) : null);
    }, 150);
  };
  control("side").onchange = control("order").onchange = () => { page = 0; draw(); };
  control("previous").onclick = () => { page -= 1; draw(); };
  control("next").onclick = () => { page += 1; draw(); };
  control("all").onclick = () => listDay(null);
  control("list").onchange = ({ target }) => listDay(target.value);
  control("listed").onclick = () => { listDay(clicked.lanes.find(lane => lane.owner).owner); part(".list").scrollIntoView(); };
  control("print").onclick = () => printList(box);
  control("close").onclick = () => { part(".details").hidden = true; };
  addEventListener("keydown", ({ key }) => key === "Escape" && control("close").click());
  control("follow").onclick = () => { lookAt([clicked]); box.scrollIntoView(); };
  control("back").onclick = () => { fromRow.scrollIntoView({ block: "center" }); fromRow.focus(); };
  for (const end of ["from", "to"]) {
    control(end).onchange = ({ target }) => zoom(typedHours(end, typedMinutes(target.value), hours, gantt.day));
    control(end).onfocus = ({ target }) => target.select();
  }
  for (const button of box.querySelectorAll("[data-hours]")) {
    button.onclick = () => zoom(button.dataset.hours ? button.dataset.hours.split(" ").map(hour => hour * 60) : gantt.day);
  }
  chart.on("plotly_relayout", change => "xaxis.range[0]" in change && zoom(chart.layout.xaxis.range.map(minutesAt)));
  // Plotly counts a tap twice, as a touch and as a click, and so takes it for a double click.
  chart.addEventListener("pointerdown", event => { pointer = event.pointerType; }, true);
  chart.on("plotly_doubleclick", () => pointer === "mouse" && zoom(gantt.day));
  chart.on("plotly_click", ({ points: [point] }) => {
    clicked = gantt.tasks[point.customdata];
    part(".details span").innerHTML = point.hovertext; // users' text in it is already escaped
    part(".details").hidden = false;
  });

  const byId = new Map(gantt.tasks.map(task => [task.id, task]));
  for (const row of position ? [] : document.querySelectorAll("tr[data-tasks]")) {
    row.onkeydown = ({ key, target }) => key === "Enter" && target === row && row.click();
    row.onclick = ({ target }) => {
      if (target.closest(".tick")) return;
      fromRow?.classList.remove("followed");
      (fromRow = row).classList.add("followed");
      lookAt(JSON.parse(row.dataset.tasks).map(id => byId.get(id)));
      box.scrollIntoView();
    };
  }

  addEventListener("resize", () => chart.layout.width !== box.clientWidth && draw());
  // A chart cannot break across sheets of paper, so each sheet gets its own.
  addEventListener("beforeprint", () => {
    part(".sheets").replaceChildren();
    if (document.querySelector(".printing")) return;
    for (const sheet of inPages(lanes(), LANES_A_SHEET)) {
      const { data, layout } = view(sheet, PAPER_WIDTH);
      Plotly.newPlot(part(".sheets").appendChild(document.createElement("div")), data, layout, { staticPlot: true });
    }
  });
  addEventListener("afterprint", () => part(".sheets").replaceChildren());
}

document.querySelectorAll(".gantt").forEach(setUpGantt);
