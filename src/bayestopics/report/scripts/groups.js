// Prevalence by group or period: for the open topic, and for all topics at once.

const columnPickers = [...document.querySelectorAll(".column-picker")];
let grouping = data.groupings[0];

function watchColumnPickers(redraw) {
  for (const picker of columnPickers) {
    picker.addEventListener("change", () => {
      grouping = data.groupings[picker.selectedIndex];
      for (const other of columnPickers) other.selectedIndex = picker.selectedIndex;
      redraw();
    });
  }
}

function drawPrevalence() {
  if (!grouping) return;
  const { groups, documents, times, note } = grouping;
  const [value, lower, upper] = ["prevalence", "lower", "upper"].map((k) => grouping[k][openTopic]);
  const most = Math.max(...value, ...upper) || 1;
  const describe = (n) =>
    `${groups[n]}: ${percent(value[n])}` +
    (lower[n] === null ? "" : ` (${between(lower[n], upper[n])})`) +
    `, ${counted(documents[n], "document")}`;
  byId("prevalence-note").textContent = note;
  if (times) return drawPeriods({ value, lower, upper, most, describe });
  const rows = groups.map((group, n) =>
    barRow(
      html("span", { class: "clipped" }, theirs(group)),
      bar(most, value[n], { lower: lower[n], upper: upper[n] }),
      [`${(100 * value[n]).toFixed(1)}%`, html("small", {}, `n = ${count(documents[n])}`)],
      { title: describe(n) },
    ),
  );
  byId("prevalence").replaceChildren(html("table", { class: "bars" }, html("tbody", {}, rows)));
}

function drawPeriods({ value, lower, upper, most, describe }) {
  const { groups, times } = grouping;
  const { frame, x, y, points } = chart(byId("prevalence"), {
    height: 220,
    label: `Prevalence by period. ${groups.map((_, n) => describe(n)).join("; ")}`,
    xRange: extent(times),
    yRange: [0, most],
    yFormat: (share) => `${Number((100 * share).toPrecision(3))}%`,
    // A week goes by its first day.
    xTicks: (wanted) => spacedPeriods(wanted).map((n) => [times[n], groups[n].split("/")[0]]),
  });
  const edge = (bounds) => bounds.map((bound, n) => bound ?? value[n]);
  const back = points([...times].reverse(), edge(lower).reverse());
  frame.append(
    svg("polygon", { class: "band", points: `${points(times, edge(upper))} ${back}` }),
    svg("polyline", { class: "line", points: points(times, value) }),
    ...times.map((time, n) => {
      const place = { class: "dot", cx: x(time), cy: y(value[n]), r: 3 };
      return svg("circle", place, svg("title", {}, describe(n)));
    }),
  );
}

/** The periods to label, far enough apart in time for their labels not to touch. */
function spacedPeriods(wanted) {
  const { times } = grouping;
  const gap = (times.at(-1) - times[0]) / wanted;
  const chosen = [0];
  for (const [n, time] of times.entries()) {
    if (time - times[chosen.at(-1)] >= gap) chosen.push(n);
  }
  return chosen;
}

function showGroups() {
  const { groups, documents, prevalence, lower, upper, note } = grouping;
  const most = Math.max(...prevalence.map((row) => Math.max(...row))) || 1;
  const cell = (topic, n) => {
    const share = prevalence[topic][n];
    const interval = lower[topic][n] === null ? null : between(lower[topic][n], upper[topic][n]);
    const strength = (share / most) ** 0.7;
    const look = { class: strength > 0.7 ? "strong" : null, title: interval };
    const element = html("td", look, (100 * share).toFixed(1));
    element.style.setProperty("--strength", `${100 * strength}%`);
    return element;
  };
  const headings = groups.map((group, n) =>
    html("th", { scope: "col" }, theirs(group), html("small", {}, count(documents[n]))),
  );
  const rows = bySize.map((topic) => {
    const heading = html("th", { scope: "row" }, topicLink(topic));
    return html("tr", {}, heading, groups.map((_, n) => cell(topic, n)));
  });
  const corner = html("th", { scope: "col" }, "Topic", html("small", {}, "Documents"));
  byId("groups-note").textContent = note;
  byId("group-table").classList.toggle("dense", groups.length > 16);
  byId("group-table").replaceChildren(
    html("thead", {}, html("tr", {}, corner, headings)),
    html("tbody", {}, rows),
  );
}
