
// Keeps the choices in reach on a phone, and out of the way of a finger that was aimed at something else.

// The style sheet has the choices ignore the pointer while the animation of .settling runs. A walk's pages come with that class.
function settle(decision) {
  decision.classList.add("settling");
  for (const animation of decision.getAnimations({ subtree: true })) animation.currentTime = 0;
}

document.addEventListener("animationend", ({ target }) => target.classList.remove("settling"));

// Each tap that comes too soon starts the wait again, so that no run of taps gets through.
document.addEventListener("pointerdown", () => all(".settling").forEach(settle));

// Once a field has had the focus, the bar stays in the page: a keyboard needs the room, and the bar must not jump from under a finger.
let typed = false;

// The bar is pinned only while all that is decided has passed above it, so it covers none of that.
function pinBar() {
  const form = document.querySelector("form[data-decides]");
  const barHeight = 72;
  form?.classList.toggle("read", !typed && form.getBoundingClientRect().top <= innerHeight - barHeight);
}

document.addEventListener("focusin", ({ target }) => {
  typed ||= target.matches("textarea, input");
  pinBar();
});

for (const type of ["scroll", "toggle", "resize", "load"]) addEventListener(type, pinBar, { capture: true, passive: true });
pinBar();
// The animation may have ended before this script came.
for (const decision of all(".settling")) if (decision.getAnimations().length === 0) decision.classList.remove("settling");
