// Behaviour that any page gets by an attribute. The script policy allows no inline handlers.

// data-live: a job's progress. When the page no longer has it, the job has ended.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const element = detail.target;
  if ("live" in element.dataset && !detail.xhr.responseText.includes(`id="${element.id}"`)) {
    detail.shouldSwap = false;
    location.reload();
  }
});
document.addEventListener("htmx:sendError", ({ detail }) => {
  // The server is restarting. Keep polling, since the job survives a restart.
  const element = detail.elt;
  if ("live" in element.dataset) {
    const options = { source: element, target: element, select: `#${element.id}`, swap: "outerHTML" };
    setTimeout(() => htmx.ajax("GET", location.href, options), 2000);
  }
});

// data-confirm: a button that asks for confirmation before it submits.
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  else if (event.target.matches("[data-slow], [enctype^=multipart]")) setBusy(true);
});

// Shows or hides the busy indicator for a slow request.
const setBusy = (isBusy) => (document.getElementById("working").hidden = !isBusy);
addEventListener("pageshow", () => setBusy(false));

// data-download: a slow download. A plain link fires no event when the file has arrived.
async function downloadFile(link) {
  setBusy(true);
  const response = await fetch(link.href).catch(() => null);
  const name = response?.headers.get("Content-Disposition")?.match(/filename(?:\*=utf-8''(.+)|="(.+)")/);
  if (!name) return location.assign(link.href); // shows the error page
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name[2] ?? decodeURIComponent(name[1]) }).click();
  URL.revokeObjectURL(href);
  setBusy(false);
}

document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.closest("[data-print]")) print();
  if (event.ctrlKey || event.metaKey || event.shiftKey) return; // opens in another tab or window
  // data-slow: a link or a form with a slow response.
  if (target.closest("a[data-slow]")) setBusy(true);
  if (target.matches("a[data-download]")) {
    event.preventDefault();
    downloadFile(target);
  }
});

document.addEventListener("change", ({ target }) => {
  if ("submit" in target.dataset) target.form.requestSubmit();
  // data-max-bytes: refuse an oversized file before it is sent.
  if (target.dataset.maxBytes) {
    const tooLarge = target.files[0]?.size > Number(target.dataset.maxBytes);
    target.setCustomValidity(tooLarge ? target.dataset.tooLarge : "");
    if (tooLarge) target.reportValidity();
  }
});

// Signing out deletes the drafts that visits.js keeps, since the computer may be shared.
document.addEventListener("submit", ({ target }) => {
  if (!target.matches('[action$="/sign-out/"]')) return;
  for (const key of Object.keys(localStorage)) {
    if (key.startsWith("visit-draft:")) localStorage.removeItem(key);
  }
});
