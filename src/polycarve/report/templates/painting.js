// Paints the tour's state: the rows, the compass, and the planes and regions over them.

function paint() {
  const { clientWidth: width, clientHeight: height } = $("stage");
  const spread = (u) => Math.sqrt(Math.max(dot(u, table.covariance.map((row) => dot(row, u))), 0.01));
  const fit = Math.min(width / spread(state.frame[0]), height / spread(state.frame[1])) / 6.8;
  state.zoom = fit * 2 ** $("zoom").value;
  const density = $("points").width / width;
  const shake = (density * $("spread").value * height) / 600;
  const outside = scatter.draw(state.frame, state.zoom * density, shake, state.labels, state.forward);
  $("outside").textContent = outside ? `${outside.toLocaleString("en")} out of view` : "";
  compass.draw(state.frame);
  const pen = $("overlay").getContext("2d");
  pen.reset();
  pen.setTransform(density, 0, 0, -density, (density * width) / 2, (density * height) / 2);
  paintOverlay(pen, (width + height) / state.zoom);
  if (table.classes.length > 7 && !shake) paintNames(pen);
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
  // A plane is a line only in a view that looks along it.
  const seen = (vector) => state.frame.map((axis) => dot(axis, vector));
  const edgeOn = (vector) => Math.hypot(...seen(vector)) > 1 - 1e-7;
  const along = ({ normal, offset }, t, away = 0) => {
    const [u, v] = seen(normal);
    return [u * (offset + away) - v * t, v * (offset + away) + u * t];
  };
  if (state.view?.sides && !state.trip) {
    pen.save();
    Object.assign(pen, { strokeStyle: "transparent", fillStyle: `${table.styles[state.view.label][0]}26` });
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
  for (const plane of table.planes.filter(({ normal }) => edgeOn(normal))) {
    trace([along(plane, -reach), along(plane, reach)]);
  }
  pen.setLineDash([]);
  pen.lineWidth = 2;
  for (const { frame, parts, label } of state.regions.filter((region) => region.frame.every(edgeOn))) {
    const [across, up] = frame.map(seen);
    pen.fillStyle = `${table.styles[label][0]}26`;
    for (const part of parts) {
      trace(part.map(([x, y]) => [x * across[0] + y * up[0], x * across[1] + y * up[1]]), true);
      pen.fill();
    }
  }
  if (state.outline?.length) {
    trace(state.outline);
    const [x, y] = state.outline[0];
    pen.strokeRect(x * state.zoom - 5, y * state.zoom - 5, 10, 10);
  }
}

function recolour() {
  const mode = $("colouring").value;
  const picked = [...$("legend").children].map((button) => button.ariaPressed === "true");
  const all = !picked.includes(true);
  state.labels = mode === "predicted" ? table.predicted : table.labels;
  state.forward = Uint8Array.from(
    state.labels,
    (label, i) => (all || picked[label]) && (mode !== "mistakes" || label !== table.predicted[i]),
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
