
// The policy's editor: line numbers beside the text, and a mark on each line that a problem names.

function setUpEditor(editor) {
  const field = editor.querySelector("textarea");
  const gutter = editor.querySelector(".gutter");
  const links = all("[data-line]");
  let faulty = new Set(links.map((link) => Number(link.dataset.line)));
  let lineCount = 0;

  function drawNumbers() {
    const count = field.value.split("\n").length;
    if (count === lineCount) return;
    // Once lines have moved, a mark would point at the wrong one.
    if (lineCount) faulty = new Set();
    lineCount = count;
    const parts = [""];
    for (let line = 1; line <= count; line++) {
      if (faulty.has(line)) parts.push(Object.assign(document.createElement("mark"), { textContent: line }), "");
      else parts[parts.length - 1] += `${line}\n`;
    }
    gutter.firstChild.replaceChildren(...parts);
    editor.style.setProperty("--digits", String(count).length);
  }

  function followScroll() {
    gutter.firstChild.style.translate = `0 ${-field.scrollTop}px`;
  }

  function showLine(line) {
    field.scrollTo(0, (line - 0.5) * parseFloat(getComputedStyle(field).lineHeight) - field.clientHeight / 3);
    followScroll();
  }

  function goToLine(line) {
    const lines = field.value.split("\n");
    const end = lines.slice(0, line).join("\n").length;
    const caret = end - (lines[line - 1] ?? "").trimStart().length;
    field.focus({ preventScroll: true });
    field.setSelectionRange(caret, caret);
    showLine(line);
    editor.scrollIntoView({ block: "nearest" });
  }

  gutter.hidden = false;
  drawNumbers();
  field.addEventListener("input", drawNumbers);
  field.addEventListener("scroll", followScroll, { passive: true });
  for (const link of links) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      goToLine(Number(link.dataset.line));
    });
  }
  if (links.length) showLine(Number(links[0].dataset.line));
}

all(".editor").forEach(setUpEditor);
