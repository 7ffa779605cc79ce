// The plan page: links that open a card in place, the layout in the URL, and the keyboard.

const cards = () => [...document.querySelectorAll("#changes .change")];

function focusCard(card) {
  card.querySelector("summary").focus({ preventScroll: true });
  card.scrollIntoView({ block: "start" });
}

function reveal(id) {
  const element = document.getElementById(id);
  if (!element?.matches("details")) return false;
  element.open = true;
  focusCard(element);
  return true;
}

function step(by) {
  const all = cards();
  const current = all.indexOf(document.activeElement.closest(".change"));
  const next = all[current < 0 ? 0 : current + by];
  if (next) focusCard(next);
  else if (by > 0) document.querySelector("#more-changes")?.focus();
}

function toggleCurrent() {
  const card = document.activeElement.closest(".change");
  if (card) card.open = !card.open;
}

function toggleAll() {
  const open = cards().some((card) => !card.open);
  for (const card of cards()) card.open = open;
}

const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  o: toggleCurrent,
  a: toggleAll,
  u: () => document.querySelector("[name=view]:not(:checked)")?.click(),
  "/": () => document.querySelector("#filters [type=search]")?.focus(),
  "?": () => document.getElementById("shortcuts")?.togglePopover(),
};

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !KEYS[event.key]) return;
  event.preventDefault();
  KEYS[event.key]();
});

document.addEventListener("click", (event) => {
  if (event.target.closest("#toggle-all")) toggleAll();
  const link = event.target.closest("a[data-change]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (!document.getElementById(link.dataset.change)) return;
  event.preventDefault();
  location.hash = link.dataset.change;
  reveal(link.dataset.change);
});

// A link in the tree replaces only the filters and the list, so that the tree stays as it is.
document.addEventListener("click", (event) => {
  const link = event.target.closest(".tree a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const url = new URL(link.href);
  if (document.querySelector("[name=view][value=unified]:checked")) url.searchParams.set("view", "unified");
  document.querySelector(".tree [aria-current]")?.removeAttribute("aria-current");
  link.setAttribute("aria-current", "true");
  const list = { target: "#list", select: "#list", swap: "outerHTML show:top", push: "true" };
  htmx.ajax("GET", url.pathname + url.search, { source: link.closest(".tree"), ...list });
});

document.addEventListener("change", ({ target }) => {
  if (target.name !== "view") return;
  const url = new URL(location);
  url.searchParams.set("view", target.value);
  history.replaceState(null, "", url);
});

// A "more" button is replaced by what it fetches, which would drop the focus back to the top.
document.addEventListener("htmx:beforeSwap", ({ detail: { target } }) => {
  if (!target.matches(".fold, .rest") || !target.contains(document.activeElement)) return;
  const [parent, previous] = [target.parentElement, target.previousElementSibling];
  const focusFetched = () => {
    const first = previous?.nextElementSibling ?? parent.firstElementChild;
    const element = first.querySelector(":scope > summary") ?? first;
    if (element.tabIndex < 0) element.tabIndex = -1;
    element.focus({ preventScroll: true });
  };
  document.addEventListener("htmx:afterSwap", focusFetched, { once: true });
});

// The list holds only the first changes that pass the filters. Any other has a page of its own.
function followHash() {
  const id = location.hash.slice(1);
  const url = document.getElementById("changes")?.dataset.changeUrl;
  if (reveal(id) || !url || !/^c-[0-9a-f]+$/.test(id)) return;
  const query = new URLSearchParams(location.search);
  query.set("anchor", id);
  location.replace(`${url}?${query}#${id}`);
}

addEventListener("hashchange", followHash);
followHash();
