// From a drawn outline to convex polygons. A point is [x, y]; results run anticlockwise.

const cross = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
const gap = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const sidesOf = (polygon) => polygon.map((point, i) => [point, polygon[(i + 1) % polygon.length]]);
const cornerAt = (polygon, i) => [polygon.at(i - 1), polygon[i], polygon[(i + 1) % polygon.length]];
const areaOf = (polygon) => sidesOf(polygon).reduce((sum, side) => sum + cross([0, 0], ...side), 0) / 2;
const isConvex = (polygon) => polygon.every((_, i) => cross(...cornerAt(polygon, i)) >= 0);

const crossing = ([a, b], [c, d]) =>
  cross(a, b, c) * cross(a, b, d) < 0 && cross(c, d, a) * cross(c, d, b) < 0;

/** A traced loop up to where it passes its start. A line back from further on would cut rows off. */
function withoutOvershoot(trail) {
  const heading = (from, to) => [trail[to][0] - trail[from][0], trail[to][1] - trail[from][1]];
  const away = trail.map((point, i) => (i > (2 * trail.length) / 3 ? gap(point, trail[0]) : Infinity));
  const nearest = away.indexOf(Math.min(...away));
  // The far side of a thin loop also comes near the start, but it heads the other way.
  return dot(heading(0, 2), heading(nearest - 2, nearest)) > 0 ? trail.slice(0, nearest + 1) : trail;
}

/**
 * An outline that does not cross itself. The ends of a traced loop may cross, so the small side
 * of a crossing is dropped. If both sides are large, as in a bow tie, the result is the hull.
 */
function untangled(outline) {
  const sides = sidesOf(outline);
  for (const [i, side] of sides.entries()) {
    const k = sides.findIndex((other, k) => k > i && crossing(side, other));
    if (k < 0) continue;
    const [u, v] = side.map((end) => cross(...sides[k], end));
    const meeting = side[0].map((from, axis) => from + ((side[1][axis] - from) * u) / (u - v));
    const [small, large] = [outline.slice(i + 1, k + 1), [...outline.slice(k + 1), ...outline.slice(0, i + 1)]]
      .map((loop) => [meeting, ...loop])
      .sort((a, b) => Math.abs(areaOf(a)) - Math.abs(areaOf(b)));
    return Math.abs(areaOf(small)) < 0.25 * Math.abs(areaOf(large)) ? untangled(large) : hullOf(outline);
  }
  return outline;
}

function isInside(polygon, x, y) {
  let inside = false;
  for (let i = 0, k = polygon.length - 1; i < polygon.length; k = i++) {
    const [[ax, ay], [bx, by]] = [polygon[i], polygon[k]];
    if (ay > y !== by > y && x < ax + ((bx - ax) * (y - ay)) / (by - ay)) inside = !inside;
  }
  return inside;
}

/**
 * Fewer corners round exactly the same points (xs, ys). Each step cuts across the run of corners
 * whose loss changes the area least, if no point lies in what changes and the shape stays alike.
 */
function simplified(outline, xs, ys) {
  let corners = outline;
  const most = 0.02 * Math.abs(areaOf(outline));
  const holdsPoint = (loop) => {
    const [left, right, bottom, top] = [0, 1].flatMap((k) =>
      [Math.min, Math.max].map((end) => end(...loop.map((corner) => corner[k]))),
    );
    return xs.some((x, i) => x >= left && x <= right && ys[i] >= bottom && ys[i] <= top && isInside(loop, x, ys[i]));
  };
  for (const run of [1, 2, 3, 4, 6, 8, 1]) {
    const refused = new Set();
    while (corners.length >= run + 3) {
      const from = (i) => [...corners.slice(i), ...corners.slice(0, i)];
      const change = corners.map((corner, i) =>
        refused.has(corner) ? Infinity : Math.abs(areaOf(from(i).slice(0, run + 2))),
      );
      if (Math.min(...change) > most) break;
      const turned = from(change.indexOf(Math.min(...change)));
      const [lost, kept] = [turned.slice(0, run + 2), [turned[0], ...turned.slice(run + 1)]];
      const cut = kept.slice(0, 2);
      if (holdsPoint(lost) || sidesOf(kept).some((side) => crossing(cut, side))) refused.add(turned[0]);
      else {
        corners = kept;
        refused.delete(kept.at(-1));
      }
    }
  }
  return corners;
}

/** The convex hull, by Andrew's monotone chain. */
function hullOf(points) {
  const sorted = [...points].sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  return [sorted, [...sorted].reverse()].flatMap((run) => {
    const chain = [];
    for (const point of run) {
      while (chain.length > 1 && cross(chain.at(-2), chain.at(-1), point) <= 0) chain.pop();
      chain.push(point);
    }
    return chain.slice(0, -1);
  });
}

/** Cut off ears, the one with the shortest cut first. Null if the outline touches itself. */
function triangles(polygon) {
  const left = [...polygon];
  const found = [];
  while (left.length > 2) {
    const covers = (ear, point) => sidesOf(ear).every((side) => cross(...side, point) >= 0);
    const [ear] = left
      .map((_, i) => cornerAt(left, i))
      .filter((ear) => cross(...ear) > 0 && !left.some((p) => !ear.includes(p) && covers(ear, p)))
      .sort((a, b) => gap(a[0], a[2]) - gap(b[0], b[2]));
    if (!ear) return null;
    found.push(ear);
    left.splice(left.indexOf(ear[1]), 1);
  }
  return found;
}

/** Two polygons as one, if they share a side and the whole is convex. */
function joined(a, b) {
  const from = (polygon, k) => [...polygon.slice(k), ...polygon.slice(0, k)];
  for (const [i, [p, q]] of sidesOf(a).entries()) {
    const k = b.indexOf(q);
    if (k >= 0 && b[(k + 1) % b.length] === p) {
      const whole = [...from(a, i + 1), ...from(b, k).slice(2)];
      return isConvex(whole) ? whole : null;
    }
  }
  return null;
}

/** Few convex polygons that make up an outline (Hertel and Mehlhorn 1983), or else its hull. */
function convexParts(outline) {
  const polygon = areaOf(outline) < 0 ? [...outline].reverse() : outline;
  const pending = triangles(polygon);
  if (!pending) return [hullOf(polygon)].filter((hull) => hull.length > 2);
  const parts = [];
  while (pending.length) {
    const part = pending.pop();
    const k = parts.findIndex((other) => joined(part, other));
    if (k < 0) parts.push(part);
    else pending.push(joined(part, parts.splice(k, 1)[0]));
  }
  return parts;
}
