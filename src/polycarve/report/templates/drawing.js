// Drawing regions with the pointer or the keyboard, and the list of those that are drawn.

const TOUCHING = 9; // screen points within which a click or Enter hits a corner
const TRACE_STEP = 3; // screen points between the corners of a traced line
const KEY_STEP = 10; // screen points that an arrow key moves the cursor; 1 with Shift

const isNear = (point, corner, reach) => corner && gap(point, corner) * state.zoom < reach;

function startOutline() {
  stop(
    "Trace round a cluster, or click its corners and then the first again. " +
      "With the keyboard: the arrows move, Enter places a corner, Backspace takes it back. Esc cancels.",
  );
  state.outline = [];
  $("spread").value = 0; // a row must be seen where the rule will find it
  $("spread").disabled = true;
  $("draw").setAttribute("aria-pressed", true);
  $("overlay").classList.add("drawing");
  $("overlay").tabIndex = 0;
  $("overlay").focus({ preventScroll: true });
}

function addCorner(point, reach) {
  if (isNear(point, state.outline.at(-1), reach)) return false;
  state.outline.push(point);
  state.stale = true;
  return true;
}

/** Whether a click or Enter here ends the outline: on its first corner, or twice on its last. */
const closesAt = (point) =>
  state.outline.length > 2 && [0, -1].some((end) => isNear(point, state.outline.at(end), TOUCHING));

function closeOutline() {
  const refuse = (why) => {
    stop(why);
    $("draw").focus();
  };
  const parts = convexParts(simplified(untangled(state.outline), scatter.x, scatter.y));
  if (!parts.length) return refuse("A region needs three corners that are not in line.");
  const rules = parts.map((part) => polygonConditions(table, state.frame, part));
  const open = decided(table, drawnRules()).at(-1);
  const within = (rows) => [...new Set(rules.flatMap((rule) => [...meetingAll(table, rule, rows)]))];
  const own = within(open);
  if (!own.length) {
    const why = within(table.rows).length ? "Earlier regions take all the rows" : "There are no rows";
    return refuse(`${why} inside that outline, so no region was added.`);
  }
  state.regions.push({ frame: state.frame, parts, rules, label: richestClass(table, own, open) });
  stop("");
  regionsChanged(lastRegionStatus());
  $(table.actual ? "copy" : "label").focus();
}

/** Every drawn rule, in order, as {conditions, label}. */
const drawnRules = () =>
  state.regions.flatMap(({ rules, label }) => rules.map((conditions) => ({ conditions, label })));

function lastRegionStatus() {
  const { rules, label } = state.regions.at(-1);
  const own = decided(table, drawnRules()).slice(-1 - rules.length, -1).flat();
  const holds = `Region ${state.regions.length} holds ${counted(own.length, "row")}`;
  if (table.actual) return `${holds}, with a mean of ${meanOf(table, own)}, against ${meanOf(table, [])} of all rows.`;
  const [there, overall] = [own, table.rows].map((rows) => classCounts(table, rows)[label]);
  const share = (count, rows) => `${Math.round((100 * count) / rows.length)}%`;
  return (
    `${holds}, and ${there.toLocaleString("en")} of them are ${table.classes[label]}: ` +
    `${share(there, own)}, against ${share(overall, table.rows)} of all rows.`
  );
}

function regionsChanged(status) {
  const rules = drawnRules();
  $("status").textContent = status;
  $("result").hidden = !rules.length;
  $("hint").hidden = rules.length > 0;
  $("rules").value = rules.length ? ruleText(table, rules) : "";
  $("rules").scrollTop = $("rules").scrollHeight;
  $("label").selectedIndex = state.regions.at(-1)?.label ?? 0;
  $("copy").textContent = "Copy rules";
  state.stale = true;
  // The tab's history outlives a reload, and goes when the tab does.
  history.replaceState({ table: table.digest, regions: state.regions }, "");
}

/** Bring back the regions from before a reload, and say whether there were any. */
function restoreRegions() {
  if (history.state?.table !== table.digest || !history.state.regions.length) return false;
  state.regions = history.state.regions;
  state.frame = state.regions.at(-1).frame;
  stop("");
  regionsChanged(`Kept from before the reload: ${counted(state.regions.length, "region")}.`);
  return true;
}

function listenToPointer(overlay) {
  let traced = 0; // corners that the pointer has added while down
  const place = ({ offsetX, offsetY }) => [
    state.middle[0] + (offsetX - overlay.clientWidth / 2) / state.zoom,
    state.middle[1] + (overlay.clientHeight / 2 - offsetY) / state.zoom,
  ];
  overlay.onmousedown = (event) => event.preventDefault(); // or it would take the focus back
  overlay.onpointerdown = (event) => {
    if (!state.outline) return;
    state.cursor = null;
    if (closesAt(place(event))) return closeOutline();
    overlay.setPointerCapture(event.pointerId);
    traced = 0;
    addCorner(place(event), TOUCHING);
  };
  overlay.onpointermove = (event) => {
    if (!state.outline || !overlay.hasPointerCapture(event.pointerId)) return;
    // A hand that slips during a click starts no trace.
    if (addCorner(place(event), traced ? TRACE_STEP : TOUCHING)) traced++;
  };
  overlay.onpointerup = () => {
    if (state.outline && traced > 3) {
      state.outline = withoutOvershoot(state.outline);
      closeOutline();
    }
    $("close").hidden = !(state.outline?.length > 2);
  };
}

function listenToKeys(overlay) {
  overlay.onkeydown = (event) => {
    if (!state.outline || !(ARROWS[event.key] || ["Enter", " ", "Backspace"].includes(event.key))) return;
    event.preventDefault();
    state.cursor ??= state.outline.at(-1) ?? state.middle;
    if (ARROWS[event.key]) {
      const reach = [overlay.clientWidth, overlay.clientHeight].map((side) => side / 2 / state.zoom);
      const step = (event.shiftKey ? 1 : KEY_STEP) / state.zoom;
      state.cursor = state.cursor.map((at, k) =>
        Math.min(Math.max(at + step * ARROWS[event.key][k], state.middle[k] - reach[k]), state.middle[k] + reach[k]),
      );
    } else if (event.key === "Backspace") state.outline.pop();
    else if (closesAt(state.cursor)) closeOutline();
    else addCorner(state.cursor, TOUCHING);
    $("close").hidden = !(state.outline?.length > 2);
    state.stale = true;
  };
  addEventListener("keydown", ({ key }) => {
    if (key !== "Escape" || !state.outline) return;
    stop("Drawing cancelled.");
    $("draw").focus();
  });
}

function listenForRegions() {
  listenToPointer($("overlay"));
  listenToKeys($("overlay"));
  $("draw").onclick = () => (state.outline ? stop("Drawing cancelled.") : startOutline());
  $("close").onclick = closeOutline;
  $("label").onchange = ({ target }) => {
    state.regions.at(-1).label = target.selectedIndex;
    regionsChanged(lastRegionStatus());
  };
  $("undo").onclick = () => {
    state.regions.pop();
    regionsChanged(`Removed. ${state.regions.length ? lastRegionStatus() : "No region is left."}`);
    if (!state.regions.length) $("draw").focus();
  };
  $("copy").onclick = () => copyText($("rules").value, $("copy"));
}
