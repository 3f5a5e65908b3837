const form = document.getElementById("filters");
const cards = [...document.querySelectorAll("article")];
const { text, state, category, count } = form.elements;

function filter() {
  const words = text.value.toLowerCase();
  for (const card of cards) {
    card.hidden = !(
      [card.dataset.state, ""].includes(state.value) &&
      [card.dataset.category, ""].includes(category.value) &&
      card.textContent.toLowerCase().includes(words)
    );
  }
  count.value = `${cards.filter((card) => !card.hidden).length} / ${cards.length}`;
}

for (const bar of document.querySelectorAll("#chart button")) {
  bar.addEventListener("click", () => {
    category.value = category.value === bar.dataset.category ? "" : bar.dataset.category;
    filter();
  });
}
form.addEventListener("input", filter);
form.addEventListener("change", filter);
form.addEventListener("submit", (event) => event.preventDefault());
filter();

// The map scrolls, and the first cell that is over its tolerance must not be out of sight.
const over = document.querySelector("td.over");
if (over) {
  const map = over.closest(".scroll");
  const [cell, frame] = [over, map].map((element) => element.getBoundingClientRect());
  map.scrollBy(
    Math.max(0, cell.right + 40 - frame.right),
    Math.max(0, cell.bottom + 60 - frame.bottom),
  );
}
