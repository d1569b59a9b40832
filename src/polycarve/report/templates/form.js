// The what-if form. `model` is the net, as `polycarve export --to javascript` writes it.

const form = document.querySelector("form");
const MOST_CHANCES = 4;

const rounded = (number, digits) => number.toLocaleString("en", { maximumSignificantDigits: digits });
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

/** Return a field's encoded cell, or null if it cannot be read, and a remark if it needs one. */
function readField(field) {
  if (!field.dataset.reading) return { cell: Number(field.value) };
  const column = JSON.parse(field.dataset.reading);
  const cell = readCell(field.value, column, payload.missing);
  if (cell === null) {
    return { cell, remark: `must be ${column.date ? "a date, such as 2024-01-31" : "a number"}.` };
  }
  if (column.required && Number.isNaN(cell)) return { cell: null, remark: "needs a value." };
  if (column.special.includes(cell)) return { cell };
  const beyond = (ends) => ends?.find(([end], k) => (k ? cell > end : cell < end));
  const [outside, held] = [column.range, column.limits].map(beyond);
  const remarks = [
    outside && `is outside the data, which ran from ${column.range[0][1]} to ${column.range[1][1]}`,
    held && `counts as ${held[1]}`,
  ].filter(Boolean);
  return { cell, remark: remarks.length ? `${remarks.join(", and ")}.` : undefined };
}

/** The one score of two classes, or the predicted number. */
const lead = (points) => (points.length === 1 ? points[0] : points[payload.positive] - points[1 - payload.positive]);

/** Say what each changed field adds, against the same row with that field as it started. */
function showChanges(row, score) {
  const changes = [...form.elements]
    .map((field, k) => {
      const before = model.evaluate(row.with(field.name, startingCells[k]));
      return { name: field.previousElementSibling.textContent, by: score - lead(before.points) };
    })
    .filter(({ by }) => by)
    .sort((a, b) => Math.abs(b.by) - Math.abs(a.by))
    .map(({ name, by }) => `${name} ${by > 0 ? "+" : ""}${rounded(by, 4)}`);
  if (changes.length) $("changes").textContent = `What each change adds: ${changes.join(", ")}.`;
}

function showChances({ points, probabilities }) {
  const { classes, positive, scores } = payload;
  const two = classes.length === 2;
  const chances = [...classes.keys()]
    .sort((a, b) => probabilities[b] - probabilities[a])
    .slice(0, MOST_CHANCES)
    .map((k) => {
      const own = scores && !two ? ` (${rounded(points[k], 4)} points)` : "";
      return `${classes[k]}: ${(100 * probabilities[k]).toFixed(1)}%${own}`;
    });
  if (scores && two) {
    chances.push(`${rounded(lead(points), 4)} points for ${classes[positive]}`);
  }
  $("chances").textContent = chances.join(" · ");
}

/** `rule` is the number of the rule that decides, or the numbers of all that hold. */
function showRules(rule) {
  const numbers = [rule].flat().filter((number) => number in payload.rules);
  if (Array.isArray(rule)) {
    const some = Object.keys(payload.rules).length > 0;
    $("decider").textContent = numbers.length ? "Rules that hold:" : some ? "No numbered rule holds." : "";
  } else $("decider").textContent = rule ? `Decided by rule ${rule}:` : "No rule holds:";
  for (const number of numbers) {
    $("reason").append(element("div", (number ? `${number}. ` : "") + payload.rules[number]));
  }
}

function update() {
  for (const id of ["label", "chances", "remarks", "changes", "decider", "reason"]) $(id).replaceChildren();
  const row = new Float64Array(payload.width).fill(NaN);
  for (const field of form.elements) {
    const { cell, remark } = readField(field);
    row[field.name] = cell;
    field.setAttribute("aria-invalid", cell === null);
    field.classList.toggle("unusual", Boolean(remark));
    if (remark) $("remarks").append(element("span", `${field.previousElementSibling.textContent} ${remark} `));
  }
  if (form.querySelector('[aria-invalid="true"]')) return;
  const answer = model.evaluate(row);
  $("label").textContent = payload.classes[answer.index] ?? rounded(answer.points[0], 6);
  if (payload.classes.length) showChances(answer);
  if (payload.scores && answer.points.length <= 2) showChanges(row, lead(answer.points));
  showRules(answer.rule);
}

const startingCells = [...form.elements].map((field) => readField(field).cell);
form.oninput = update;
form.onsubmit = (event) => event.preventDefault();
update();
