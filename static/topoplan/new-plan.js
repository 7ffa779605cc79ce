// The upload form: dropping files and folders, listing them, and the upload's progress.

import { say } from "./feedback.js";

const SKIPPED_FOLDERS = new Set([".git", ".terraform", "node_modules"]);

// The uploads of each field. An upload is one chosen file or folder: its name, and its files by
// their path below that name ("" for a lone file). Kept here to outlive a form with errors.
const chosen = new Map();

function uploadsOf(zone) {
  const { field } = zone.dataset;
  if (!chosen.has(field)) chosen.set(field, new Set());
  return chosen.get(field);
}

// Takes the [path, file] pairs of one dropped or chosen file or folder.
function uploadOf(entries) {
  const name = entries[0][0].split("/")[0];
  const isWanted = ([path]) => !path.split("/").some((part) => SKIPPED_FOLDERS.has(part));
  const files = entries.filter(isWanted).map(([path, file]) => [path.slice(name.length), file]);
  return { name, files: new Map(files) };
}

async function add(zone, groups) {
  const uploads = uploadsOf(zone);
  const earlier = [...uploads];
  const added = groups.filter(({ length }) => length).map(uploadOf).filter(({ files }) => files.size);
  for (const upload of added) uploads.add(upload);
  show(zone);
  const replaced = [];
  for (const upload of added) {
    const namesakes = earlier.filter((old) => old.name === upload.name && uploads.has(old));
    const verdicts = await Promise.all(namesakes.map((old) => compare(old, upload)));
    const copy = namesakes[verdicts.indexOf("same")] ?? namesakes[verdicts.indexOf("edited")];
    if (uploads.delete(copy)) replaced.push(upload.name);
  }
  if (replaced.length) show(zone, `Replaced the earlier copy of ${replaced.join(", ")}.`);
}

// A browser does not say where a file lives, but it refuses to read a file that was edited after
// it was chosen. So a readable file with other content is another file, and must not be replaced.
async function compare(old, upload) {
  const read = (file) => file?.arrayBuffer().then((data) => new Uint8Array(data), () => null);
  let verdict = "same";
  for (const [path, file] of old.files) {
    const [before, now] = [await read(file), await read(upload.files.get(path))];
    if (!before) verdict = "edited";
    else if (before.length !== now?.length || before.some((byte, at) => byte !== now[at])) return "other";
  }
  return verdict;
}

function unusedName({ name, files }, taken) {
  const [, stem, extension] = name.match(files.has("") ? /^(.+?)(\.[^.]*|)$/s : /^(.+)()$/s);
  let unused = name;
  for (let n = 2; taken.has(unused); n++) unused = `${stem} (${n})${extension}`;
  taken.add(unused);
  return unused;
}

function show(zone, news = "") {
  let warning = "";
  const [transfer, taken, rows] = [new DataTransfer(), new Set(), new DocumentFragment()];
  for (const upload of uploadsOf(zone)) {
    const name = unusedName(upload, taken);
    if (name !== upload.name) {
      warning = `Another ${upload.name} was added as ${name}. Both are sent, unless you remove one.`;
    }
    // The name carries the path, which a Kustomize tree needs.
    for (const [path, file] of upload.files) transfer.items.add(new File([file], name + path));
    rows.append(uploadRow(zone, upload, name));
  }
  const [input, folderInput] = zone.querySelectorAll("[type=file]");
  input.files = transfer.files;
  folderInput.value = "";
  zone.querySelector("ul").replaceChildren(rows);
  zone.querySelector("[data-note]").textContent = `${news} ${warning}`.trim();
  zone.querySelector("[data-clear]").hidden = taken.size === 0;
}

