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
