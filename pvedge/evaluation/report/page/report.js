// Which run and which photos are on show, the slider, and the clicks that open photos.

const runs = JSON.parse(document.getElementById("runs").textContent);
const [chooser, subsets, slider] = ["run", "subset", "threshold"].map((id) => document.getElementById(id));
const charts = new Charts();
const gallery = new Gallery();
const OUTCOMES = {
  escapes: { title: "escapes", defective: true, stopped: false },
  alarms: { title: "false alarms", defective: false, stopped: true },
  caught: { title: "defects caught", defective: true, stopped: true },
  passed: { title: "good passed", defective: false, stopped: false },
};
let run, stops;

function show() {
  run = runs[chooser.value];
  const [unseen, all] = subsets.elements;
  all.disabled = !run.charts.all;
  if (all.disabled) unseen.checked = true;
  const subset = all.checked ? "all" : "unseen";
  for (const part of document.querySelectorAll("[data-run]")) {
    part.hidden = part.dataset.run !== chooser.value || (part.dataset.subset ?? subset) !== subset;
  }
  stops = run.charts[subset].stops;
  slider.max = stops.length - 1;
  slider.value = ownStop();
  charts.draw(run.charts[subset], stops[slider.value]);
  slide();
  gallery.load(all.checked ? run.photos : run.photos.filter((photo) => !photo.seen), run.columns);
}

function ownStop() {
  return stops.findIndex((stop) => stop.at === run.threshold);
}

function slide() {
  const stop = stops[slider.value];
  const own = stop.at === run.threshold;
  const text = `${+stop.at.toPrecision(4)}${own ? " (the model's)" : ""}, review from ${+stop.review.toPrecision(4)}`;
  document.getElementById("at").value = slider.ariaValueText = text;
  document.getElementById("own").disabled = own;
  for (const name in OUTCOMES) {
    document.querySelector(`#${name} b`).textContent = stop.tiles[name].toLocaleString("en");
    document.getElementById(name).disabled = !stop.tiles[name];
  }
  document.getElementById("rates").textContent = stop.rates;
  document.getElementById("paper").textContent = stop.paper;
  charts.move(stop);
}

function openOutcome({ title, defective, stopped }) {
  const { at, review } = stops[slider.value];
  const test = (photo) => photo.defective === defective && (photo.held || photo.score >= review) === stopped;
  gallery.open({ choice: { title: `${title} at ${+at.toPrecision(4)}`, test } });
}

function openCell({ label, verdict, actual, found, issue }) {
  if (issue) {
    if (run.photos.some((photo) => photo.issue && photo.seen)) {
      subsets.elements[1].checked = true;
      show();
    }
    gallery.open({ choice: { title: "label check", test: (photo) => photo.issue } });
  } else if (actual) {
    const test = (photo) => photo.actual === actual && photo.found === found;
    gallery.open({ choice: { title: `${actual}, ${found ? `found ${found}` : "not classified"}`, test } });
  } else {
    gallery.open({ label, verdict });
  }
}

chooser.addEventListener("change", show);
subsets.addEventListener("change", show);
slider.addEventListener("input", slide);
document.getElementById("own").addEventListener("click", () => {
  slider.value = ownStop();
  slide();
});
for (const [name, outcome] of Object.entries(OUTCOMES)) {
  document.getElementById(name).addEventListener("click", () => openOutcome(outcome));
}
for (const button of document.querySelectorAll("[data-filter]")) {
  button.addEventListener("click", () => openCell(JSON.parse(button.dataset.filter)));
}
addEventListener("resize", () => charts.fit());
addEventListener("beforeprint", () => {
  document.querySelectorAll("details").forEach((list) => (list.open ||= list.querySelectorAll("li").length <= 50));
});
show();
