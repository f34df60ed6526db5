// The photos and their filters. Names and labels only ever go in as text.

const PAGE = 24;
const VERDICTS = ["defective", "retake", "review", "normal"];

class Gallery {
  #form = document.getElementById("filters");
  #cards = document.getElementById("gallery");
  #more = document.getElementById("more");
  #photos = [];
  #columns = [];
  #groups = [];
  #matching = [];
  #choice = null; // What a click elsewhere on the page asked for, beyond the form's fields.

  constructor() {
    this.#form.addEventListener("input", () => this.#filter());
    this.#form.addEventListener("submit", (event) => event.preventDefault());
    this.#form.querySelector("[type=reset]").addEventListener("click", (event) => {
      event.preventDefault();
      this.#clear();
      this.#filter();
    });
    this.#more.addEventListener("click", () => this.#extend());
  }

  load(photos, columns) {
    const { label, verdict, cause, group } = this.#form.elements;
    const distinct = (read) => [...new Set(photos.map(read))].sort();
    const any = () => new Option("any", "");
    this.#photos = photos;
    this.#columns = columns;
    this.#groups = columns.flatMap((name, column) =>
      distinct((photo) => photo.groups[column]).map((value) => ({ name, column, value })),
    );
    label.replaceChildren(any(), ...distinct((photo) => photo.label).map((name) => new Option(name, name)));
    verdict.replaceChildren(any(), ...VERDICTS.map((name) => new Option(name, name)));
    const causes = distinct((photo) => photo.cause).filter(Boolean);
    cause.replaceChildren(any(), ...causes.map((name) => new Option(name, name)));
    group.replaceChildren(
      any(),
      ...this.#groups.map(({ name, value }, index) => new Option(`${name}: ${value || "(blank)"}`, index)),
    );
    group.parentElement.hidden = !columns.length;
    this.#clear();
    this.#filter();
  }

  open({ label = "", verdict = "", choice = null }) {
    this.#clear();
    this.#form.elements.label.value = label;
    this.#form.elements.verdict.value = verdict;
    this.#choice = choice;
    this.#filter();
    document.getElementById("photos").scrollIntoView();
  }

  #clear() {
    const heat = this.#form.elements.heat.checked;
    this.#form.reset();
    this.#form.elements.heat.checked = heat;
    this.#choice = null;
  }

  #filter() {
    const { label, verdict, cause, group, from, to, errors, heat } = this.#form.elements;
    const grouped = group.value && this.#groups[group.value];
    const tests = [
      label.value && ((photo) => photo.label === label.value),
      verdict.value && ((photo) => photo.verdict === verdict.value),
      cause.value && ((photo) => photo.cause === cause.value),
      grouped && ((photo) => photo.groups[grouped.column] === grouped.value),
      from.value && ((photo) => photo.score >= from.valueAsNumber),
      to.value && ((photo) => photo.score <= to.valueAsNumber),
      errors.checked && ((photo) => photo.error),
      this.#choice?.test,
    ].filter(Boolean);
    const found = this.#photos.filter((photo) => tests.every((test) => test(photo)));
    // Of a large set only some photos have a picture, and those come first.
    const nameOnly = (photo) => !photo.picture && photo.readable;
    const unpictured = found.filter(nameOnly);
    this.#matching = [...found.filter((photo) => !nameOnly(photo)), ...unpictured];
    document.getElementById("matching").textContent =
      `${found.length.toLocaleString("en")} of ${this.#photos.length.toLocaleString("en")} photos` +
      `${this.#choice ? ` (${this.#choice.title})` : ""}, worst first.` +
      (unpictured.length ? ` The last ${unpictured.length.toLocaleString("en")} are listed without a picture.` : "");
    document.body.classList.toggle("no-heat", !heat.checked);
    this.#cards.replaceChildren();
    this.#extend();
  }

  #extend() {
    const shown = this.#cards.childElementCount;
    this.#cards.append(...this.#matching.slice(shown, Math.max(PAGE, 2 * shown)).map((photo) => this.#card(photo)));
    this.#more.hidden = this.#cards.childElementCount === this.#matching.length;
  }

  #card(photo, enlarged = false) {
    const card = document.getElementById("card").content.firstElementChild.cloneNode(true);
    const part = (name) => card.querySelector(`.${name}`);
    const namesKind = photo.verdict === "defective" && photo.found !== "defective";
    const groups = enlarged ? photo.groups.map((value, column) => `${this.#columns[column]}: ${value}`) : [];
    part("verdict").textContent = photo.verdict;
    part("verdict").classList.add(photo.verdict);
    part("score").textContent = photo.score?.toFixed(3) ?? "";
    part("cause").textContent = photo.cause ?? "";
    part("name").append(...photo.name.split(/(?<=\/)/).flatMap((piece) => [piece, document.createElement("wbr")]));
    part("about").textContent = [
      `labelled ${photo.label}`,
      namesKind && (photo.found ? `found ${photo.found}` : "not classified"),
      photo.reason,
      photo.seen,
      ...groups,
    ]
      .filter(Boolean)
      .join("; ");
    card.classList.toggle("error", photo.error);
    if (!photo.picture) {
      part("frame").remove();
      return card;
    }
    part("photo").src = photo.picture.photo;
    if (photo.picture.heat) part("heat").src = photo.picture.heat;
    else part("heat").remove();
    part("frame").addEventListener("click", () => (enlarged ? card.classList.toggle("no-heat") : this.#enlarge(photo)));
    if (enlarged) part("frame").title = part("frame").ariaLabel = "Show or hide the heat map";
    return card;
  }

  #enlarge(photo) {
    const dialog = document.getElementById("closer");
    dialog.firstElementChild.replaceChildren(this.#card(photo, true));
    dialog.showModal();
  }
}
