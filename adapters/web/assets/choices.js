
// Keeps the choices in reach on a phone, and out of the way of a finger that was aimed at something else.

// The style sheet has the choices ignore the pointer while the animation of .settling runs. A page's choices come with that class.
function settle(choices) {
  choices.classList.add("settling");
  for (const animation of choices.getAnimations({ subtree: true })) animation.currentTime = 0;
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

// A tap that unfolds something, or starts typing, moves the bar into or out of the page. It may land under that finger.
function moveBar() {
  pinBar();
  if (matchMedia("(max-width: 48rem)").matches) all(".bar").forEach(settle);
}

document.addEventListener("focusin", ({ target }) => {
  if (typed || !target.matches("textarea, input")) return;
  typed = true;
  moveBar();
});

addEventListener("toggle", moveBar, { capture: true });
for (const type of ["scroll", "resize", "load"]) addEventListener(type, pinBar, { capture: true, passive: true });
pinBar();
// The animation may have ended before this script came.
for (const choices of all(".settling")) if (choices.getAnimations().length === 0) choices.classList.remove("settling");
