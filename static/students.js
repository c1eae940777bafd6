// Drafts of students' forms. They stay in this tab's sessionStorage, so that the server never sees
// one and the next user of a shared computer cannot read one.

const studentId = document.body.dataset.student;
const getDraftKey = (formId) => `draft:${studentId}:${formId}`;

// A checkbox with data-disables turns off the fieldset that it names.
function updateDisabledFieldsets(form) {
  for (const checkbox of form.querySelectorAll("[data-disables]")) {
    const fieldset = document.getElementById(checkbox.dataset.disables);
    fieldset.disabled = fieldset.hidden = checkbox.checked;
  }
}

function saveDraft(form) {
  const values = new FormData(form);
  values.delete("csrfmiddlewaretoken");
  sessionStorage.setItem(getDraftKey(form.dataset.draft), new URLSearchParams(values));
}

function restoreDraft(form) {
  const values = new URLSearchParams(sessionStorage.getItem(getDraftKey(form.dataset.draft)) ?? "");
  for (const control of form.elements) {
    if (!values.has(control.name)) continue;
    if (control.type === "textarea") control.value = values.get(control.name);
    else control.checked = control.value === values.get(control.name);
  }
}

// Another student may sign in on this tab before the previous one has signed out.
for (const key of studentId ? Object.keys(sessionStorage) : []) {
  if (key.startsWith("draft:") && !key.startsWith(getDraftKey(""))) sessionStorage.removeItem(key);
}
for (const form of document.querySelectorAll("form[data-draft]")) {
  form.addEventListener("input", () => {
    updateDisabledFieldsets(form);
    saveDraft(form);
  });
  restoreDraft(form);
  updateDisabledFieldsets(form);
}
for (const element of document.querySelectorAll("[data-submitted]")) {
  for (const formId of element.dataset.submitted.split(" ")) {
    sessionStorage.removeItem(getDraftKey(formId));
  }
}
document.querySelector("[data-clears-drafts]")?.addEventListener("submit", () => sessionStorage.clear());
