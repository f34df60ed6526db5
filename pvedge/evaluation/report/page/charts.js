// The histogram and the two curves, each with a mark at the slider's threshold.

class Charts {
  #plots = [];
  #stop;

  draw(points, stop) {
    this.#plots.forEach((plot) => plot.destroy());
    this.#stop = stop;
    const { span, centres, good, defective } = points.histogram;
    const bars = (name) => ({
      stroke: colour(name),
      fill: colour(name, 0.45),
      width: 1,
      paths: uPlot.paths.bars({ size: [1] }),
      points: { show: false },
    });
    const line = { stroke: colour("accent"), width: 2, points: { show: false } };
    const shares = [0, 1.02];
    this.#plots = [
      this.#plot("histogram", [centres, good, defective], [bars("right"), bars("wrong")], {
        x: { label: "score", range: span },
        y: { label: "share of the class", range: [0, 1.05 * Math.max(0.01, ...good, ...defective)], percent: true },
        mark: (plot) => this.#rule(plot),
      }),
      this.#plot("roc", points.roc, [line], {
        x: { label: "false rejects", range: [-0.02, 1.02], percent: true },
        y: { label: "recall", range: shares, percent: true },
        mark: (plot) => this.#dot(plot, this.#stop.false_reject, this.#stop.recall),
      }),
      this.#plot("pr", points.pr, [line], {
        x: { label: "recall", range: [-0.02, 1.02], percent: true },
        y: { label: "precision", range: shares, percent: true },
        mark: (plot) => this.#dot(plot, this.#stop.recall, this.#stop.precision),
      }),
    ];
  }

  move(stop) {
    this.#stop = stop;
    this.#plots.forEach((plot) => plot.redraw(false));
  }

  fit() {
    this.#plots.forEach((plot) => plot.setSize(chartSize(plot.root.parentElement)));
  }

  #plot(id, data, series, { x, y, mark }) {
    const holder = document.getElementById(id);
    const axis = ({ label, percent }, size, space) => ({
      label,
      size,
      space,
      labelSize: 18,
      stroke: colour("quiet"),
      font: "12px system-ui, sans-serif",
      labelFont: "12px system-ui, sans-serif",
      grid: { stroke: colour("line"), width: 1 },
      ticks: { show: false },
      values: (_, ticks) => ticks.map((tick) => (percent ? `${+(100 * tick).toFixed(1)}%` : tick)),
    });
    const options = {
      ...chartSize(holder),
      padding: [10, 18, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: { x: { time: false, range: () => x.range }, y: { range: () => y.range } },
      axes: [axis(x, 26, 40), axis(y, 44, 30)],
      series: [{}, ...series],
      hooks: { draw: [mark] },
    };
    return new uPlot(options, data, holder);
  }

  #rule({ ctx, bbox, valToPos }) {
    const [review, threshold] = [this.#stop.review, this.#stop.at].map((score) => valToPos(score, "x", true));
    const from = Math.max(review, bbox.left);
    ctx.fillStyle = colour("held", 0.15);
    ctx.fillRect(from, bbox.top, threshold - from, bbox.height);
    ctx.fillStyle = colour("ink");
    ctx.fillRect(threshold - uPlot.pxRatio, bbox.top, 2 * uPlot.pxRatio, bbox.height);
  }

  #dot({ ctx, valToPos }, x, y) {
    if (x === null || y === null) return;
    ctx.fillStyle = colour("ink");
    ctx.beginPath();
    ctx.arc(valToPos(x, "x", true), valToPos(y, "y", true), 5 * uPlot.pxRatio, 0, 2 * Math.PI);
    ctx.fill();
  }
}

function chartSize(holder) {
  return { width: holder.clientWidth, height: Math.min(260, Math.round(0.8 * holder.clientWidth)) };
}

function colour(name, alpha = 1) {
  return `rgb(${getComputedStyle(document.documentElement).getPropertyValue(`--${name}`)} / ${alpha})`;
}
