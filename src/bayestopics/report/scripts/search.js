// Finding a word, and the topics that use it.

const MOST_MATCHES = 24;

/** Text without its case and Latin accents, so that "uber" finds "Über". */
const folded = (text) =>
  text.toLowerCase().normalize("NFKD").replace(/[\u0300-\u036f]/g, "").replaceAll("ß", "ss");

let foldedWords = null;

/** The (topic, share) pairs of the topics that account for most of a word's uses. */
function usersOf(word) {
  const flat = data.words.topics[word];
  return flat.flatMap((topic, n) => (n % 2 ? [] : [[topic, flat[n + 1] / 1000]]));
}

/** The words that hold the query: itself first, then those that start with it, commonest first. */
function matchingWords(query) {
  foldedWords ??= data.words.text.map(folded);
  const wanted = folded(query);
  const closeness = (id) =>
    (data.words.text[id] === query) +
    (foldedWords[id] === wanted) +
    foldedWords[id].startsWith(wanted);
  return [...foldedWords.keys()]
    .filter((id) => foldedWords[id].includes(wanted))
    .sort((a, b) => closeness(b) - closeness(a) || data.words.total[b] - data.words.total[a]);
}

function showWord(query) {
  const [word = null, ...others] = matchingWords(query);
  const named = bySize.filter((topic) => folded(data.topics[topic].name).includes(folded(query)));
  const title = theirs(word === null ? query : data.words.text[word]);
  byId("word-title").replaceChildren(word === null ? "No word holds “" : "“", title, "”");
  byId("word-missing").hidden = word !== null;
  byId("word-found").hidden = word === null;
  if (word !== null) drawUsers(word);
  const texts = others.slice(0, MOST_MATCHES).map((id) => data.words.text[id]);
  fillMatches("word-others", texts.map(wordLink));
  fillMatches("word-names", named.map(topicLink));
  placeMap(byId("word-view"), { word });
}

function drawUsers(word) {
  const users = usersOf(word);
  const rows = users.map(([topic, share]) =>
    barRow(topicLink(topic), bar(1, share), [percent(share)]),
  );
  const rest = 1 - users.reduce((sum, [, share]) => sum + share, 0);
  if (rest > 0.005) {
    rows.push(barRow("All other topics", bar(1, rest), [percent(rest)], { class: "rest" }));
  }
  byId("word-total").textContent = counted(data.words.total[word], "time");
  byId("word-topics").replaceChildren(...rows);
}

function fillMatches(id, links) {
  byId(id).hidden = links.length === 0;
  byId(id).querySelector("ul").replaceChildren(...links.map((link) => html("li", {}, link)));
}
