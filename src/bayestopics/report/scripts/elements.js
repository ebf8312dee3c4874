// The data, and the ways to put it on the page. Strings only ever become text nodes or
// attribute values, never markup: that is what keeps users' text as text.

const data = JSON.parse(document.getElementById("data").textContent);

const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child !== null));
  return element;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Users' text, set in its own language and kept from turning the text around it. */
const theirs = (text) => html("bdi", { lang: data.language }, text);

const separated = (nodes) => nodes.flatMap((node, n) => (n ? [", ", node] : [node]));

const count = (number) => number.toLocaleString("en", { maximumFractionDigits: 0 });

const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

function percent(share) {
  if (share > 0 && share < 1e-5) return "<0.001%";
  const decimals = share >= 0.00995 || share === 0 ? 1 : share >= 0.000995 ? 2 : 3;
  return `${(100 * share).toFixed(decimals)}%`;
}

const between = (lower, upper) => `${percent(lower)} to ${percent(upper)}`;

const topicAddress = (topic) => `#topic/${topic}`;

const wordAddress = (word) => `#word/${encodeURIComponent(word)}`;

const wordLink = (word) => html("a", { class: "clipped", href: wordAddress(word) }, theirs(word));

const badge = (topic) => html("span", { class: "badge" }, String(topic));

/** A topic's name or, if it has none, its first words. */
function topicTitle(topic, nWords = 4) {
  const { name, words } = data.topics[topic];
  return name || words.id.slice(0, nWords).map((id) => data.words.text[id]).join(", ") || "no words";
}

function topicLink(topic) {
  const title = html("span", { class: "clipped" }, theirs(topicTitle(topic)));
  return html("a", { class: "topic-link", href: topicAddress(topic) }, badge(topic), title);
}

/** The topics' numbers, from the largest topic to the smallest. */
const bySize = data.bySize;
