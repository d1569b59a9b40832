// From polygons in a view to rule text in the table's own units.
// A condition is {terms: [[axis, weight], ...], above, threshold}.

/** Which of the rows meet a condition, with the sum in the same order as the model's. */
function meeting(table, { terms, above, threshold }, rows) {
  const sums = new Float64Array(rows.length);
  for (const [j, weight] of terms) {
    const cells = table.columns[j];
    for (let i = 0; i < rows.length; i++) sums[i] += weight * cells[rows[i]];
  }
  return rows.filter((_, i) => sums[i] > threshold === above);
}

const meetingAll = (table, conditions, rows) =>
  conditions.reduce((left, condition) => meeting(table, condition, left), rows);

/** The left of a side as a condition, to so many digits; terms too small for them go. */
function sideCondition(table, frame, [a, b], digits) {
  const normal = [a[1] - b[1], b[0] - a[0]];
  const pulls = frame[0].map((x, j) => normal[0] * x + normal[1] * frame[1][j]);
  const order = [...pulls.keys()].sort((i, j) => Math.abs(pulls[j]) - Math.abs(pulls[i]));
  const [lead] = order;
  const unit = table.scale[lead] / pulls[lead];
  const terms = order
    .filter((j) => Math.abs(pulls[j] / pulls[lead]) > 0.5 * 10 ** -digits)
    .map((j) => [j, Number(((unit * pulls[j]) / table.scale[j]).toPrecision(digits))]);
  // Through the side's midpoint, so that rounding a weight tilts the side without moving it.
  const [u, v] = [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
  const middle = (j) => table.centre[j] + table.scale[j] * (u * frame[0][j] + v * frame[1][j]);
  const exact = terms.reduce((sum, [j, weight]) => sum + weight * middle(j), 0);
  const extra = Math.ceil(Math.log10(Math.abs(exact) / table.scale[lead]));
  const threshold = Number(exact.toPrecision(Math.min(Math.max(digits + extra + 1, 1), 17)));
  return { terms, above: unit > 0, threshold };
}

/** A convex polygon's conditions, each with the fewest digits that keep the same rows inside. */
function polygonConditions(table, frame, polygon) {
  const sides = sidesOf(polygon);
  const conditions = sides.map((side) => sideCondition(table, frame, side, 15));
  const misses = new Int16Array(table.rows.length).fill(sides.length);
  const tally = (condition, step) => meeting(table, condition, table.rows).forEach((i) => (misses[i] += step));
  conditions.forEach((condition) => tally(condition, -1));
  const inside = meetingAll(table, conditions, table.rows);
  sides.forEach((side, s) => {
    tally(conditions[s], 1);
    const open = table.rows.filter((i) => misses[i] === 1);
    for (let digits = 2; digits < 15; digits++) {
      const rounded = sideCondition(table, frame, side, digits);
      const kept = meeting(table, rounded, open);
      if (kept.length === inside.length && kept.every((row, i) => row === inside[i])) {
        conditions[s] = rounded;
        break;
      }
    }
    tally(conditions[s], -1);
  });
  return conditions;
}

function classCounts(table, rows) {
  const counts = table.classes.map(() => 0);
  for (const i of rows) if (table.labels[i] < counts.length) counts[table.labels[i]]++;
  return counts;
}

/**
 * The class that some rows hold more of than the rows they were drawn from lead one to expect.
 * The excess is counted in standard errors, so that one row of a tiny class does not decide.
 */
function richestClass(table, rows, among) {
  const [counts, totals] = [rows, among].map((some) => classCounts(table, some));
  const excess = counts.map((count, k) => {
    const expected = (totals[k] * rows.length) / among.length;
    return count ? (count - expected) / Math.sqrt(expected) + count * 1e-9 : -Infinity;
  });
  return excess.indexOf(Math.max(...excess));
}

/** The rows that each rule decides, in order, and last those that are left. */
function decided(table, rules) {
  let left = table.rows;
  const taken = rules.map(({ conditions }) => {
    const own = new Set(meetingAll(table, conditions, left));
    left = left.filter((i) => !own.has(i));
    return [...own];
  });
  return [...taken, left];
}

function conditionText(table, { terms, above, threshold }) {
  const pieces = terms.map(([j, weight], k) => {
    const factor = Math.abs(weight) === 1 ? "" : `${Math.abs(weight)} * `;
    return `${k ? (weight < 0 ? "- " : "+ ") : ""}${factor}${table.inputs[j]}`;
  });
  return `${pieces.join(" ")} ${above ? ">" : "<="} ${threshold}`;
}

/** Rules, each {conditions, label}, as text that `polycarve.parse_rules` reads. */
function ruleText(table, rules) {
  const taken = decided(table, rules);
  // With one class drawn, the rest must be another, or the rules would tell nothing apart.
  const counts = classCounts(table, taken.at(-1));
  if (rules.every(({ label }) => label === rules[0].label)) counts[rules[0].label] = -1;
  const labels = [...rules.map(({ label }) => label), counts.indexOf(Math.max(...counts))];
  const lines = taken.flatMap((rows, r) => {
    const conditions = rules[r]?.conditions.map((condition) => conditionText(table, condition));
    const outcome = table.actual ? meanOf(table, rows) : table.classes[labels[r]];
    const right = table.actual ? "" : `, ${classCounts(table, rows)[labels[r]]} right`;
    return [
      `# ${rows.length} of the rows shown${right}`,
      conditions ? `${r + 1}. ${outcome} if ${conditions.join("\n    and ")}` : `otherwise ${outcome}`,
    ];
  });
  return [table.header, "", ...lines, ""].join("\n");
}

/** The mean target of some rows, or of all if there are none, to four digits. */
function meanOf(table, rows) {
  const own = rows.length ? rows : table.rows;
  return Number((own.reduce((sum, i) => sum + table.actual[i], 0) / own.length).toPrecision(4));
}
