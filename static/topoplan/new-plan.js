// The upload form: dropping files and folders, listing them, and the upload's progress.

const SKIPPED_FOLDERS = new Set([".git", ".terraform", "node_modules"]);
const LISTED = 5;

// By field name, then by path. Kept here so that it outlives a form that comes back with errors.
const chosen = new Map();

function filesOf(zone) {
  const { field } = zone.dataset;
  if (!chosen.has(field)) chosen.set(field, new Map());
  return chosen.get(field);
}

function add(zone, entries) {
  for (const [path, file] of entries) {
    if (path.split("/").some((part) => SKIPPED_FOLDERS.has(part))) continue;
    // The name carries the path, which a Kustomize tree needs.
    filesOf(zone).set(path, new File([file], path));
  }
  show(zone);
}

function show(zone) {
  const files = [...filesOf(zone).values()];
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  const [input, folderInput] = zone.querySelectorAll("[type=file]");
  input.files = transfer.files;
  folderInput.value = "";

  const names = files.slice(0, LISTED).map((file) => file.name);
  if (files.length > LISTED) names.push(`and ${(files.length - LISTED).toLocaleString("en")} more`);
  const items = names.map((textContent) => Object.assign(document.createElement("li"), { textContent }));
  zone.querySelector("ul").replaceChildren(...items);
  zone.querySelector("[data-clear]").hidden = files.length === 0;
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
    if (entry) for await (const pair of walk(entry)) found.push(pair);
    else if (file) found.push([file.name, file]);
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

function say(text) {
  document.getElementById("toast").textContent = text;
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
  add(target.closest(".dropzone"), entries);
});

document.addEventListener("click", ({ target }) => {
  const zone = target.closest("[data-clear]")?.closest(".dropzone");
  if (!zone) return;
  filesOf(zone).clear();
  show(zone);
  zone.querySelector("input").focus();
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id === "new-plan") document.querySelectorAll(".dropzone").forEach(show);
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
