// The report's other controls: the contents, copying, the cut-off slider, and wide tables.

for (const link of document.querySelectorAll("nav a")) {
  link.onclick = (event) => {
    event.preventDefault(); // in a notebook's frame, the link itself would load the notebook
    const heading = document.querySelector(`${link.getAttribute("href")} h2`);
    heading.tabIndex = -1;
    heading.focus({ preventScroll: true });
    heading.scrollIntoView();
  };
}

$("copy").onclick = () => copyText([...$("card").children].map((line) => `${line.textContent}\n`).join(""), $("copy"));

function showCutoff(position) {
  const cells = payload.cutoffs.cells[position];
  $("cutoff").value = position;
  $("cutoff").setAttribute("aria-valuetext", cells[0]);
  $("at-cutoff").querySelectorAll("dd").forEach((figure, k) => (figure.textContent = cells[k]));
  for (const button of document.querySelectorAll("[data-mark]")) {
    button.setAttribute("aria-pressed", payload.cutoffs[button.dataset.mark] === position);
  }
}

if (payload.cutoffs) {
  $("cutoff").oninput = () => showCutoff($("cutoff").valueAsNumber);
  for (const button of document.querySelectorAll("[data-mark]")) {
    button.onclick = () => showCutoff(payload.cutoffs[button.dataset.mark]);
  }
  showCutoff(payload.cutoffs.current ?? payload.cutoffs.best);
}

// A phone hides its scroll bars, so a table that does not fit must say so.
const tableSizes = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    const scrolls = target.scrollWidth > target.clientWidth + 1;
    target.previousElementSibling.hidden = !scrolls;
    target.tabIndex = scrolls ? 0 : -1;
  }
});
document.querySelectorAll(".scrolls").forEach((box) => tableSizes.observe(box));
