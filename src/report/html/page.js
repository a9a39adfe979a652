// Filters the tests, and puts a test's evidence into the page when it is opened.
"use strict";

/** @param {HTMLFormElement} filters @param {HTMLInputElement} search @param {HTMLElement} nothing */
function enableFilters(filters, search, nothing) {
  const tests = Array.from(document.querySelectorAll("details"))
    .filter((row) => row.dataset.group)
    .map((row) => ({ row, text: (row.querySelector(".name")?.textContent ?? "").toLowerCase() }));

  filters.addEventListener("submit", (event) => event.preventDefault());
  filters.addEventListener("input", () => {
    const words = search.value.toLowerCase().split(/\s+/);
    const group = new FormData(filters).get("group");
    for (const { row, text } of tests) {
      row.hidden = (group !== "" && row.dataset.group !== group) || !words.every((word) => text.includes(word));
    }
    nothing.hidden = tests.some(({ row }) => !row.hidden);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
}

/** @param {Event} event */
function unfold({ target }) {
  const folded = target instanceof HTMLDetailsElement && target.open && target.querySelector(":scope > script");
  if (folded) {
    folded.outerHTML = `<div class="evidence">${folded.textContent}</div>`;
  }
}

document.addEventListener("toggle", unfold, true);
const [form, input, note] = ["filters", "search", "nothing"].map((id) => document.getElementById(id));
if (form instanceof HTMLFormElement && input instanceof HTMLInputElement && note) {
  enableFilters(form, input, note);
}
