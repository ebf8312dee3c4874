// Documents that the model was not fitted to: their topics, and those that no topic explains.

function showNew() {
  const { shares, documents } = data.new;
  const most = Math.max(...shares, ...data.topics.map((topic) => topic.size));
  const rows = [...bySize]
    .sort((a, b) => shares[b] - shares[a])
    .filter((topic) => !data.topics[topic].flags.includes("empty"))
    .map((topic) => {
      const { size } = data.topics[topic];
      const figures = [percent(shares[topic]), html("small", { class: "below" }, `size ${percent(size)}`)];
      return barRow(topicLink(topic), bar(most, shares[topic], { against: size }), [figures]);
    });
  byId("new-shares").replaceChildren(...rows);
  const about = ({ novelty, unknown }) => `novelty ${novelty.toFixed(2)} · ${percent(unknown)} unknown words`;
  byId("novel-documents").replaceChildren(...documents.map((one) => documentItem(one, about(one))));
}
