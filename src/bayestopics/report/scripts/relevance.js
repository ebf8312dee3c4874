// Ranking a topic's words, from probable to distinctive. All the sliders move together.

const sliders = [...document.querySelectorAll(".slider input")];
let weight = 1;

/** The places, in a topic's lists, of its most relevant words (Sievert and Shirley, 2014). */
function rankedWords(topic, number) {
  const { probability, lift } = data.topics[topic].words;
  const score = probability.map((p, n) => weight * Math.log(p) + (1 - weight) * Math.log(lift[n]));
  return [...score.keys()].sort((a, b) => score[b] - score[a] || a - b).slice(0, number);
}

function watchSliders(redraw) {
  for (const slider of sliders) {
    slider.addEventListener("input", () => {
      weight = 1 - slider.value / slider.max;
      for (const other of sliders) {
        other.value = slider.value;
        other.setAttribute("aria-valuetext", `relevance weight ${weight.toFixed(2)}`);
        other.closest(".slider").querySelector("output").value = `λ = ${weight.toFixed(2)}`;
      }
      redraw();
    });
  }
}
