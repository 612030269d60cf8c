// Names from the program only ever become text nodes. Times are in nanoseconds.
"use strict";

const byId = (id) => document.getElementById(id);
const profile = JSON.parse(byId("profile").textContent);

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= step && unit < units.length - 1; ++unit) value /= step;
  return `${value.toFixed(unit === 0 || value >= 100 ? 0 : 1)} ${units[unit]}`;
}

const count = (value) => value.toLocaleString("en-US");
const size = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
const time = (nanoseconds) => scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"]);
const share = (part, whole) => `${whole > 0 ? 100 * part / whole : 0}%`;
const percent = (part, whole) => `${parseFloat(share(part, whole)).toFixed(1)}%`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
const orDash = (format) => (value) => value > 0 ? format(value) : "–";

// `describe` is given the pointer's place in `target`, from 0 to below 1, and returns lines.
function addTooltip(target, describe) {
  const tooltip = byId("tooltip");
  target.onpointerleave = () => { tooltip.hidden = true; };
  target.onpointermove = ({ clientX, clientY }) => {
    const box = target.getBoundingClientRect();
    const inside = (fraction) => Math.min(Math.max(fraction, 0), 1 - 1e-9);
    tooltip.textContent = describe(inside((clientX - box.left) / box.width),
                                   inside((clientY - box.top) / box.height)).join("\n");
    tooltip.hidden = false;
    const place = (pointer, length, room) =>
      `${pointer + length + 30 < room ? pointer + 14 : Math.max(0, pointer - length - 14)}px`;
    tooltip.style.left = place(clientX, tooltip.offsetWidth, innerWidth);
    tooltip.style.top = place(clientY, tooltip.offsetHeight, innerHeight);
  };
}

function addTicks(id, edge, rows, label) {
  const step = rows <= 16 ? 1 : 2 ** Math.ceil(Math.log2(rows / 8));
  for (let row = 0; row < rows; row += step) {
    byId(id).append(element("span", { style: `${edge}: ${share(row + 0.5, rows)}` }, label(row)));
  }
}

function bar(parts, whole) {
  return element("div", { className: "bar" }, ...Object.entries(parts).map(([className, part]) =>
    element("span", { className, style: `width: ${share(part, whole)}` })));
}

function showFacts() {
  document.title = `${profile.program} – Isomer profile`;
  byId("program").textContent = profile.program;
  const whole = sum(profile.pes.map((pe) => pe.run));
  const facts = {
    "PEs": count(profile.pes.length),
    "Hosts": count(profile.hosts),
    "Run time": time(profile.run),
    "Calls": count(profile.calls),
    "Data": size(profile.bytes),
    "Library": percent(sum(profile.pes.map((pe) => pe.time - pe.waited)), whole),
    "Waiting": percent(sum(profile.pes.map((pe) => pe.waited)), whole),
  };
  for (const [name, value] of Object.entries(facts)) {
    byId("facts").append(element("div", {}, element("dt", {}, name), element("dd", {}, value)));
  }
  if (profile.droppedCalls === 0) return;
  byId("dropped").hidden = false;
  byId("dropped").textContent =
    `${count(profile.droppedCalls)} of ${count(profile.calls)} calls were dropped from the ` +
    "trace, which samples rapid calls, and keeps each PE's first events and its longest. " +
    "This page counts every call.";
}

const ramp = [[222, 235, 250], [140, 185, 235], [56, 125, 210], [28, 72, 160], [16, 28, 84]];
if (matchMedia("(prefers-color-scheme: dark)").matches) ramp.reverse()[0] = [48, 68, 124];

function colourAt(level) {
  const place = level * (ramp.length - 1);
  const low = Math.min(Math.floor(place), ramp.length - 2);
  return ramp[low].map((from, i) => Math.round(from + (ramp[low + 1][i] - from) * (place - low)));
}

