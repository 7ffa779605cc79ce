// Sends every POST form in the background, so that the page and what was entered into it outlive
// an error or an ended sign-in, and a reload sends nothing again. Nothing goes to browser storage.
//
// A form needs no htmx attribute: its view may redirect, or draw the whole page with the errors.
// `hx-confirm` asks first, and `data-any-user` sends a form whoever is signed in, or nobody.

import { askToSignIn, reportFailure, say, UNREACHABLE } from "./feedback.js";

const main = () => document.getElementById("main");
const edited = new WeakSet();
const leaving = new Set();

document.addEventListener("input", ({ target: field }) => {
  const isChanged = field.value !== field.defaultValue || field.checked !== field.defaultChecked;
  if (isChanged || field.type === "radio") edited.add(field);
  else edited.delete(field);
});

document.addEventListener("submit", submit, { capture: true });

async function submit(event) {
  const { target: form, submitter } = event;
  if (!main().dataset.user || !form.matches("[method=post]")) return;
  event.preventDefault();
  event.stopPropagation(); // Or htmx would send its own forms too.
  if (form.ariaBusy) return; // The second half of a double click.
  form.ariaBusy = "true";
  say("");
  const token = await csrfTokenFor(form).catch(() => say(UNREACHABLE));
  if (token) {
    const values = { csrfmiddlewaretoken: token };
    if (submitter?.name) values[submitter.name] = submitter.value;
    const url = form.getAttribute("hx-post") ?? form.getAttribute("action");
    // A failure has been reported through htmx's events.
    await htmx.ajax("post", url, { source: form, values }).catch(() => {});
  }
  if (!leaving.has(form)) form.ariaBusy = null;
}

// Each sign-in changes the token. Asking first also spares an upload that would be refused.
async function csrfTokenFor(form) {
  const answer = await fetch(document.body.dataset.session, { headers: { "HX-Request": "true" } });
  if (!answer.ok) {
    return reportFailure(answer.status, answer.headers.get("Content-Type"), await answer.text());
  }
  const { user, csrf_token: token } = await answer.json();
  if (user === main().dataset.user || "anyUser" in form.dataset) return token;
  return askToSignIn(user ? `This browser is now signed in as ${user}.` : undefined);
}

document.addEventListener("htmx:beforeOnLoad", (event) => {
  const { xhr, requestConfig: { verb, elt: form } } = event.detail;
  if (verb !== "post") return;
  const destination = xhr.getResponseHeader("HX-Redirect");
  if (destination) {
    event.preventDefault();
    follow(form, destination);
  } else if ([200, 422].includes(xhr.status) && /^\s*<!doctype/i.test(xhr.response)) {
    event.preventDefault();
    redraw(form, xhr.response);
  }
});

// Goes where the server redirects to, unless that would lose what was entered into another form.
async function follow(form, destination) {
  leaving.add(form);
  const unsent = editedFields().filter((field) => field.form !== form);
  const mayLeave = () =>
    !unsent.some((field) => field.type === "textarea") ||
    confirm("That is done. Leave this page, and discard the text that you have not sent?");
  if (destination === location.pathname ? !unsent.length : mayLeave()) {
    location.href = destination;
    return;
  }
  const answer = await fetch(location.href).catch(() => null);
  if (answer?.ok && !answer.redirected) redraw(form, await answer.text());
  else say("That is done, but this page is now out of date. Copy your text, then reload it.");
}

// Back may bring this page out of the browser's memory.
addEventListener("pageshow", () => {
  for (const form of leaving) form.ariaBusy = null;
  leaving.clear();
});

// Draws the server's page, and puts back whatever was entered and has not been accepted.
function redraw(sent, html) {
  const entered = new Map(editedFields().map((field) => [keyOf(field), field]));
  htmx.swap("#main", html, { swapStyle: "outerHTML" }, { select: "#main", selectOOB: "#topbar" });
  for (const field of fields()) {
    const old = entered.get(keyOf(field));
    if (!old || (old.form === sent && !field.form.querySelector(".errorlist, .alert.danger"))) continue;
    if (field.type === "file") field.files = old.files;
    else Object.assign(field, { value: old.value, checked: old.checked });
    edited.add(field);
    field.closest("details")?.setAttribute("open", "");
  }
  const news = main().querySelector(".errorlist") ?? main().querySelector(".messages, .alert[role]");
  news?.scrollIntoView({ block: "center" });
  (main().querySelector("[aria-invalid=true]") ?? main()).focus({ preventScroll: true });
}

const fields = () => [...main().querySelectorAll("form[method=post] :is(input, select, textarea)")];
const editedFields = () => fields().filter((field) => edited.has(field));

function keyOf({ form, name, type, value, ariaLabel }) {
  const choice = ["checkbox", "radio"].includes(type) ? value : "";
  return JSON.stringify([form.getAttribute("action"), name, ariaLabel, choice]);
}
