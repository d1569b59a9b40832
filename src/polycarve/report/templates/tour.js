// The tour's state, controls and clock.

const ARRAYS = { Uint8: Uint8Array, Int16: Int16Array, Float32: Float32Array, Float64: Float64Array };

function unpacked([type, text]) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length).map((_, i) => letters.charCodeAt(i));
  return Float64Array.from(new ARRAYS[type](bytes.buffer));
}

const table = payload;
table.columns = table.columns.map(unpacked);
table.labels = Int32Array.from(unpacked(table.labels));
table.predicted &&= Int32Array.from(unpacked(table.predicted));
table.actual &&= unpacked(table.actual);
table.rows = Int32Array.from(table.labels.keys());

const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
const dataViews = table.views.filter((view) => view.group === "data");
const opening = dataViews[2] ?? dataViews[0];
const state = {
  frame: table.names.length === 2 ? [[1, 0], [0, 1]] : opening.frame,
  view: null, // the named view that the frame is at, or on its way to
  playing: false,
  trip: null, // {path, done, from}; `from` is the zoom and the centre at the start of a jump
  window: null, // {centre, size} that a rule's view asked for, or else the bulk of the rows shows
  centre: table.names.map(() => 0), // the point of the standardised table in the screen's middle
  middle: [0, 0], // the same point in the frame
  outline: null, // the corners so far, while drawing
  cursor: null, // where the keyboard would place a corner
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
  Object.assign(state, { view, playing: false, trip: null, outline: null, cursor: null, stale: true });
  $("play").textContent = "Play";
  $("status").textContent = message;
  $("rule-view").value = view?.group === "model" ? table.views.indexOf(view) : "";
  for (const button of document.querySelectorAll("[data-view]")) {
    button.setAttribute("aria-pressed", table.views[button.dataset.view] === view);
  }
  $("draw").setAttribute("aria-pressed", false);
  $("overlay").classList.remove("drawing");
  $("overlay").removeAttribute("tabindex");
  $("spread").disabled = false;
  $("close").hidden = true;
  recolour();
}

function play() {
  stop("Touring. Pause at a view that parts the classes.");
  Object.assign(state, { playing: true, window: null });
  $("spread").value = 0;
  $("play").textContent = "Pause";
}

function jump(view) {
  stop(view.note, view);
  $("spread").value = view.piled ? 30 : 0;
  state.window = view.window ?? null;
  const from = { zoom: state.zoom, centre: state.centre };
  state.trip = { path: journey(state.frame, view.frame, true), done: 0, from };
}

function advance(seconds) {
  if (state.playing && !state.trip) {
    const target = randomFrame(dataViews.map((view) => view.frame));
    state.trip = { path: journey(state.frame, target, table.names.length === 2), done: 0 };
  }
  const { trip } = state;
  if (!trip) return;
  const pace = trip.from ? 1.2 : (0.3 * 2 ** $("speed").value) / (trip.path.length + 0.01);
  const t = (trip.done = calm && trip.from ? 1 : Math.min(trip.done + pace * seconds, 1));
  state.frame = trip.path.at(t * t * (3 - 2 * t));
  state.stale = true;
  if (t === 1) state.trip = null;
}

// Controls

$("play").onclick = () => (state.playing ? stop("Paused.") : play());
for (const button of document.querySelectorAll("[data-view]")) {
  button.onclick = () => jump(table.views[button.dataset.view]);
}
$("rule-view").onchange = ({ target }) => target.value && jump(table.views[target.value]);
$("fewer").onclick = () => {
  const frame = shortened(state.trip?.from ? state.trip.path.at(1) : state.frame);
  jump({ frame, window: state.window, note: `The view now has ${liveAxes(frame).length} axes.` });
};
$("axis").onchange = ({ target }) => {
  compass.chosen = target.value ? Number(target.value) : -1;
  state.stale = true;
};
$("zoom").oninput = $("spread").oninput = () => (state.stale = true);
$("colouring").onchange = recolour;
for (const button of $("legend").children) {
  button.onclick = () => {
    button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true");
    recolour();
  };
}
listenForRegions();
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
stop("");
if (!restoreRegions() && table.names.length > 2 && !calm) play();
requestAnimationFrame(tick);
