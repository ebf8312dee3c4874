// The map of topics. There is one, and it moves to whichever view is open.

const MAP_SIZE = 400;

/** The type size at which a word fits a circle. Letters of East Asia are about twice as wide. */
function fittingSize(word, radius) {
  const width = [...word].reduce((sum, letter) => sum + (letter >= "\u2e80" ? 1 : 0.56), 0);
  return Math.min(13, (1.65 * radius) / width);
}

/** For each topic, its name or else a top word that fits and that no larger topic has taken. */
function mapLabels() {
  const labels = [];
  for (const topic of bySize) {
    const { name, words, radius } = data.topics[topic];
    const choices = name ? [name] : words.id.slice(0, 4).map((id) => data.words.text[id]);
    const r = radius * MAP_SIZE;
    const fits = (word) => r >= 15 && fittingSize(word, r) >= 8 && !labels.includes(word);
    labels[topic] = choices.find(fits) ?? null;
  }
  return labels;
}

const mapMarks = mapLabels().map((label, topic) => {
  const { x, y, radius, size } = data.topics[topic];
  const [cx, cy, r] = [x, y, radius].map((value) => value * MAP_SIZE);
  const numberSize = Math.min(12, (2.6 * r) / Math.max(String(topic).length, 2));
  const drop = Math.min(8, 0.38 * r);
  const line = (text, kind, down, height) =>
    svg("text", { class: kind, x: cx, y: cy + down, "font-size": height }, text);
  return svg(
    "a",
    // The lists reach every topic by keyboard, in a better order than the map could.
    {
      href: topicAddress(topic),
      tabindex: -1,
      onpointerenter: () => describeOnMap(topic),
      onpointerleave: () => shadeMap(mapState),
    },
    svg("circle", { cx, cy, r }),
    svg("title", {}, `${topic}: ${topicTitle(topic, 6)} (${percent(size)})`),
    numberSize < 5 ? null : line(String(topic), "number", label ? -drop : 0, numberSize),
    label && line(label, "word", drop - 1.5, fittingSize(label, r)),
  );
});

const mapCaption = html("figcaption", {});
let mapState = {};

const mapFigure = html(
  "figure",
  { class: "map" },
  svg("svg", { viewBox: mapBounds(), role: "group", "aria-label": "Map of topics" }, mapMarks),
  mapCaption,
);

function mapBounds() {
  const edges = (axis) =>
    extent(data.topics.flatMap((t) => [t[axis] - t.radius, t[axis] + t.radius]));
  const [top, bottom] = edges("y").map((edge) => edge * MAP_SIZE);
  return `-3 ${top - 3} ${MAP_SIZE + 6} ${bottom - top + 6}`;
}

function describeOnMap(topic) {
  mapCaption.replaceChildren(badge(topic), " ", theirs(topicTitle(topic, 7)));
}

/** Light up a topic and its neighbours, or the topics that use a word. */
function shadeMap({ topic = null, word = null }) {
  const strengths = new Map();
  if (word !== null) {
    for (const [user, share] of usersOf(word)) strengths.set(user, 0.15 + 0.85 * share);
  } else if (topic !== null) {
    for (const [near] of data.topics[topic].neighbours) strengths.set(near, 0.25);
    strengths.set(topic, 1);
  }
  mapMarks.forEach((mark, n) => {
    const strength = strengths.get(n) ?? 0;
    mark.style.setProperty("--strength", `${100 * strength}%`);
    mark.classList.toggle("strong", strength > 0.7);
    mark.classList.toggle("faint", strengths.size > 0 && strength === 0);
  });
  mapCaption.replaceChildren(
    ...(word === null
      ? ["Topics with similar words lie close together. Area shows size; the axes mean nothing."]
      : ["Stronger colour: more of the uses of “", theirs(data.words.text[word]), "”."]),
  );
}

/** Put the map in a view, shaded as it will be whenever nothing is pointed at. */
function placeMap(view, state = {}) {
  view.querySelector(".map-holder")?.append(mapFigure);
  shadeMap((mapState = state));
}

/** Shade the map for as long as an element is pointed at or has the focus. */
function previewOnMap(element, state) {
  const [show, hide] = [() => shadeMap(state), () => shadeMap(mapState)];
  const events = { onpointerenter: show, onfocusin: show, onpointerleave: hide, onfocusout: hide };
  return filled(element, events, []);
}
