// The tour's state, controls and clock.

const $ = (id) => document.getElementById(id);
const ARRAYS = { Uint8: Uint8Array, Int16: Int16Array, Float32: Float32Array, Float64: Float64Array };

function unpacked([type, text]) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length).map((_, i) => letters.charCodeAt(i));
  return Float64Array.from(new ARRAYS[type](bytes.buffer));
}

const table = JSON.parse($("payload").textContent);
table.columns = table.columns.map(unpacked);
table.labels = Int32Array.from(unpacked(table.labels));
table.predicted &&= Int32Array.from(unpacked(table.predicted));
table.rows = Int32Array.from(table.labels.keys());

const dataViews = table.views.filter((view) => view.group === "data");
const opening = dataViews[2] ?? dataViews[0];
const state = {
  frame: table.names.length === 2 ? [[1, 0], [0, 1]] : opening.frame,
  view: null, // the named view that the frame is at, or on its way to
  playing: false,
  trip: null, // {path, done, jump}
  outline: null, // the corners so far, while drawing
  regions: [], // {frame, parts, rules, label}
  labels: table.labels,
  forward: null,
  zoom: 1, // screen points to a unit of the standardised table
  stale: true,
};
const scatter = new Scatter($("points"), table);
const compass = new Compass($("compass"), table.names, (j, u, v) => {
  stop("");
  state.frame = pulled(state.frame, j, u, v);
  $("axis").value = j;
});

// Moving

/** Come to rest, forget a half-drawn outline, and say something under the picture. */
function stop(message, view = null) {
  Object.assign(state, { view, playing: false, trip: null, outline: null, stale: true });
  $("play").textContent = "Play";
  $("status").textContent = message;
  $("rule-view").value = view?.group === "model" ? table.views.indexOf(view) : "";
  for (const button of document.querySelectorAll("[data-view]")) {
    button.setAttribute("aria-pressed", table.views[button.dataset.view] === view);
  }
  $("draw").setAttribute("aria-pressed", false);
  $("overlay").classList.remove("drawing");
  $("close").hidden = true;
}

function play() {
  stop("Touring. Pause at a view that parts the classes.");
  state.playing = true;
  $("spread").value = 0;
  $("play").textContent = "Pause";
}

function jump(view) {
  stop(view.note, view);
  $("spread").value = view.piled ? 30 : 0;
  state.trip = { path: journey(state.frame, view.frame, true), done: 0, jump: true };
}

function advance(seconds) {
  if (state.playing && !state.trip) {
    const target = randomFrame(dataViews.map((view) => view.frame));
    state.trip = { path: journey(state.frame, target, table.names.length === 2), done: 0 };
  }
  const { trip } = state;
  if (!trip) return;
  const pace = trip.jump ? 1.2 : (0.3 * 2 ** $("speed").value) / (trip.path.length + 0.01);
  const t = (trip.done = Math.min(trip.done + pace * seconds, 1));
  state.frame = trip.path.at(t * t * (3 - 2 * t));
  state.stale = true;
  if (t === 1) state.trip = null;
}

// Drawing regions

function startOutline() {
  stop("Trace round a cluster, or click its corners and then the first again. Esc cancels.");
  state.outline = [];
  $("spread").value = 0; // a row must be seen where the rule will find it
  $("draw").setAttribute("aria-pressed", true);
  $("overlay").classList.add("drawing");
}

function closeOutline(traced) {
  const parts = convexParts(simplified(state.outline, traced ? 0.02 : 1e-4));
  if (!parts.length) return stop("A region needs three corners that are not in line.");
  const rules = parts.map((part) => polygonConditions(table, state.frame, part));
  const inside = new Set(rules.flatMap((rule) => [...meetingAll(table, rule, table.rows)]));
  const label = commonest(table, inside);
  state.regions.push({ frame: state.frame, parts, rules, label });
  const right = classCounts(table, inside)[label];
  stop(`The region holds ${inside.size} rows, and ${right} of them are ${table.classes[label]}.`);
  showRules();
}