function paintTraffic({ values, format }, logarithmic) {
  const { side } = profile.traffic;
  const most = largest(values);
  const least = logarithmic ? values.reduce((a, b) => b > 0 ? Math.min(a, b) : a, most) : 0;
  const level = (value) => least === most ? 1
    : logarithmic ? Math.log(value / least) / Math.log(most / least) : value / most;

  const image = new ImageData(side, side);
  values.forEach((value, cell) => {
    if (value > 0) image.data.set([...colourAt(level(value)), 255], 4 * cell);
  });
  Object.assign(byId("cells"), { width: side, height: side })
    .getContext("2d").putImageData(image, 0, 0);
  byId("least").textContent = format(least);
  byId("most").textContent = format(most);

  if (side > 8) return;
  byId("cell-labels").style.gridTemplateColumns = `repeat(${side}, minmax(0, 1fr))`;
  byId("cell-labels").replaceChildren(...values.map((value) => {
    if (value === 0) return element("span");
    const ink = colourAt(level(value))[1] < 150 ? "#fff" : "#1b2230";
    return element("span", { style: `color: ${ink}` }, format(value));
  }));
}

function showTraffic() {
  const { side, pesPerRow, put, get, atomic, message, operations } = profile.traffic;
  const measures = {
    "All bytes": { values: put.map((bytes, i) => bytes + get[i] + atomic[i] + message[i]),
                   format: size },
    "Bytes put": { values: put, format: size },
    "Bytes got": { values: get, format: size },
    "Bytes of atomics": { values: atomic, format: size },
    "Bytes of messages": { values: message, format: size },
    "Operations": { values: operations, format: count },
  };
  byId("traffic-note").textContent =
    (largest(operations) > 0 ? "Puts, gets, atomics and active messages. "
      : "No puts, gets, atomics or active messages were made. ") +
    "Collectives and accesses through shmem_ptr are not shown." +
    (pesPerRow > 1 ? ` Each row and column adds up ${pesPerRow} PEs.` : "");

  const paint = () => paintTraffic(measures[byId("measure").value], byId("logarithmic").checked);
  byId("measure").append(...Object.keys(measures).map((name) => element("option", {}, name)));
  byId("measure").onchange = byId("logarithmic").onchange = paint;
  byId("ramp").style.background = `linear-gradient(90deg, ${ramp.map((rgb) => `rgb(${rgb})`)})`;
  // On a linear scale, a few heavy cells would hide the pattern of the rest.
  const used = measures["All bytes"].values.filter((bytes) => bytes > 0).sort((a, b) => a - b);
  byId("logarithmic").checked = used.at(-1) > 20 * used[used.length >> 1];
  paint();

  addTicks("column-ticks", "left", side, (row) => row * pesPerRow);
  addTicks("row-ticks", "top", side, (row) => row * pesPerRow);
  const pesOf = (row) => {
    const last = Math.min((row + 1) * pesPerRow, profile.pes.length) - 1;
    return last === row * pesPerRow ? `PE ${last}` : `PEs ${row * pesPerRow}–${last}`;
  };
  addTooltip(byId("plot"), (x, y) => {
    const [row, column] = [Math.floor(y * side), Math.floor(x * side)];
    return [`${pesOf(row)} → ${pesOf(column)}`, ...Object.entries(measures).map(
      ([name, { values, format }]) => `${name}: ${format(values[row * side + column])}`)];
  });
}

function showTimes() {
  const { pes } = profile;
  const longest = largest(pes.map((pe) => pe.run));
  const partsOf = (pe) =>
    ({ waiting: pe.waited, library: pe.time - pe.waited, program: pe.run - pe.time });
  const thickness = pes.length > 64 ? 1 : Math.min(0.8, pes.length / 8);
  pes.forEach((pe, number) => {
    const row = bar(partsOf(pe), longest);
    row.style.top = share(number + (1 - thickness) / 2, pes.length);
    row.style.height = `calc(${share(thickness, pes.length)} + 1px)`;  // Leaves no seams.
    byId("pe-bars").append(row);
  });
  addTicks("pe-ticks", "top", pes.length, (number) => `PE ${number}`);
  byId("longest").textContent = time(longest);
  addTooltip(byId("pe-bars"), (x, y) => {
    const number = Math.floor(y * pes.length);
    const pe = pes[number];
    const line = (name, part) => `${name}: ${time(part)} (${percent(part, pe.run)})`;
    const { program, library, waiting } = partsOf(pe);
    return [`PE ${number} on ${pe.host}`, line("Program", program), line("Library", library),
            line("Waiting", waiting), `Calls: ${count(pe.calls)}`];
  });

  const byWait = [...pes.keys()].sort((a, b) => pes[a].waited - pes[b].waited);
  const [least, most] = [byWait[0], byWait.at(-1)];
  byId("time-note").textContent =
    (pes[most].waited === pes[least].waited ? "" :
      `PE ${most} waited most, ${time(pes[most].waited)}, and PE ${least} least, ` +
      `${time(pes[least].waited)}. Whichever waits least tends to hold up the others. `) +
    (pes.some((pe) => pe.threads > 1) ?
      "A PE's times are those of its thread that was longest in the library." : "");
}

