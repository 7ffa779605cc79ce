// The notice at the foot of the page, for requests that fail in the background.

const toast = document.getElementById("toast");

const FAILURES = {
  400: "The server could not read that. If you pasted a lot of text, upload it as a file.",
  403: "You are not allowed to do that.",
  404: "That no longer exists. Reload the page.",
  413: "That is larger than this server accepts.",
  429: "Too many requests. Wait a moment and try again.",
};
export const UNREACHABLE = "The server cannot be reached. Check your connection and try again.";

export function say(text) {
  toast.textContent = text;
}

// Another tab, because leaving this page would lose the files and text in its forms.
export function askToSignIn(why = "Your sign-in has ended.") {
  if (toast.textContent.startsWith(why)) return; // Polling would replace the link under the pointer.
  const link = document.createElement("a");
  link.textContent = `Sign in as ${document.getElementById("main").dataset.user} in a new tab`;
  Object.assign(link, { href: document.body.dataset.signIn, target: "_blank" });
  toast.replaceChildren(`${why} Nothing on this page is lost. `, link, ", then try again here.");
}

// The dashboard's own refusals are plain text. Anything else came from Django or a proxy.
export function reportFailure(status, type, text) {
  if (status === 401) askToSignIn();
  else if (type?.startsWith("text/plain") && text) say(text);
  else say(FAILURES[status] ?? `The server failed (${status}). Try again.`);
}

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  reportFailure(xhr.status, xhr.getResponseHeader("Content-Type"), xhr.response);
});
// Status 422 usually carries a form with its errors, so htmx would put a refusal into the page.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const isText = detail.xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  if (isText && detail.xhr.status === 422) Object.assign(detail, { shouldSwap: false, isError: true });
});
document.addEventListener("htmx:sendError", () => say(UNREACHABLE));
document.addEventListener("htmx:afterSwap", () => say(""));
