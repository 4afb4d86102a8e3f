// The attempts at tasks, with a lane for each thread or worker. A canvas stays quick with many.

const ENDINGS = ["succeeded", "failed", "called off"];
const FAILED = ENDINGS.indexOf("failed");
const [AXIS_HEIGHT, LABEL_WIDTH, SHORTEST_VIEW] = [22, 130, 20];

class Timeline {
  constructor(parent, statement) {
    this.statement = statement;
    this.lanes = statement.places.toSorted((a, b) => a.localeCompare(b, "en", { numeric: true }));
    this.laneHeight = this.lanes.length > 16 ? 16 : 30;
    const rows = statement.places.map((place) => this.lanes.indexOf(place));
    this.attempts = statement.attempts.map(([stage, task, number, place, start, time, ending]) => (
      { stage, task, number, lane: rows[place], start, time, ending }));
    // Later ones are drawn on top: nested work, and above all the failures.
    this.attempts.sort((a, b) => (a.ending === FAILED) - (b.ending === FAILED) || a.start - b.start);
    this.view = [0, Math.max(statement.time, SHORTEST_VIEW)];
    this.highlighted = this.drag = null;

    const box = add(parent, "div", "timeline");
    const tasks = this.attempts.filter((attempt) => attempt.task !== null);
    const failed = tasks.filter((attempt) => attempt.ending === FAILED).length;
    const summary = `${plural(tasks.length, "attempt")} at tasks, ${count(failed)} failed`;
    add(box, "p", "faint", `${summary}. Drag to zoom in; double-click to zoom out.`);
    this.canvas = add(box, "canvas");
    this.canvas.style.height = `${AXIS_HEIGHT + this.lanes.length * this.laneHeight}px`;
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute("aria-label", `${summary}, on ${this.lanes.join(", ")}`);
    this.addLegend(add(box, "p", "faint"));
    this.tip = add(box, "pre", "tip");
    this.tip.hidden = true;
    this.listen();
  }

  addLegend(legend) {
    const color = stageColor(0);
    for (const [background, meaning] of [
      [color, "task, in its stage's colour"],
      [`linear-gradient(transparent 30%, ${color} 30% 70%, transparent 70%)`, "dividing and compiling"],
      ["var(--bad)", "failed"],
      [`linear-gradient(${color} 70%, var(--ink) 70%)`, "retry"],
      ["var(--line)", "called off"],
    ]) {
      add(legend, "span", "key").style.background = background;
      legend.append(meaning);
    }
  }

