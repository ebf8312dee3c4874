// Ranking a topic's words, from probable to distinctive. All the sliders move together.

const sliders = [...document.querySelectorAll(".slider input")];
let sliderStep = 0;

/** The places, in a topic's lists, of its most relevant words (Sievert and Shirley, 2014). */
function rankedWords(topic, number) {
  // A text for each step of the slider, with a letter for each place, from "0" up.
  const { ranks } = data.topics[topic].words;
  const letters = [...(ranks[sliderStep] ?? ranks[0] ?? "")].slice(0, number);
  return letters.map((letter) => letter.codePointAt(0) - 48);
}

function watchSliders(redraw) {
  for (const slider of sliders) {
    slider.addEventListener("input", () => {
      sliderStep = Number(slider.value);
      const weight = 1 - sliderStep / slider.max;
      for (const other of sliders) {
        other.value = slider.value;
        other.setAttribute("aria-valuetext", `relevance weight ${weight.toFixed(2)}`);
        other.closest(".slider").querySelector("output").value = `λ = ${weight.toFixed(2)}`;
      }
      redraw();
    });
  }
}
