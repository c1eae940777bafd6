// Drafts of the visit form. They are in localStorage, because a phone may close the tab during a
// lesson. A draft is deleted when the server confirms the save, at sign-out, or after a week.

{
  const PREFIX = "visit-draft:";
  const MAX_AGE_MS = 7 * 24 * 3600 * 1000;
  const loadDraft = (key) => JSON.parse(localStorage.getItem(key));
  const form = document.querySelector("form[data-visit-draft]");

  const savedKey = document.currentScript.dataset.savedDraft;
  if (savedKey) localStorage.removeItem(PREFIX + savedKey);
  for (const key of Object.keys(localStorage)) {
    if (key.startsWith(PREFIX) && Date.now() - loadDraft(key).time > MAX_AGE_MS) localStorage.removeItem(key);
  }

  if (form) {
    const key = PREFIX + form.dataset.visitDraft;
    const controls = [...form.querySelectorAll("input:not([type=hidden]), select, textarea:enabled")];
    const restoredNotice = document.getElementById("draft-restored");

    // The stored values are kept, since another source's scheme has other fields.
    const saveDraft = () => {
      const filled = controls.filter((control) => control.type !== "radio" || control.checked);
      const values = Object.fromEntries(filled.map((control) => [control.name, control.value]));
      localStorage.setItem(key, JSON.stringify({ time: Date.now(), values: { ...loadDraft(key)?.values, ...values } }));
    };
    const restoreDraft = (values) => {
      for (const control of controls.filter(({ name }) => name in values)) {
        if (control.type === "radio") control.checked = control.value === values[control.name];
        else control.value = values[control.name];
      }
      restoredNotice.hidden = false;
    };

    const draft = loadDraft(key);
    if (draft && !("isBound" in form.dataset)) restoreDraft(draft.values);
    form.addEventListener("input", saveDraft);
    form.addEventListener("submit", (event) => {
      document.getElementById("offline").hidden = navigator.onLine;
      if (!navigator.onLine) event.preventDefault();
    });
    restoredNotice.querySelector("button").addEventListener("click", () => {
      localStorage.removeItem(key);
      form.reset();
      restoredNotice.hidden = true;
    });
  }
}
