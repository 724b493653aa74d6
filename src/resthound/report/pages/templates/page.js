"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function setUpTheme() {
  const button = document.getElementById("theme");
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : system.matches);
  const label = () => (button.textContent = isDark() ? "Light" : "Dark");
  button.addEventListener("click", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    label();
  });
  system.addEventListener("change", label);
  label();
  button.hidden = false;
}

// An item's data-NAME holds the values, parted by tabs, that the select with data-field="NAME" may ask for.
function setUpFilters(section) {
  const bar = section.querySelector(".filters");
  const items = all("[data-item]", section);
  let texts;
  const apply = () => {
    texts ??= items.map((item) => item.textContent.toLowerCase());
    const query = bar.querySelector("input").value.toLowerCase().trim().replace(/\s+/g, " ");
    const holds = (item, field, value) => `\t${item.dataset[field]}\t`.includes(`\t${value}\t`);
    const choices = all("select", bar).filter((select) => select.value);
    // An operation's name means that operation, and not every one that has its words.
    const operation = all("[data-field=operation] option", bar).find((option) => query && option.value.toLowerCase() === query);
    items.forEach((item, index) => {
      const found = operation ? holds(item, "operation", operation.value) : query.split(" ").every((word) => texts[index].includes(word));
      item.hidden = !(found && choices.every((select) => holds(item, select.dataset.field, select.value)));
    });
    const shown = items.filter((item) => !item.hidden).length;
    for (const list of all("[data-items]", section)) {
      list.hidden = !list.querySelector("[data-item]:not([hidden])");
      if (list.matches(".family") && (query || choices.length)) list.open = true;
    }
    bar.querySelector("output").value = shown === items.length ? "" : `${shown} of ${items.length}`;
  };
  bar.addEventListener("input", apply);
  // Going back, a browser fills the controls in again without an event.
  addEventListener("pageshow", () => setTimeout(() => all("input, select", bar).some((control) => control.value) && apply()));
  addEventListener("popstate", () => setTimeout(apply));
  bar.hidden = false;
}

function filter(section, field, value) {
  const bar = section.querySelector(".filters");
  for (const control of all("input, select", bar)) control.value = field && control.dataset.field === field ? value : "";
  bar.dispatchEvent(new Event("input"));
}

async function copy(button) {
  const command = button.closest(".case").querySelector("pre");
  const label = (button.dataset.copy ||= button.textContent);
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(command);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (button.textContent = label), 2000);
}

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!(target instanceof HTMLDetailsElement)) return;
  if (target.closest("[hidden]")) filter(target.closest("[data-filtered]"));
  for (let fold = target; fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target.scrollIntoView();
}

setUpTheme();
all("[data-filtered]").forEach(setUpFilters);
for (const button of all("[data-copy]")) button.hidden = false;
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
  const link = target.closest('a[href^="#"]');
  if (link?.dataset.filter) filter(document.getElementById("faults"), link.dataset.filter, link.dataset.value);
  else if (link) reveal(link.getAttribute("href"));
});
document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, select")) {
    event.preventDefault();
    search.focus();
  }
});
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);
