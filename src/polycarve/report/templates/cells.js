// Reads a typed cell of a number column as `polycarve predict` reads it from a file.
// `column` is the column's `Spelling`, with `date`, and the `seconds` in one unit of a duration.
// A form that `predict` could only guess from the rest of a file is refused.

const CURRENCY = String.raw`(?:US|R|A|C|NZ|HK)?\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|Rs\.?`;
const AMOUNT = new RegExp(
  String.raw`^([-+]?) ?(?:${CURRENCY})? ?(-?)([\d.,][\d.,' ]*?)([eE][-+]?\d+)?(?: ?(%)| ?(?:${CURRENCY}))?$`,
  "u",
);
const TIME_UNITS = ["d(?:ays?)?", "h(?:ours?|rs?)?", "m(?:in(?:ute)?s?)?", "s(?:ec(?:ond)?s?)?"];
const DURATION = new RegExp(
  String.raw`^(?=\d)${TIME_UNITS.map((unit) => String.raw`(?:(\d+(?:\.\d+)?) ?${unit},? ?)?`).join("")}$`,
  "i",
);
const MONTHS = "january february march april may june july august september october november december".split(" ");
const DAY = 86400; // seconds

/** Return the cell's number, NaN if it is missing, or null if it cannot be read. */
function readCell(typed, column, missingWords) {
  const text = typed.trim();
  if (missingWords.includes(text) || column.missing.includes(text)) return NaN;
  const plain = text.normalize("NFKC").replace(/[−–]/g, "-").replaceAll("’", "'");
  const amount = readAmount(plain, column);
  if (column.missing_numbers.includes(amount)) return NaN;
  const value = column.date ? readDate(plain.toLowerCase(), amount, column) : amount ?? readDuration(plain, column);
  return Number.isFinite(value) ? value : null;
}

/** Digits with this decimal mark, and perhaps in groups, in JavaScript's own form; or null. */
function plainDigits(digits, mark) {
  const group = mark === "." ? "," : ".";
  const grouped = String.raw`[1-9]\d{0,2}([${group}' ]\d{3})+|[1-9]\d?([${group}]\d\d)+[${group}]\d{3}`;
  if (!new RegExp(String.raw`^(\d+|${grouped})?([${mark}]\d*)?$`).test(digits) || !/\d/.test(digits)) return null;
  return [...digits].filter((letter) => /\d/.test(letter) || letter === mark).join("").replace(",", ".");
}

/** 1,200.5 or $12 or (12) or 40% or 12 kg. The column's own decimal mark goes first. */
function readAmount(text, { decimal, percent, unit }) {
  const bare = unit && unit !== "%" && text.endsWith(unit) ? text.slice(0, -unit.length).trim() : text;
  const signed = bare.replace(/^(\p{Sc}? ?)\((.+)\)$/u, "-$1$2").replace(/^(.*\d)-$/, "-$1");
  const [, sign, inner, digits, exponent = "", perCent] = AMOUNT.exec(signed) ?? [];
  if (!digits) return null;
  const plain = plainDigits(digits, decimal ?? ".") ?? plainDigits(digits, decimal === "," ? "." : ",");
  if (plain === null) return null;
  const number = Number(sign + inner + plain + exponent);
  return perCent && percent === "fraction" ? number / 100 : number;
}

/** 1h 30m or 45:12 or a clock time, in the column's unit of time. */
function readDuration(text, { seconds, unit }) {
  const short = /^(\d+):([0-5]\d(\.\d+)?)$/.exec(text);
  const named = DURATION.exec(text);
  let total = readClock(text);
  if (short && (unit === "mm:ss" || short[3])) total = 60 * short[1] + Number(short[2]);
  else if (named) total = [DAY, 3600, 60, 1].reduce((sum, size, k) => sum + size * (named[k + 1] ?? 0), 0);
  return seconds && total !== null ? total / seconds : null;
}

/** 14:30 or 2:30 pm, in seconds. */
function readClock(text) {
  const [, hours, minutes, rest = 0, half] = /^(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)?$/i.exec(text) ?? [];
  if (!hours) return null;
  const hour = half ? (hours % 12) + (half.toLowerCase() === "p" ? 12 : 0) : Number(hours);
  return hour * 3600 + minutes * 60 + Number(rest);
}

/** Days since 1970, from a date with perhaps a time, or from the number that stands for one. */
function readDate(text, amount, column) {
  if (column.date_form === "yyyymmdd") text = text.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3");
  else if (column.date_form && amount !== null) {
    const [zero, perDay] = { serial: [25569, 1], seconds: [0, DAY], milliseconds: [0, 1000 * DAY] }[column.date_form];
    return (amount - zero) / perDay;
  }
  const [, day, clock] = /^(.*?)(?:(?:t|,? )(\d\d?:\d\d.*?)z?)?$/.exec(text);
  const seconds = clock ? readClock(clock) : 0;
  const days = (column.date_order ? [column.date_order] : ["dmy", "mdy"]).map((order) => readDay(day, order, column));
  const readings = new Set(days.filter((found) => found !== null));
  return readings.size === 1 && seconds !== null ? ([...readings][0] * DAY + seconds) / DAY : null;
}

function readDay(text, order, { last_year: lastYear }) {
  const parts = text.replace(/(\d)(st|nd|rd|th)/, "$1").split(/[-/., ]+/);
  if (parts.length !== 3) return null;
  const named = parts.findIndex((part) => /^[a-z]{3,}$/.test(part));
  if (parts[0].length === 4 && named !== 0) order = "ymd";
  else if (named >= 0) order = named ? "dmy" : "mdy";
  const { y, m, d } = Object.fromEntries(parts.map((part, k) => [order[k], part]));
  const month = named < 0 ? Number(m) : MONTHS.findIndex((name) => name.startsWith(m)) + 1;
  const last = lastYear ?? new Date().getFullYear();
  const year = y.length === 2 ? last - ((last - y) % 100) : y.length === 4 ? Number(y) : NaN;
  const moment = new Date(new Date(0).setUTCFullYear(year, month - 1, d));
  // 30 February would otherwise roll over into March.
  return moment.getUTCMonth() === month - 1 && moment.getUTCDate() === Number(d) ? moment / 1000 / DAY : null;
}
