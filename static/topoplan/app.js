// Behaviour that every dashboard page has: menus, and a word when a background request fails.

const toast = document.getElementById("toast");

const FAILURES = {
  400: "The server could not read that. If you pasted a lot of text, upload it as a file.",
  403: "You are not allowed to do that. Reload the page if you have signed in again.",
  404: "That no longer exists. Reload the page.",
  409: "That is no longer possible. Reload the page.",
  413: "That is larger than this server accepts.",
  429: "Too many requests. Wait a moment and try again.",
};

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  toast.textContent = FAILURES[xhr.status] ?? `The server failed (${xhr.status}). Try again.`;
});
document.addEventListener("htmx:sendError", () => {
  toast.textContent = "The server cannot be reached. Check your connection and try again.";
});
document.addEventListener("htmx:afterSwap", () => toast.replaceChildren());

// An expired session redirects to the sign-in page, which must not land inside this one.
document.addEventListener("htmx:beforeSwap", (event) => {
  if (new URL(event.detail.xhr.responseURL).pathname !== document.body.dataset.signIn) return;
  event.preventDefault();
  location.reload();
});

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu === except;
}
document.addEventListener("click", ({ target }) => closeMenus(target.closest(".menu")));
document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus());
