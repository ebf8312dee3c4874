// The objective by iteration, for each chain.

function drawTrace() {
  if (!byId("trace")) return;
  const burnIn = Math.min(...data.chains.map((chain) => chain.burnIn));
  const start = byId("after-burn-in")?.checked ? burnIn : 0;
  const chains = data.chains.map(({ iteration, objective }) => {
    const first = iteration.findIndex((value) => value >= start);
    return { xs: iteration.slice(first), ys: objective.slice(first) };
  });
  const xRange = extent([start, ...chains.flatMap((chain) => chain.xs)]);
  const yRange = extent(chains.flatMap((chain) => chain.ys));
  const margin = (yRange[1] - yRange[0]) * 0.05;
  const { frame, x, y, top, bottom, points } = chart(byId("trace"), {
    height: 280,
    label: "The objective by iteration",
    xRange,
    yRange: [yRange[0] - margin, yRange[1] + margin],
    yFormat: (value) => value.toLocaleString("en", { maximumFractionDigits: 3 }).replace("-", "−"),
    xTicks: (wanted) => ticks(...xRange, wanted).filter(Number.isInteger).map((t) => [t, count(t)]),
  });
  if (burnIn > start) {
    const area = { x: x(start), y: top, width: x(burnIn) - x(start), height: bottom - top };
    frame.prepend(svg("rect", { class: "burn-in", ...area }));
    frame.append(svg("text", { x: x(burnIn) + 6, y: bottom - 8 }, "← burn-in"));
  }
  chains.forEach(({ xs, ys }, n) => {
    const end = svg("circle", { class: "dot", cx: x(xs.at(-1)), cy: y(ys.at(-1)), r: 3 });
    const line = svg("polyline", { class: "line", points: points(xs, ys) });
    frame.append(svg("g", { class: `series-${n % 6}` }, line, end, svg("title", {}, `Chain ${n}`)));
  });
}

byId("after-burn-in")?.addEventListener("change", drawTrace);