// A column has a title, the `key` to sort by, and a way to `show` that key's value.
function showTable(id, rows, ownColumns) {
  const hottest = largest(rows.map((row) => row.time));
  const columns = [
    ...ownColumns,
    { title: "Routine", key: "routine", className: "text", show: String },
    { title: "Calls", key: "calls", show: count },
    { title: "Bytes", key: "bytes", show: orDash(size) },
    { title: "Time", key: "time", show: time },
    { key: "time",
      show: (all, row) => bar({ waiting: row.waited, library: all - row.waited }, hottest) },
    { title: "Waiting", key: "waited", show: orDash(time) },
    { title: "Per call", key: "perCall", show: time },
    { title: "PEs", key: "pes", show: count },
    { title: "Slowest PE", key: "slowestTime",
      show: (own, row) =>
        element("span", {}, time(own), element("small", {}, ` on PE ${row.slowestPe}`)) },
  ];
  for (const row of rows) row.perCall = row.time / row.calls;

  const body = element("tbody");
  const more = element("button", { className: "more" }, `Show all ${rows.length}`);
  let shown = 15;
  const fill = () => {
    more.hidden = rows.length <= shown;
    body.replaceChildren(...rows.slice(0, shown).map((row) => element("tr", {}, ...columns.map(
      ({ key, show, className = "" }) => element("td", { className }, show(row[key], row))))));
  };
  more.onclick = () => { shown = rows.length; fill(); };

  const headings = columns.map(({ title, key, className = "" }) => {
    const heading = element("th", { className });
    const onclick = () => {
      const descending = heading.ariaSort ? heading.ariaSort === "ascending" : className === "";
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.ariaSort = descending ? "descending" : "ascending";
      rows.sort((a, b) => (descending ? -1 : 1) *
        (className ? a[key].localeCompare(b[key], "en", { numeric: true }) : a[key] - b[key]));
      fill();
    };
    if (title) heading.append(element("button", { onclick }, title));
    if (title === "Time") heading.ariaSort = "descending";
    return heading;
  });
  fill();
  byId(id).append(element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body), more);
}

function showSites() {
  const { sites, siteCount } = profile;
  showTable("sites", sites, [{
    title: "Call site", key: "place", className: "text site",
    show: (place, site) => element("span", { title: place },
      place.split("/").at(-1) || "–", " ", element("small", {}, site.function),
      ...site.callers.map((caller) => element("div", {}, element("small", {}, `from ${caller}`)))),
  }]);
  byId("sites-note").textContent = "Times are added up over the PEs. " +
    (siteCount > sites.length ? `These are the ${sites.length} hottest of ${count(siteCount)} sites. ` : "") +
    (sites.some((site) => /0x[0-9a-f]+$/.test(site.place)) ? "Compile with -g to see files and lines." : "");
}

function showPhases() {
  if (profile.phases.length === 0) return;
  const row = (tag, [name, ...numbers]) => element("tr", {},
    element(tag, { className: "text" }, name), ...numbers.map((text) => element(tag, {}, text)));
  byId("phases").hidden = false;
  byId("phases").append(element("table", {},
    element("thead", {}, row("th", ["Phase", "Run", "Calls", "Bytes", "Time", "Waiting"])),
    element("tbody", {}, ...profile.phases.map((phase) => row("td", [
      phase.name, time(phase.run), count(phase.calls), orDash(size)(phase.bytes),
      orDash(time)(phase.time), orDash(time)(phase.waited)])))));
}

showFacts();
showPhases();
showTraffic();
showTimes();
showSites();
showTable("routines", profile.routines, []);