  listen() {
    const { canvas } = this;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.drag = [event.offsetX, event.offsetX];
    };
    canvas.onpointermove = (event) => {
      this.showTip(event);
      if (!this.drag) return;
      this.drag[1] = event.offsetX;
      this.draw();
    };
    canvas.onpointerup = () => {
      const [left, right] = (this.drag ?? [0, 0]).sort((a, b) => a - b);
      const [start, end] = [this.timeAt(left), this.timeAt(right)];
      if (right - left > 4) this.view = [start, Math.max(end, start + SHORTEST_VIEW)];
      canvas.onpointercancel();
    };
    canvas.onpointercancel = () => {
      this.drag = null;
      this.draw();
    };
    canvas.onpointerleave = () => (this.tip.hidden = true);
    canvas.ondblclick = () => {
      this.view = [0, Math.max(this.statement.time, SHORTEST_VIEW)];
      this.draw();
    };
  }

  highlight(stage) {
    this.highlighted = stage;
    this.draw();
  }

  // Pixels for each microsecond.
  scale() {
    return Math.max(this.canvas.clientWidth - LABEL_WIDTH, 1) / (this.view[1] - this.view[0]);
  }

  timeAt(x) {
    return Math.min(this.view[0] + Math.max(x - LABEL_WIDTH, 0) / this.scale(), this.view[1]);
  }

  showTip({ offsetX, offsetY, clientX, clientY }) {
    const lane = Math.floor((offsetY - AXIS_HEIGHT) / this.laneHeight);
    const [time, slack] = [this.timeAt(offsetX), 1 / this.scale()];
    const found = offsetX >= LABEL_WIDTH && this.attempts.findLast((it) =>
      it.lane === lane && it.start - slack <= time && time <= it.start + it.time + slack);
    this.tip.hidden = !found;
    if (!found) return;
    const work = found.task === null ? "dividing and compiling" : `task ${found.task}`;
    this.tip.textContent = [
      `${stageName(this.statement, found.stage)}, ${work}`,
      `attempt ${found.number + 1} ${ENDINGS[found.ending]} on ${this.lanes[lane]}`,
      `${duration(found.time)}, from ${duration(found.start)}`,
    ].join("\n");
    this.tip.style.left = `${Math.min(clientX + 12, innerWidth - this.tip.offsetWidth - 20)}px`;
    this.tip.style.top = `${Math.min(clientY + 14, innerHeight - this.tip.offsetHeight)}px`;
  }

  draw() {
    const { canvas } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(canvas);
    const theme = Object.fromEntries(["panel", "line", "ink", "faint", "bad"]
      .map((name) => [name, style.getPropertyValue(`--${name}`)]));
    this.drawFrame(pen, theme, width, height);
    this.drawAttempts(pen, theme, width);
    if (this.drag) {
      [pen.globalAlpha, pen.fillStyle] = [0.2, theme.ink];
      pen.fillRect(this.drag[0], 0, this.drag[1] - this.drag[0], height);
    }
  }

  drawFrame(pen, theme, width, height) {
    [pen.font, pen.textBaseline] = ["12px system-ui, sans-serif", "middle"];
    this.lanes.forEach((name, lane) => {
      const top = AXIS_HEIGHT + lane * this.laneHeight;
      pen.fillStyle = theme.panel;
      pen.fillRect(LABEL_WIDTH, top + 1, width, this.laneHeight - 2);
      pen.fillStyle = theme.ink;
      const label = name.length > 18 ? `${name.slice(0, 8)}…${name.slice(-9)}` : name;
      pen.fillText(label, 0, top + this.laneHeight / 2, LABEL_WIDTH - 8);
    });
    const [[start, end], scale] = [this.view, this.scale()];
    const power = 10 ** Math.floor(Math.log10(100 / scale));
    const step = [1, 2, 5, 10].map((times) => times * power).find((it) => it * scale >= 100);
    const [unit, name] = end >= 1e6 ? [1e6, "s"] : [1e3, "ms"];
    const digits = Math.max(0, Math.ceil(Math.log10(unit / step)));
    for (let time = Math.ceil(start / step) * step; time < end; time += step) {
      const x = Math.round(LABEL_WIDTH + (time - start) * scale);
      pen.fillStyle = theme.line;
      pen.fillRect(x, 4, 1, height);
      pen.fillStyle = theme.faint;
      pen.fillText(`${(time / unit).toFixed(digits)} ${name}`, x + 4, AXIS_HEIGHT / 2);
    }
  }

  drawAttempts(pen, theme, width) {
    const scale = this.scale();
    for (const { stage, task, number, lane, start, time, ending } of this.attempts) {
      const x = LABEL_WIDTH + (start - this.view[0]) * scale;
      const [left, right] = [Math.max(x, LABEL_WIDTH), Math.min(x + time * scale, width)];
      if (right < left) continue;
      // A gap tells neighbours apart where there is room for one.
      const length = right - left > 3 ? right - left - 1 : Math.max(right - left, 1);
      const inset = task === null ? this.laneHeight * 0.35 : 3;
      const [top, tall] = [AXIS_HEIGHT + lane * this.laneHeight + inset, this.laneHeight - 2 * inset];
      pen.globalAlpha = this.highlighted === null || this.highlighted === stage ? 1 : 0.12;
      pen.fillStyle = [stageColor(stage), theme.bad, theme.line][ending];
      // A failure that is widened to be seen leaves the lower half to what it would hide.
      pen.fillRect(left, top, length, ending === FAILED && right - left < 1 ? tall / 2 : tall);
      if (task !== null && number > 0) {
        pen.fillStyle = theme.ink;
        pen.fillRect(left, top + tall - 3, length, 3);
      }
    }
  }
}
