// Filters the tests, keeps the search in the address, puts a test's evidence into the page when it is opened, and
// follows a run that goes on.
"use strict";

const PAGE = 200;
const REFRESH_MS = 1000;

/** @typedef {{ id: string, groups: string[], text: string, row: Element | string }} Test */

/** @param {string} selector @returns {HTMLElement | null} */
function find(selector) {
  return document.querySelector(selector);
}

/** The search, the filter, how many rows are shown and the open test. */
function readAddress() {
  return new URLSearchParams(location.hash.slice(1));
}

/** @param {Record<string, string>} changes An empty value removes its name. */
function writeAddress(changes) {
  const address = readAddress();
  for (const [name, value] of Object.entries(changes)) {
    if (value) {
      address.set(name, value);
    } else {
      address.delete(name);
    }
  }
  history.replaceState(null, "", `#${address}`);
}

/** @param {HTMLElement} list @returns {Test[]} */
function readTests(list) {
  /** @type {[string, string, string, Element | string][]} */
  const listed = Array.from(list.children, (row) =>
    [row.id, row.getAttribute("data-groups") ?? "", row.getAttribute("data-text") ?? "", row]);
  /** @type {typeof listed} */
  const waiting = JSON.parse(find("#further")?.textContent ?? "[]");
  return [...listed, ...waiting].map(([id, groups, text, row]) =>
    ({ id, groups: groups.split(" "), text: text.toLowerCase(), row }));
}

/** @param {Test} test @returns {Element} */
function rowOf(test) {
  if (typeof test.row === "string") {
    test.row = document.createRange().createContextualFragment(test.row).children[0];
  }
  return test.row;
}

/** Shows what the address asks for, and gives the row of the test that it names. @param {Test[]} tests */
function showTests(tests) {
  const address = readAddress();
  const words = (address.get("q") ?? "").toLowerCase().split(/\s+/);
  const group = address.get("status") ?? "";
  const found = tests.filter((test) =>
    (!group || test.groups.includes(group)) && words.every((word) => test.text.includes(word)));
  const named = found.find((test) => test.id === address.get("test"));
  const shown = found.slice(0, Number(address.get("shown")) || PAGE);
  // A test that is far down joins the rows that are shown, without all those before it.
  const rows = (named && !shown.includes(named) ? [...shown, named] : shown).map(rowOf);
  find("#tests")?.replaceChildren(...rows);
  find("#more")?.toggleAttribute("hidden", found.length <= rows.length);
  find("#nothing")?.toggleAttribute("hidden", found.length > 0);
  return named && rowOf(named);
}

/** @param {HTMLFormElement} filters @param {HTMLElement} list @param {boolean} scrolls */
function enableFilters(filters, list, scrolls) {
  const tests = readTests(list);
  /** @param {boolean} scrollsToTest */
  const followAddress = (scrollsToTest) => {
    for (const name of ["q", "status"]) {
      const field = filters.elements.namedItem(name);
      if (field instanceof HTMLInputElement || field instanceof RadioNodeList) {
        field.value = readAddress().get(name) ?? "";
      }
    }
    const named = showTests(tests);
    named?.setAttribute("open", "");
    if (scrollsToTest) {
      named?.scrollIntoView();
    }
  };
  // The browser then scrolls whatever gets the focus to below the bar.
  const makeRoomForBar = () => document.documentElement.style.setProperty("--bar", `${filters.offsetHeight}px`);
  new ResizeObserver(makeRoomForBar).observe(filters);
  makeRoomForBar();

  filters.addEventListener("submit", (event) => event.preventDefault());
  filters.addEventListener("input", () => {
    const form = new FormData(filters);
    writeAddress({ q: String(form.get("q")), status: String(form.get("status") ?? ""), shown: "", test: "" });
    showTests(tests);
  });
  find("#more")?.addEventListener("click", () => {
    const before = Number(readAddress().get("shown")) || PAGE;
    writeAddress({ shown: String(before + PAGE) });
    showTests(tests);
    list.children[before]?.querySelector("summary")?.focus();
  });
  list.addEventListener("click", ({ target }) => {
    const row = target instanceof Element && target.closest(".test > summary")?.parentElement;
    if (row) {
      writeAddress({ test: row.hasAttribute("open") ? "" : row.id });
    }
  });
  window.onhashchange = () => followAddress(true);
  followAddress(scrolls);
}

/** @param {boolean} scrolls Whether to go to the test that the address names. */
function enablePage(scrolls) {
  const [filters, list] = [find("#filters"), find("#tests")];
  if (filters instanceof HTMLFormElement && list) {
    enableFilters(filters, list, scrolls);
  }
}

/** @param {Event} event */
function unfold({ target }) {
  const folded = target instanceof HTMLDetailsElement && target.open && target.querySelector(":scope > script");
  if (folded) {
    folded.outerHTML = `<div class="evidence">${folded.textContent}</div>`;
  }
}

/** Loads the page again while a run goes on, but not while the reader types. @param {string} shown */
async function refresh(shown) {
  if (!find("[data-live]") || location.protocol === "file:") {
    return;
  }
  const isTyping = () => document.activeElement?.matches("#search, select");
  const latest = await fetch(location.href).then((answer) => answer.text()).catch(() => shown);
  const main = new DOMParser().parseFromString(latest, "text/html").querySelector("main");
  const isNew = latest !== shown && !isTyping();
  if (isNew && main) {
    const focused = document.activeElement?.closest(".test")?.id ?? "";
    find("main")?.replaceWith(main);
    enablePage(false);
    document.getElementById(focused)?.querySelector("summary")?.focus({ preventScroll: true });
  }
  setTimeout(refresh, REFRESH_MS, isNew ? latest : shown);
}

document.addEventListener("toggle", unfold, true);
document.addEventListener("keydown", (event) => {
  const search = find("#search");
  if (event.key === "/" && search && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
enablePage(true);
setTimeout(refresh, REFRESH_MS, "");