function uploadRow(zone, upload, name) {
  const { files } = upload;
  const removeUpload = () => uploadsOf(zone).delete(upload);
  if (files.has("")) return row(zone, name, name, removeUpload);
  const [details, list] = [element("details"), element("ul", { className: "plain" })];
  const count = `${files.size.toLocaleString("en")} ${files.size === 1 ? "file" : "files"}`;
  details.append(element("summary", { textContent: `${name}/ (${count})` }), list);
  details.open = Boolean(upload.isOpen);
  // A folder can hold thousands of files, so they are listed only on request.
  details.addEventListener("toggle", () => {
    upload.isOpen = details.open;
    list.replaceChildren();
    for (const path of details.open ? [...files.keys()].sort() : []) {
      const remove = () => (files.size > 1 ? files.delete(path) : removeUpload());
      list.append(row(zone, path.slice(1), name + path, remove));
    }
  });
  return row(zone, details, `${name}/`, removeUpload);
}

function row(zone, content, path, remove) {
  const item = element("li");
  const button = element("button", { type: "button", className: "button quiet small remove" });
  button.title = button.ariaLabel = `Remove ${path}`;
  button.addEventListener("click", () => {
    remove();
    show(zone);
    zone.querySelector("input").focus();
  });
  item.append(content, button);
  return item;
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

async function* walk(entry) {
  if (entry.isFile) {
    yield [entry.fullPath.slice(1), await new Promise((ok, fail) => entry.file(ok, fail))];
  } else if (!SKIPPED_FOLDERS.has(entry.name)) {
    const reader = entry.createReader();
    // Each call gives the next batch, until an empty one.
    const read = () => new Promise((ok, fail) => reader.readEntries(ok, fail));
    for (let batch = await read(); batch.length; batch = await read()) {
      for (const child of batch) yield* walk(child);
    }
  }
}

async function dropped(transfer) {
  // The browser empties the transfer at the first await, so take everything now.
  const items = [...transfer.items].map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const found = [];
  for (const [entry, file] of items) {
    const pairs = [];
    if (entry) for await (const pair of walk(entry)) pairs.push(pair);
    else if (file) pairs.push([file.name, file]);
    found.push(pairs);
  }
  return found;
}

function highlight(zone) {
  for (const each of document.querySelectorAll(".dropzone")) {
    each.classList.toggle("over", each === zone);
  }
}

function preferBaselineOf(select) {
  const { compare } = select.form.elements;
  const hasBaseline = select.value && select.dataset.withBaseline.split(" ").includes(select.value);
  if (hasBaseline && compare.value === "base") compare.value = "target";
  if (!hasBaseline && compare.value === "target") compare.value = "base";
}

document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  highlight(event.target.closest(".dropzone"));
});
document.addEventListener("dragleave", () => highlight(null));

document.addEventListener("drop", async (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault(); // Or a near miss would open the file and lose the form.
  highlight(null);
  const zone = event.target.closest(".dropzone");
  if (!zone) return;
  try {
    add(zone, await dropped(event.dataTransfer));
  } catch {
    say("Some of what you dropped cannot be read, so none of it was added.");
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.name === "target") preferBaselineOf(target);
  if (target.type !== "file") return;
  const entries = [...target.files].map((file) => [file.webkitRelativePath || file.name, file]);
  add(target.closest(".dropzone"), target.webkitdirectory ? [entries] : entries.map((one) => [one]));
});

document.addEventListener("click", ({ target }) => {
  const zone = target.closest("[data-clear]")?.closest(".dropzone");
  if (!zone) return;
  uploadsOf(zone).clear();
  show(zone);
  zone.querySelector("input").focus();
});

// Enter in a field presses this button even while it is hidden, which would make a second plan.
document.addEventListener("click", (event) => {
  if (event.target.matches("#new-plan:has(#status progress) #make-plan")) event.preventDefault();
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id === "new-plan") for (const zone of target.querySelectorAll(".dropzone")) show(zone);
  const news = target.id === "status" ? target : target.querySelector(".errorlist, .alert, #status");
  news?.scrollIntoView({ block: "center" });
});

document.addEventListener("htmx:xhr:progress", ({ target, detail }) => {
  if (target.matches("#new-plan > form") && detail.total) {
    document.getElementById("uploading").value = detail.loaded / detail.total;
  }
});

document.addEventListener("htmx:sendError", ({ target }) => {
  if (!target.matches("#new-plan > form")) return;
  say("The upload failed. If you edited a file after choosing it, add it again.");
});
