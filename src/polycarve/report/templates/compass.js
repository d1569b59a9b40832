// The axes as spokes that can be dragged, or moved with the arrow keys.

const RIM = 110;
const EDGE = 168;
const NAMED = 8;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

class Compass {
  /** `pull(j, u, v)` is called with where axis j should go. */
  constructor(svg, names, pull) {
    this.chosen = -1;
    const add = (parent, tag, attributes = {}) => {
      const node = parent.appendChild(document.createElementNS(svg.namespaceURI, tag));
      for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
      return node;
    };
    this.spokes = names.map((name, j) => {
      const group = add(svg, "g", { "aria-label": name, role: "button" });
      const line = add(group, "line");
      const knob = add(group, "circle", { r: 4, class: "knob" });
      const label = add(group, "text", { style: "display: block" });
      const letters = [...name];
      label.textContent = letters.length > 28 ? `${letters.slice(0, 15).join("")}…${letters.slice(-12).join("")}` : name;
      const width = label.getComputedTextLength();
      label.removeAttribute("style");
      add(group, "title").textContent = name;
      group.onkeydown = (event) => {
        if (!ARROWS[event.key]) return;
        event.preventDefault();
        this.chosen = j;
        pull(j, ...this.frame.map((vector, k) => vector[j] + 0.05 * ARROWS[event.key][k]));
      };
      return { group, line, knob, label, width };
    });
    const place = ({ clientX, clientY }) => {
      const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
      return [x / RIM, -y / RIM];
    };
    svg.onpointerdown = (event) => {
      // The nearest knob, not the topmost, and for choice one that has its name on.
      const away = this.spokes.map(({ group }, j) => {
        const bonus = j === this.chosen ? 0.1 : group.classList.contains("named") ? 0.04 : 0;
        return gap(place(event), [this.frame[0][j], this.frame[1][j]]) - bonus;
      });
      if (Math.min(...away) > 0.2) return;
      this.chosen = away.indexOf(Math.min(...away));
      svg.setPointerCapture(event.pointerId);
      pull(this.chosen, ...this.frame.map((vector) => vector[this.chosen]));
    };
    svg.onpointermove = (event) => {
      if (svg.hasPointerCapture(event.pointerId)) pull(this.chosen, ...place(event));
    };
  }

  /** Move the spokes, and name the longest as far as the names do not collide. */
  draw(frame) {
    this.frame = frame;
    const length = (j) => (j === this.chosen ? 2 : Math.hypot(frame[0][j], frame[1][j]));
    const boxes = [];
    for (const j of [...this.spokes.keys()].sort((a, b) => length(b) - length(a))) {
      const { group, line, knob, label, width } = this.spokes[j];
      const [x, y] = [RIM * frame[0][j], -RIM * frame[1][j]];
      const beside = x < 0 ? x - 7 - width : x + 7;
      const left = Math.min(Math.max(beside, -EDGE), EDGE - width);
      const top = left === beside ? y + 4 : y < 0 ? y - 7 : y + 15;
      const clear = boxes.every(([l, t, w]) => Math.abs(t - top) > 12 || left > l + w || l > left + width);
      const named = clear && boxes.length < NAMED && length(j) > 0.1;
      if (named) boxes.push([left, top, width]);
      line.setAttribute("x2", x);
      line.setAttribute("y2", y);
      knob.setAttribute("cx", x);
      knob.setAttribute("cy", y);
      label.setAttribute("x", left);
      label.setAttribute("y", top);
      group.setAttribute("tabindex", named ? 0 : -1);
      group.classList.toggle("named", named);
      group.classList.toggle("chosen", j === this.chosen);
    }
  }
}
