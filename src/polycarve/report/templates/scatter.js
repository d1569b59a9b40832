// Draws the rows by writing pixels: a canvas call for each of 20,000 markers is too slow.

// How far a point is from a marker's middle, such that its edge is at 1.
const SHAPES = {
  o: (x, y) => Math.hypot(x, y),
  "^": (x, y) => Math.max(y, 0.87 * Math.abs(x) - 0.5 * y) / 0.72,
  s: (x, y) => Math.max(Math.abs(x), Math.abs(y)) / 0.88,
  D: (x, y) => (Math.abs(x) + Math.abs(y)) / 1.25,
  v: (x, y) => SHAPES["^"](x, -y),
  P: (x, y) => Math.max(Math.min(Math.abs(x), Math.abs(y)) / 0.42, Math.hypot(x, y) / 1.3),
  X: (x, y) => SHAPES.P(0.71 * (x + y), 0.71 * (x - y)),
};

/** A marker as triples: the pixel's offset, then its share of colour and of background, in 256. */
function sprite(shape, radius, width, opacity) {
  const reach = Math.ceil(1.5 * radius);
  const pixels = [];
  for (let y = -reach; y <= reach; y++) {
    for (let x = -reach; x <= reach; x++) {
      const cover = Math.min((1 - SHAPES[shape](x / radius, y / radius)) * radius + 0.5, 1);
      const share = Math.round(256 * cover * opacity);
      if (cover > 0.15) pixels.push(y * width + x, share, 256 - share);
    }
  }
  return Int32Array.from(pixels);
}

class Scatter {
  constructor(canvas, table) {
    this.canvas = canvas;
    this.table = table;
    this.standard = table.columns.map((cells, j) =>
      Float64Array.from(cells, (cell) => (cell - table.centre[j]) / table.scale[j]),
    );
    this.x = new Float64Array(table.rows.length);
    this.y = new Float64Array(table.rows.length);
    // A sunflower's seeds: they fill a disc evenly, and the rows are already shuffled.
    const seed = (wave) => this.x.map((_, i) => Math.sqrt((i + 0.5) / this.x.length) * wave(2.39996 * i));
    this.shake = [seed(Math.cos), seed(Math.sin)];
  }

  resize(width, height, density) {
    Object.assign(this.canvas, { width, height });
    this.image = new ImageData(width, height);
    const area = (width * height) / density ** 2;
    const radius = density * Math.min(Math.max(0.5 * (area / this.x.length) ** 0.36, 1.1), 4.5);
    const marker = (colour, shape, size) => {
      const [red, green, blue] = colour.match(/\w\w/g).map((hex) => parseInt(hex, 16));
      return { outer: red | (blue << 16), green: green << 8, pixels: sprite(shape, size, width, 0.85) };
    };
    this.margin = Math.ceil(1.5 * radius) + 1;
    this.markers = this.table.styles.map(([colour, shape]) => marker(colour, shape, radius));
    this.grey = marker("#d5dadf", "o", 0.8 * radius);
  }

  project([across, up]) {
    const { x, y } = this;
    x.fill(0);
    y.fill(0);
    this.standard.forEach((cells, j) => {
      const [u, v] = [across[j], up[j]];
      for (let i = 0; i < x.length; i++) {
        x[i] += u * cells[i];
        y[i] += v * cells[i];
      }
    });
  }

  /** Shake the rows apart by up to `reach`, but none across a line a x + b y = c. */
  spread(reach, lines) {
    const { x, y, shake } = this;
    for (let i = 0; i < x.length; i++) {
      const [dx, dy] = [reach * shake[0][i], reach * shake[1][i]];
      let [ahead, behind] = [1, 1]; // the share of the step that is free in each direction
      for (const [a, b, c] of lines) {
        const share = (c - a * x[i] - b * y[i]) / (a * dx + b * dy);
        if (share >= 0) ahead = Math.min(ahead, 0.8 * share);
        if (share <= 0) behind = Math.min(behind, -0.8 * share);
      }
      const step = ahead >= behind ? ahead : -behind;
      x[i] += step * dx;
      y[i] += step * dy;
    }
  }

  /** Draw the `forward` rows in their labels' colours over the rest. Returns how many miss. */
  draw(middle, zoom, labels, forward) {
    const { x, y, margin, image } = this;
    const { width, height } = image;
    const screen = new Int32Array(image.data.buffer).fill(-1);
    let outside = 0;
    for (const pass of [0, 1]) {
      for (let i = 0; i < x.length; i++) {
        if (forward[i] !== pass) continue;
        const left = width / 2 + zoom * (x[i] - middle[0]);
        const top = height / 2 - zoom * (y[i] - middle[1]);
        if (!(left >= margin && left < width - margin && top >= margin && top < height - margin)) {
          outside++;
          continue;
        }
        stamp(screen, (top | 0) * width + (left | 0), pass ? this.markers[labels[i]] : this.grey);
      }
    }
    this.canvas.getContext("2d").putImageData(image, 0, 0);
    return outside;
  }
}

/** Blend a marker in. Red and blue lie far enough apart in a pixel to share a multiplication. */
function stamp(screen, at, { outer, green, pixels }) {
  for (let p = 0; p < pixels.length; p += 3) {
    const old = screen[at + pixels[p]];
    const ends = Math.imul(outer, pixels[p + 1]) + Math.imul(old & 0xff00ff, pixels[p + 2]);
    const middle = Math.imul(green, pixels[p + 1]) + Math.imul(old & 0xff00, pixels[p + 2]);
    screen[at + pixels[p]] = 0xff000000 | ((ends >> 8) & 0xff00ff) | ((middle >> 8) & 0xff00);
  }
}