function showRules() {
  const rules = state.regions.flatMap(({ rules, label }) => rules.map((conditions) => ({ conditions, label })));
  $("result").hidden = !rules.length;
  $("hint").hidden = rules.length > 0;
  $("rules").value = rules.length ? ruleText(table, rules) : "";
  $("rules").scrollTop = $("rules").scrollHeight;
  $("label").selectedIndex = state.regions.at(-1)?.label ?? 0;
  $("copy").textContent = "Copy rules";
  state.stale = true;
}

function listenForOutlines(overlay) {
  let stroke = 0; // corners that the pointer has added while down
  const place = ({ offsetX, offsetY }) => [
    (offsetX - overlay.clientWidth / 2) / state.zoom,
    (overlay.clientHeight / 2 - offsetY) / state.zoom,
  ];
  const near = (point, corner) => corner && gap(point, corner) * state.zoom < 9;
  const extend = (point) => {
    if (near(point, state.outline.at(-1))) return;
    state.outline.push(point);
    stroke++;
    state.stale = true;
  };
  overlay.onpointerdown = (event) => {
    if (!state.outline) return;
    const ends = [state.outline[0], state.outline.at(-1)];
    if (state.outline.length > 2 && ends.some((end) => near(place(event), end))) return closeOutline(false);
    overlay.setPointerCapture(event.pointerId);
    stroke = 0;
    extend(place(event));
  };
  overlay.onpointermove = (event) => {
    if (state.outline && overlay.hasPointerCapture(event.pointerId)) extend(place(event));
  };
  overlay.onpointerup = () => {
    if (state.outline && stroke > 3) closeOutline(true);
    $("close").hidden = !(state.outline?.length > 2);
  };
}

// Controls

$("play").onclick = () => (state.playing ? stop("Paused.") : play());
for (const button of document.querySelectorAll("[data-view]")) {
  button.onclick = () => jump(table.views[button.dataset.view]);
}
$("rule-view").onchange = ({ target }) => target.value && jump(table.views[target.value]);
$("fewer").onclick = () => {
  const frame = shortened(state.trip?.jump ? state.trip.path.at(1) : state.frame);
  jump({ frame, note: `The view now has ${liveAxes(frame).length} axes.` });
};
$("axis").onchange = ({ target }) => {
  compass.chosen = target.value ? Number(target.value) : -1;
  state.stale = true;
};
$("zoom").oninput = $("spread").oninput = () => (state.stale = true);
$("colouring").onchange = recolour;
for (const button of $("legend").children) {
  button.onclick = () => {
    button.setAttribute("aria-pressed", button.ariaPressed !== "true");
    recolour();
  };
}
$("draw").onclick = () => (state.outline ? stop("") : startOutline());
$("close").onclick = () => closeOutline(false);
$("label").onchange = ({ target }) => {
  state.regions.at(-1).label = target.selectedIndex;
  showRules();
};
$("undo").onclick = () => {
  state.regions.pop();
  showRules();
};
$("copy").onclick = () => {
  $("rules").select();
  // Unlike the clipboard interface, this also works in a notebook's sandboxed frame.
  $("copy").textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
};
addEventListener("keydown", ({ key }) => key === "Escape" && state.outline && stop(""));
listenForOutlines($("overlay"));
new ResizeObserver(resize).observe($("stage"));

let before = performance.now();
function tick(now) {
  advance(Math.min(Math.max(now - before, 0) / 1000, 0.1));
  before = now;
  if (state.stale && $("stage").clientWidth) {
    paint();
    state.stale = false;
  }
  $("stage").setAttribute("aria-busy", state.playing || state.trip !== null);
  requestAnimationFrame(tick);
}

resize();
recolour();
if (table.names.length > 2 && !matchMedia("(prefers-reduced-motion: reduce)").matches) play();
else stop("");
requestAnimationFrame(tick);
