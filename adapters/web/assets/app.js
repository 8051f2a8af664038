// Live updates and keyboard shortcuts. Every page and form works without scripts.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);

function showLocalTimes(root) {
  for (const time of all("time[datetime]", root)) {
    time.title = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    if ("exact" in time.dataset) time.textContent = time.title;
  }
}

// Many systems hide scroll bars, and nobody should approve a text without knowing that it goes on.
function markClippedBoxes() {
  for (const box of all(".scroll")) {
    box.classList.toggle("more", box.scrollHeight - box.scrollTop > box.clientHeight + 2);
    box.classList.toggle("wider", box.scrollWidth > box.clientWidth + 2);
  }
}

for (const type of ["scroll", "toggle", "resize"]) addEventListener(type, markClippedBoxes, { capture: true, passive: true });

// Live updates: on each event, fetch this page again and replace its [data-live] regions.

const rendered = new Map(all("[data-live]").map((region) => [region.id, region.innerHTML]));
const shownVersion = byId("decision")?.dataset.version;
const refreshGapMs = 400;
let refreshing = false;
let again = false;
let heldBack = false;

// A box is known by the row that it stands in and its place there, so that it is found again after an update.
function boxesOf(region) {
  return new Map(all(".scroll", region).map((box) => {
    const row = box.closest("[id]");
    return [`${row.id} ${all(".scroll", row).indexOf(box)}`, box];
  }));
}

// replace leaves a reader where they are: on the page, within each box, and with the focus.
function replace(region, fresh) {
  const focused = region.contains(document.activeElement) ? document.activeElement : null;
  const boxes = [...boxesOf(region)].map(([key, box]) => ({ key, top: box.scrollTop, left: box.scrollLeft, hadFocus: box === focused }));
  const inSight = scrollY > 0 && region.getBoundingClientRect().top < 0 ? all("li[id]", region).filter((row) => row.getBoundingClientRect().bottom > 0) : [];
  const rows = inSight.map((row) => ({ id: row.id, top: row.getBoundingClientRect().top }));
  rendered.set(region.id, fresh.innerHTML);
  region.replaceChildren(...fresh.childNodes);
  showLocalTimes(region);
  const anchor = rows.find(({ id }) => byId(id));
  if (anchor) scrollBy(0, byId(anchor.id).getBoundingClientRect().top - anchor.top);
  const freshBoxes = boxesOf(region);
  for (const { key, top, left, hadFocus } of boxes) {
    freshBoxes.get(key)?.scrollTo(left, top);
    if (hadFocus) freshBoxes.get(key)?.focus({ preventScroll: true });
  }
  markClippedBoxes();
  if (!focused || focused.matches(".scroll")) return;
  const same = (other) => other.href === focused.href && other.className === focused.className && other.value === focused.value;
  all(focused.tagName, region).find(same)?.focus({ preventScroll: true });
}

// The choices are never replaced by other choices: a changed review has to be loaded and read again.
function updateDecision(page) {
  const decision = byId("decision");
  const fresh = page.getElementById("decision");
  if (!decision || !fresh || fresh.dataset.state === decision.dataset.state) return;
  if (fresh.querySelector("form[data-decides]")) {
    byId("changed").hidden = false;
    byId("announce").textContent = byId("changed").textContent;
    return;
  }
  const hadFocus = decision.contains(document.activeElement);
  decision.replaceWith(fresh);
  showUnsent();
  showLocalTimes(fresh);
  // The text above is never replaced, so a verdict on a later version must not seem to be about it.
  byId("changed").hidden = fresh.dataset.version === shownVersion;
  byId("announce").textContent = fresh.querySelector("h2").textContent;
  if (hadFocus) fresh.focus({ preventScroll: true });
}

function update(page) {
  byId("other-person").hidden = page.body.dataset.person === document.body.dataset.person;
  if (!byId("other-person").hidden) return;
  if (document.title !== page.title) byId("announce").textContent = page.title;
  document.title = page.title;
  updateDecision(page);
  const decision = byId("decision");
  const top = decision?.getBoundingClientRect().top;
  const aiming = document.querySelector("form[data-decides]:hover");
  heldBack = false;
  for (const region of all("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (!fresh || fresh.innerHTML === rendered.get(region.id)) continue;
    const wouldMoveChoices = aiming?.closest("#decision").parentNode === region.parentNode;
    // A link that is replaced between press and release gets no click.
    if (wouldMoveChoices || region.querySelector("form:hover, :active")) heldBack = true;
    else replace(region, fresh);
  }
  if (decision && decision.getBoundingClientRect().top !== top) settle(decision);
  pinBar();
}

async function refresh() {
  again = refreshing;
  if (refreshing) return;
  refreshing = true;
  try {
    const response = await fetch(document.body.dataset.source, { headers: { "Countersign-Live": "1" } });
    byId("signed-out").hidden = response.status !== 401;
    byId("offline").hidden = response.status < 500;
    if (response.ok) update(new DOMParser().parseFromString(await response.text(), "text/html"));
  } catch {
    byId("offline").hidden = false;
  }
  setTimeout(() => {
    refreshing = false;
    if (again) refresh();
  }, refreshGapMs);
}

// Browsers allow six connections to a host, so only a visible tab holds a stream. The others poll.
let stream;

function listen() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource(document.body.dataset.events);
  stream.onmessage = stream.onerror = refresh;
}

function stayLive() {
  listen();
  document.addEventListener("visibilitychange", listen);
  addEventListener("pagehide", () => stream?.close());
  addEventListener("pageshow", ({ persisted }) => persisted && listen());
  for (const type of ["pointerout", "pointerup"]) document.addEventListener(type, () => heldBack && refresh());
  setInterval(() => {
    if (stream?.readyState === EventSource.CLOSED) listen();
    refresh();
  }, 30_000);
}

// No key decides anything: shortcuts only move about.

function moveFocus(step) {
  const rows = all("a.row");
  const at = rows.indexOf(document.activeElement);
  rows[at < 0 ? 0 : at + step]?.focus();
}

const shortcuts = new Map([
  ["j", () => moveFocus(1)],
  ["k", () => moveFocus(-1)],
  ["s", () => document.querySelector("a[data-skip]")?.click()],
  ["/", () => document.querySelector("input[type=search]")?.focus()],
  ["Escape", () => document.querySelector("a[data-back]")?.click()],
]);

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select")) return;
  if (!shortcuts.has(event.key)) return;
  event.preventDefault();
  shortcuts.get(event.key)();
});

// Arrow keys change a list at each step, so only a pointer applies a filter at once.
let pointing = false;
document.addEventListener("pointerdown", () => (pointing = true));
document.addEventListener("keydown", () => (pointing = false));
document.addEventListener("change", ({ target }) => {
  if (pointing && target.matches(".filters select")) target.form.requestSubmit();
});

// A second click would cancel the first reply, which may hold a session or a key that is given only once.
const doubleClickMs = 1500;
let sentAt = -Infinity;

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (event.timeStamp - sentAt < doubleClickMs || (question && !confirm(question))) event.preventDefault();
  else sentAt = event.timeStamp;
});

for (const button of all("button[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(byId(button.dataset.copy).textContent);
    button.textContent = "Copied";
  });
}

showLocalTimes(document);
markClippedBoxes();
document.querySelector("form[data-submit]")?.submit();
if (document.body.dataset.source) stayLive();
