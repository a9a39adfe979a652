// Filters the tests, and puts a test's evidence into the page when it is opened.
"use strict";

const PAGE = 200;

/** @typedef {{ group: string, text: string, row: Node | string }} Test */

/** @param {HTMLElement} list @param {HTMLElement} further @returns {Test[]} */
function readTests(list, further) {
  const listed = Array.from(list.children, (row) => ({
    group: row.getAttribute("data-group") ?? "",
    text: (row.querySelector(".name")?.textContent ?? "").toLowerCase(),
    row,
  }));
  /** @type {[string, string, string][]} */
  const waiting = JSON.parse(further.textContent ?? "[]");
  return [...listed, ...waiting.map(([group, text, row]) => ({ group, text: text.toLowerCase(), row }))];
}

/** @param {Test} test @returns {Node} */
function rowOf(test) {
  if (typeof test.row === "string") {
    test.row = document.createRange().createContextualFragment(test.row).childNodes[0];
  }
  return test.row;
}

/** @param {HTMLFormElement} filters @param {HTMLInputElement} search */
function enableFilters(filters, search) {
  const [list, further, more, nothing] = ["tests", "further", "more", "nothing"].map((id) => document.getElementById(id));
  if (!list || !further || !more || !nothing) {
    return;
  }
  const tests = readTests(list, further);
  /** @param {number} most */
  const show = (most) => {
    const words = search.value.toLowerCase().split(/\s+/);
    const group = new FormData(filters).get("group");
    const found = tests.filter((test) =>
      (!group || test.group === group) && words.every((word) => test.text.includes(word)));
    list.replaceChildren(...found.slice(0, most).map(rowOf));
    more.hidden = found.length <= most;
    nothing.hidden = found.length > 0;
  };

  filters.addEventListener("submit", (event) => event.preventDefault());
  filters.addEventListener("input", () => show(PAGE));
  more.addEventListener("click", () => show(list.children.length + PAGE));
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
const [form, input] = ["filters", "search"].map((id) => document.getElementById(id));
if (form instanceof HTMLFormElement && input instanceof HTMLInputElement) {
  enableFilters(form, input);
}
