// The matrix editor and the staff picker. The server does all arithmetic.

const getCell = (name) => document.querySelector(`input[name="${name}"]`);

// A select with data-mirrors-cell shows that matrix cell's value as a phrase.
function syncSelects() {
  for (const select of document.querySelectorAll("[data-mirrors-cell]")) {
    select.value = getCell(select.dataset.mirrorsCell).value.trim();
    if (select.selectedIndex < 0) select.value = "custom";
  }
}

// A hint or an error with data-highlights-cell outlines that cell and its select.
function highlightCells() {
  for (const select of document.querySelectorAll("[data-mirrors-cell]")) {
    const name = select.dataset.mirrorsCell;
    const isFlagged = document.querySelector(`[data-highlights-cell="${name}"]`) !== null;
    for (const field of [select, getCell(name)]) field.classList.toggle("flagged", isFlagged);
  }
}

// Moves the checked users to the top of the list once a search has replaced its contents.
function preserveSelection(list) {
  const checkboxes = [...list.querySelectorAll(":checked")];
  list.addEventListener("htmx:afterSwap", () => {
    for (const { value } of checkboxes) list.querySelector(`[value="${value}"]`)?.parentElement.remove();
    list.prepend(...checkboxes.map((checkbox) => checkbox.parentElement));
  }, { once: true });
}

document.addEventListener("input", ({ target }) => {
  if (target.dataset.mirrorsCell) getCell(target.dataset.mirrorsCell).value = target.value;
  syncSelects();
});

document.addEventListener("click", ({ target }) => {
  if (target.dataset.setsCell) {
    const cell = getCell(target.dataset.setsCell);
    cell.value = target.value;
    cell.dispatchEvent(new Event("input", { bubbles: true }));
  }
  if ("togglesAll" in target.dataset) {
    const checkboxes = target.closest("fieldset").querySelectorAll(".staff-choices input");
    const shouldCheck = [...checkboxes].some((checkbox) => !checkbox.checked);
    for (const checkbox of checkboxes) checkbox.checked = shouldCheck;
  }
});

// Enter moves to the next cell, as in a spreadsheet, instead of submitting an incomplete form.
document.addEventListener("keydown", (event) => {
  const fields = [...document.querySelectorAll(".matrix input, .picker [type=search]")];
  if (event.key === "Enter" && fields.includes(event.target)) {
    event.preventDefault();
    if (event.target.closest(".matrix")) fields[fields.indexOf(event.target) + 1]?.select();
  }
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.shouldSwap && detail.target.matches(".staff-choices")) preserveSelection(detail.target);
});
document.addEventListener("htmx:afterSwap", highlightCells);
addEventListener("pageshow", () => {
  syncSelects();
  highlightCells();
});
