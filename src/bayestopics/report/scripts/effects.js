// The effects of the documents' columns on the open topic.

function drawEffects() {
  if (!data.effects) return;
  const effects = data.effects.topics[openTopic];
  const most = Math.max(...effects.flatMap((row) => row.slice(0, 3).map(Math.abs))) || 1;
  const at = (value) => `${50 + (48 * value) / most}%`;
  const signed = (value) => (value > 0 ? "+" : "") + percent(value, "");
  const rows = effects.map(([estimate, lower, upper, mark], n) => {
    const picture = svg(
      "svg",
      { class: "bar", "aria-hidden": "true" },
      svg("line", { class: "zero", x1: "50%", x2: "50%", y1: -8, y2: 26 }),
      lower === null ? null : svg("line", { class: "interval", x1: at(lower), x2: at(upper), y1: 9, y2: 9 }),
      svg("circle", { class: mark === "*" ? "estimate clear" : "estimate", cx: at(estimate), cy: 9, r: 4 }),
    );
    const interval = html("small", { class: "below" }, between(lower, upper, "", signed) || "no interval");
    return barRow(theirs(data.effects.terms[n]), picture, [[`${mark} ${signed(estimate)}`, interval]]);
  });
  byId("effects").replaceChildren(...rows);
  byId("effects-card").hidden = data.topics[openTopic].flags.includes("empty");
}
