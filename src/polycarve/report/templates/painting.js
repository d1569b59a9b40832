// Paints the tour's state: the rows, the compass, and the planes and regions over them.

const SPREADS_IN_VIEW = 6.8; // standard deviations across the screen

/** Set the zoom and the centre, which glide to a new view's during a jump. */
function aim(width, height) {
  const spread = (u) => Math.sqrt(Math.max(dot(u, table.covariance.map((row) => dot(row, u))), 0.01));
  const size = state.window?.size ?? state.frame.map((u) => SPREADS_IN_VIEW * spread(u));
  const zoom = Math.min(width / size[0], height / size[1]) * 2 ** $("zoom").value;
  const centre = state.window?.centre ?? table.names.map(() => 0);
  const [from, done] = state.trip?.from ? [state.trip.from, state.trip.done] : [{ zoom, centre }, 1];
  state.zoom = zoom ** done * from.zoom ** (1 - done);
  state.centre = centre.map((to, j) => done * to + (1 - done) * from.centre[j]);
  state.middle = seen(state.centre);
}

/** A direction of the table as it lies on the screen. */
const seen = (vector) => state.frame.map((axis) => dot(axis, vector));

/** A plane is a line only in a view that looks along it. */
const edgeOn = (vector) => Math.hypot(...seen(vector)) > 1 - 1e-7;

const visiblePlanes = () => table.planes.filter(({ normal }) => edgeOn(normal));
const visibleRegions = () => state.regions.filter((region) => region.frame.every(edgeOn));

/** A drawn region's convex parts in the current frame, which may be turned or mirrored. */
function partsInView({ frame, parts }) {
  const [across, up] = frame.map(seen);
  return parts.map((part) => part.map(([x, y]) => [x * across[0] + y * up[0], x * across[1] + y * up[1]]));
}

/** Every border on the screen, as [a, b, c] of the line a x + b y = c. */
function borders() {
  const sides = visibleRegions().flatMap(partsInView).flatMap(sidesOf);
  return [
    ...visiblePlanes().map(({ normal, offset }) => [...seen(normal), offset]),
    ...sides.map(([p, q]) => [q[1] - p[1], p[0] - q[0], p[0] * q[1] - p[1] * q[0]]),
  ];
}

function paint() {
  const { clientWidth: width, clientHeight: height } = $("stage");
  aim(width, height);
  const density = $("points").width / width;
  const shake = ($("spread").value * height) / 600 / state.zoom;
  scatter.project(state.frame);
  if (shake) scatter.spread(shake, borders());
  const outside = scatter.draw(state.middle, state.zoom * density, state.labels, state.forward);
  $("outside").textContent = outside ? `${outside.toLocaleString("en")} out of view` : "";
  compass.draw(state.frame);
  const pen = $("overlay").getContext("2d");
  pen.reset();
  pen.setTransform(density, 0, 0, -density, (density * width) / 2, (density * height) / 2);
  pen.translate(-state.zoom * state.middle[0], -state.zoom * state.middle[1]);
  paintOverlay(pen, (width + height) / state.zoom + Math.hypot(...state.middle));
  if (table.classes.length > 7 && !table.actual && !shake) paintNames(pen);
}

/** Colours repeat among many classes, so name each at its mean, where there is room. */
function paintNames(pen) {
  const sums = table.styles.map(() => [0, 0, 0]);
  state.labels.forEach((label, i) => {
    sums[label][0] += scatter.x[i] * state.forward[i];
    sums[label][1] += scatter.y[i] * state.forward[i];
    sums[label][2] += state.forward[i];
  });
  pen.scale(1, -1);
  Object.assign(pen, { font: "bold 12px sans-serif", textAlign: "center", textBaseline: "middle" });
  Object.assign(pen, { fillStyle: "#1f2933", strokeStyle: "white", lineWidth: 4 });
  const boxes = [];
  sums.forEach(([across, up, count], k) => {
    const name = [...$("legend").children[k].lastChild.textContent].slice(0, 26).join("");
    const [x, y, half] = [(state.zoom * across) / count, (-state.zoom * up) / count, pen.measureText(name).width / 2];
    if (!count || boxes.some(([u, v, w]) => Math.abs(x - u) < half + w + 3 && Math.abs(y - v) < 13)) return;
    boxes.push([x, y, half]);
    pen.strokeText(name, x, y);
    pen.fillText(name, x, y);
  });
}

function paintOverlay(pen, reach) {
  const trace = (points, closed) => {
    pen.beginPath();
    for (const [x, y] of points) pen.lineTo(x * state.zoom, y * state.zoom);
    if (closed) pen.closePath();
    pen.stroke();
  };
  const along = ({ normal, offset }, t, away = 0) => {
    const [u, v] = seen(normal);
    return [u * (offset + away) - v * t, v * (offset + away) + u * t];
  };
  if (state.view?.sides && !state.trip) {
    pen.save();
    Object.assign(pen, { strokeStyle: "transparent", fillStyle: `${state.view.colour}26` });
    for (const side of state.view.sides) {
      const depth = side.fires ? reach : -reach;
      trace([[-reach, 0], [reach, 0], [reach, depth], [-reach, depth]].map((at) => along(side, ...at)), true);
      pen.clip();
    }
    pen.fill();
    pen.restore();
  }
  Object.assign(pen, { strokeStyle: "#1f2933", lineWidth: 1.2, lineJoin: "round" });
  pen.setLineDash([6, 4]);
  for (const plane of visiblePlanes()) {
    trace([along(plane, -reach), along(plane, reach)]);
  }
  pen.setLineDash([]);
  pen.lineWidth = 2;
  for (const region of visibleRegions()) {
    pen.fillStyle = `${table.styles[region.label][0]}26`;
    for (const part of partsInView(region)) {
      trace(part, true);
      pen.fill();
    }
  }
  if (state.outline?.length) {
    trace(state.cursor ? [...state.outline, state.cursor] : state.outline);
    const [x, y] = state.outline[0];
    pen.strokeRect(x * state.zoom - 5, y * state.zoom - 5, 10, 10);
  }
  if (state.outline && (state.cursor || $("overlay").matches(":focus-visible"))) {
    const [[x, y], arm] = [state.cursor ?? state.middle, 9 / state.zoom];
    pen.strokeStyle = "#d55e00";
    trace([[x - arm, y], [x + arm, y]]);
    trace([[x, y - arm], [x, y + arm]]);
  }
}

function recolour() {
  const mode = $("colouring").value;
  const picked = [...$("legend").children].map((button) => button.getAttribute("aria-pressed") === "true");
  const all = !picked.includes(true);
  state.labels = mode === "predicted" ? table.predicted : table.labels;
  const bits = state.view?.inPlay && unpacked(state.view.inPlay);
  const inPlay = (i) => !bits || (bits[i >> 3] >> (i & 7)) & 1;
  const mistaken = (i) => table.labels[i] !== table.predicted[i];
  state.forward = Uint8Array.from(
    state.labels,
    (label, i) => (all || picked[label]) && (mode !== "mistakes" || mistaken(i)) && inPlay(i),
  );
  state.stale = true;
}

function resize() {
  // Filling pixels is most of a frame, and a dense cloud gains little from finer ones.
  const density = Math.min(devicePixelRatio, table.rows.length > 5000 ? 1.5 : 2);
  const { clientWidth, clientHeight } = $("stage");
  const [width, height] = [clientWidth, clientHeight].map((side) => Math.max(Math.round(side * density), 1));
  scatter.resize(width, height, density);
  Object.assign($("overlay"), { width, height });
  state.stale = true;
}
