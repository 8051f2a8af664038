
// Drafts outlive a reload and a new sign-in, in this tab and for this person alone.

const draftPrefix = `draft ${document.body.dataset.person} `;
const sendingKey = "draft sending";
const draftKey = (field) => draftPrefix + field.dataset.draft;
const storedKeys = (prefix) => Object.keys(sessionStorage).filter((key) => key.startsWith(prefix)).sort();
const readDraft = (key) => JSON.parse(sessionStorage.getItem(key));

// A policy's draft keeps the version that it started from, so that it can't overwrite a later one unnoticed.
function saveDraft(field) {
  if (field.value.trim()) sessionStorage.setItem(draftKey(field), JSON.stringify({ text: field.value, base: field.form.elements.base?.value }));
  else sessionStorage.removeItem(draftKey(field));
}

function forgetDrafts(keys) {
  for (const key of keys) sessionStorage.removeItem(key);
}

// The drafts of a form go once the server has confirmed it, and those of others as soon as someone signs in.
function tidyDrafts() {
  if ("confirmed" in document.body.dataset) forgetDrafts(readDraft(sendingKey) ?? []);
  forgetDrafts(storedKeys("draft ").filter((key) => !key.startsWith(draftPrefix)));
}

function restoreDraft(field) {
  // The browser's own memory of a field knows neither its author nor its version.
  field.autocomplete = "off";
  const draft = readDraft(draftKey(field));
  if ("returned" in document.body.dataset && field.value) return saveDraft(field);
  if (!draft || draft.text === field.value) return forgetDrafts([draftKey(field)]);
  field.value = draft.text;
  if (draft.base) field.form.elements.base.value = draft.base;
  field.closest("details")?.setAttribute("open", "");
  field.form.querySelector("[data-restored]")?.removeAttribute("hidden");
}

// showUnsent hands back the drafts whose fields are gone, as they are once someone else has answered.
function showUnsent() {
  const box = byId("unsent");
  if (!box) return;
  const fields = all("[data-draft]").map(draftKey);
  const orphans = storedKeys(`${draftPrefix}${box.dataset.review} `).filter((key) => !fields.includes(key));
  if (orphans.length === 0) return;
  box.hidden = false;
  byId("unsent-text").value = orphans.map((key) => readDraft(key).text).join("\n\n");
}

document.addEventListener("input", ({ target }) => {
  if (target.dataset.draft) saveDraft(target);
});

document.addEventListener("submit", ({ target, defaultPrevented }) => {
  if (defaultPrevented) return;
  if (target.matches("[action='/signout']")) return forgetDrafts(storedKeys("draft "));
  sessionStorage.setItem(sendingKey, JSON.stringify(all("[data-draft]", target).map(draftKey)));
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-discard]")) forgetDrafts(all("[data-draft]", target.closest("form")).map(draftKey));
});

if (document.body.dataset.person) {
  tidyDrafts();
  all("[data-draft]").forEach(restoreDraft);
  showUnsent();
}
sessionStorage.removeItem(sendingKey);
