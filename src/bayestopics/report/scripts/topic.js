// One topic: its words, documents and neighbours.

let openTopic = 0;

function showTopic(topic) {
  openTopic = topic;
  const { size, lower, upper, stability, coherence, flag, neighbours, words } = data.topics[topic];
  const rank = bySize.indexOf(topic);
  const flags = flag ? [" ", html("span", { class: "flag" }, flag)] : [];
  byId("topic-title").replaceChildren(badge(topic), theirs(topicTitle(topic, 5)), ...flags);
  byId("topic-rank").textContent = `${rank + 1} of ${bySize.length} by size`;
  byId("previous").href = topicAddress(bySize.at(rank - 1));
  byId("next").href = topicAddress(bySize[(rank + 1) % bySize.length]);
  byId("topic-facts").replaceChildren(
    ...fact("Size", percent(size), lower === null ? null : `(${between(lower, upper)})`),
    ...fact("Stability", stability?.toFixed(2)),
    ...fact("Coherence", coherence?.toFixed(2).replace("-", "−")),
  );
  byId("topic-content").hidden = words.id.length === 0;
  byId("topic-empty").hidden = words.id.length > 0;
  byId("neighbours-card").hidden = neighbours.length === 0;
  byId("neighbours").replaceChildren(
    ...neighbours.map(([near, similarity]) =>
      barRow(topicLink(near), bar(1, similarity), [similarity.toFixed(2)]),
    ),
  );
  placeMap(byId("topic-view"), { topic });
  drawTopicWords();
  drawDocuments();
  drawPrevalence();
}

function fact(name, value, aside = null) {
  if (value === undefined) return [];
  const figure = html("dd", {}, value, aside && html("small", {}, ` ${aside}`));
  return [html("div", {}, html("dt", {}, name), figure)];
}

function drawTopicWords() {
  const { id, probability, lower, upper, lift } = data.topics[openTopic].words;
  const shown = rankedWords(openTopic, data.topicWords);
  const overall = (n) => probability[n] / lift[n];
  const most = Math.max(...shown.flatMap((n) => [probability[n], upper[n], overall(n)]));
  const rows = shown.map((n) => {
    const word = data.words.text[id[n]];
    const row = barRow(
      wordLink(word),
      bar(most, probability[n], { lower: lower[n], upper: upper[n], against: overall(n) }),
      [percent(probability[n]), `${lift[n] < 9.95 ? lift[n].toFixed(1) : count(lift[n])}×`],
      { title: `${word}: ${between(lower[n], upper[n])}; ${percent(overall(n))} overall` },
    );
    return previewOnMap(row, { word: id[n] });
  });
  byId("topic-words").replaceChildren(...rows);
}

/** Text with a line break between its paragraphs, and nowhere else. */
const flowed = (text) =>
  text.replace(/\s+/g, (gap) => (gap.split("\n").length > 2 ? "\n" : " "));

function drawDocuments() {
  const items = data.topics[openTopic].documents.map(({ id, proportion, tokens, quote }) => {
    const about = `${percent(proportion)} ${data.proportionIs} · ${counted(tokens, "token")}`;
    // A quotation's pieces are plain and marked by turns.
    const pieces = quote?.map((piece, n) => (n % 2 ? html("mark", {}, piece) : flowed(piece)));
    return html(
      "li",
      {},
      html("p", { class: "source" }, html("b", {}, theirs(id)), html("span", {}, about)),
      pieces ? html("blockquote", { dir: "auto", lang: data.language }, pieces) : null,
    );
  });
  const none = html("li", { class: "hint" }, "No document belongs to this topic.");
  byId("documents").replaceChildren(...(items.length ? items : [none]));
}
