// Behaviour that every dashboard page has.

import { say } from "./feedback.js";
import "./forms.js";

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu === except;
}
document.addEventListener("click", ({ target }) => closeMenus(target.closest(".menu")));
document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  closeMenus();
  say("");
});
