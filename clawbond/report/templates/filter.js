"use strict";
// The filter of the list of actions. It only hides and shows; it never makes markup.
const form = document.getElementById("filter");

if (form) {
  const fold = (text) => text.normalize("NFKC").toLowerCase();
  const count = form.querySelector("[role=status]");
  const days = [...document.querySelectorAll("details.day")].map((element) => ({
    element,
    rows: [...element.querySelectorAll(".record")].map((row) => ({ row, text: fold(row.textContent) })),
  }));

  const apply = () => {
    const chosen = [...form.querySelectorAll("select")].filter((select) => select.value);
    const words = fold(form.elements.words.value).split(/\s+/).filter(Boolean);
    const filtering = chosen.length + words.length > 0;
    let total = 0;
    days.forEach(({ element, rows }, place) => {
      let shown = 0;
      for (const { row, text } of rows) {
        row.hidden = !(
          chosen.every((select) => row.dataset[select.name] === select.value) &&
          words.every((word) => text.includes(word))
        );
        shown += row.hidden ? 0 : 1;
      }
      element.hidden = shown === 0;
      element.open = filtering || place === 0;
      element.querySelector("summary .chip").textContent = shown;
      total += shown;
    });
    count.textContent = count.dataset.phrase.replace("#", total.toLocaleString("en"));
  };

  form.addEventListener("input", apply);
  // The fields are cleared only after this event.
  form.addEventListener("reset", () => setTimeout(apply));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.hidden = false;
  apply();
}
