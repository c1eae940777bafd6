// Keyboard review of comments. The current row is the one whose checkbox has the focus.

const reviewForm = document.getElementById("review");
const rowCheckboxes = [...document.querySelectorAll("input[name=selected]")];
const pageCheckbox = document.getElementById("select-page");
const FOCUS_KEY = "comment-row-index";

const getCurrentIndex = () => rowCheckboxes.findIndex((box) => box.closest("tr").contains(document.activeElement));

function focusRow(index) {
  const checkbox = rowCheckboxes[Math.max(0, Math.min(index, rowCheckboxes.length - 1))];
  checkbox?.focus({ preventScroll: true });
  checkbox?.scrollIntoView({ block: "center", behavior: "instant" });
}

for (const checkbox of rowCheckboxes) {
  const row = checkbox.closest("tr");
  checkbox.addEventListener("focus", () => row.classList.add("table-active"));
  checkbox.addEventListener("blur", () => row.classList.remove("table-active"));
}

pageCheckbox?.addEventListener("change", () => {
  for (const checkbox of rowCheckboxes) checkbox.checked = pageCheckbox.checked;
});

// An action reloads the page, which then resumes at the same position.
reviewForm?.addEventListener("submit", () => sessionStorage.setItem(FOCUS_KEY, getCurrentIndex()));
const storedIndex = Number(sessionStorage.getItem(FOCUS_KEY) ?? -1);
sessionStorage.removeItem(FOCUS_KEY);
if (storedIndex >= 0) focusRow(storedIndex);

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox]), select, textarea");
  if (!reviewForm || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const index = getCurrentIndex();
  const button = [...reviewForm.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === key);
  if (key === "j") focusRow(index + 1);
  else if (key === "k") focusRow(index - 1);
  else if (key === "x") rowCheckboxes[index]?.click();
  else if (key === "p") pageCheckbox.click();
  else if (button && !event.repeat) {
    if (index >= 0 && !rowCheckboxes.some((box) => box.checked)) rowCheckboxes[index].checked = true;
    reviewForm.requestSubmit(button);
  }
});
