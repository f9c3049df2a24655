// One row as a card: its structure, its value and its interval.

const fixed = (value, { decimals } = property) =>
  value.toFixed(decimals).replace(/^-(?=[0.]*$)/, "").replace("-", "\u2212");
const percent = (share) => `${Math.round(100 * share)}%`;
const chance = (share) => (share > 0.99 ? ">99%" : share < 0.01 ? "<1%" : percent(share));

function structure(smiles) {
  if (!drawings.has(smiles)) return html("div", { class: "structure undrawn" }, smiles || "No structure");
  const [lines, wedges, letters] = drawings.get(smiles);
  return svg(
    "svg",
    { class: "structure", viewBox: `0 0 ${data.canvas.join(" ")}`, role: "img", "aria-label": smiles },
    Object.entries(lines).map(([stroke, d]) => svg("path", { d, stroke, fill: "none" })),
    Object.entries(wedges).map(([fill, d]) => svg("path", { d, fill })),
    letters.map(([x, y, size, fill, letter]) => svg("text", { x, y, fill, "font-size": size }, letter)),
  );
}

function structures(row) {
  if (!data.pairs) return structure(row.structures[0]);
  const sides = ["a", "b"].map((side, position) => {
    const value = row.value(`${property.name}_estimate_${side}`);
    const caption = side.toUpperCase() + (Number.isNaN(value) ? "" : ` · ${fixed(value)}`);
    return html(
      "figure",
      { class: row.text("higher") === side ? "higher" : "" },
      structure(row.structures[position]),
      html("figcaption", {}, caption),
    );
  });
  return html("div", { class: "sides" }, sides);
}

const intervalOf = (row) => ["low", "high"].map((end) => row.value(`${property.name}_${end}`));

// The cards on show share one scale, so that their intervals can be compared by eye.
function scaleFor(shown) {
  const ends = [...shown.flatMap(intervalOf), ...(data.study ? shown.map((row) => row.measurement) : [])];
  const known = [...ends.filter(Number.isFinite), ...data.cuts];
  const low = known.reduce((a, b) => Math.min(a, b), Infinity);
  const high = known.reduce((a, b) => Math.max(a, b), -Infinity);
  return (value) => `${high > low ? 3 + (94 * (value - low)) / (high - low) : 50}%`;
}

function intervalBar(row, place) {
  const [low, high] = intervalOf(row);
  const marks = data.study ? [row.measurement] : data.cuts;
  return svg(
    "svg",
    { class: "interval", "aria-hidden": "true" },
    svg("line", { class: "track", x1: "1%", x2: "99%", y1: 7, y2: 7 }),
    svg("line", { class: "range", x1: place(low), x2: place(high), y1: 7, y2: 7 }),
    marks.map((mark) => svg("line", { class: "cut", x1: place(mark), x2: place(mark), y1: 0, y2: 14 })),
    svg("circle", { cx: place(row.estimate), cy: 7, r: 4 }),
  );
}

const reading = (main, aside) => html("p", { class: "reading" }, html("strong", {}, main), html("span", {}, aside));

function valueResult(row, place) {
  if (Number.isNaN(row.estimate)) return null;
  const [low, high] = intervalOf(row);
  const interval = low < high ? `${fixed(low)} to ${fixed(high)}` : "";
  return [reading(`${fixed(row.estimate)} ${property.unit}`, interval), intervalBar(row, place)];
}

function pairResult(row) {
  const side = row.text("higher");
  if (!side) return null;
  const share = side === "a" ? row.value("p_a_higher") : 1 - row.value("p_a_higher");
  const ofVote = data.voteShare && row.value("models_answered") > 0;
  const aside = row.isMeasured ? "" : ofVote ? `${percent(share)} of the vote` : `${chance(share)} probable`;
  return reading(`${side.toUpperCase()} is higher`, aside);
}

function badges(row) {
  const answered = row.value("models_answered");
  const others = data.others.filter(({ name }) => row.text(`${name}_estimate`));
  return html(
    "p",
    { class: "badges" },
    row.text("status") !== "ok" && badge(row.text("status"), "warning"),
    row.isMeasured && badge("measured", "good"),
    row.text(`${property.name}_basis`) === "predicted" &&
      badge(answered ? `${answered} model${answered > 1 ? "s" : ""}` : "predicted"),
    data.study && badge(`measured ${fixed(row.measurement)}`, "good"),
    row.text("p_selected") && badge(`${chance(row.value("p_selected"))} chance`),
    others.map((other) => badge(`${other.title} ${fixed(row.value(`${other.name}_estimate`), other)} ${other.unit}`)),
    row.text("in_domain") === "false" && badge("out of domain", "warning"),
    row.text("secondary_amine") === "true" && badge("2° amine"),
  );
}

function card(row, place, isTicked) {
  const tick = html("input", { type: "checkbox", "data-tick": row.number, "aria-label": `Tick ${row.title}` });
  tick.checked = isTicked;
  const rank = row.text("rank") && html("b", {}, `#${thousands(row.value("rank"))}`);
  return html(
    "article",
    { class: `card${row.text("selected") === "true" ? " selected" : ""}`, "data-row": row.number },
    html("label", { class: "tick" }, tick, rank, html("span", {}, `row ${row.number}`)),
    structures(row),
    html("h3", {}, html("button", { title: row.title }, row.title)),
    data.pairs ? pairResult(row) : valueResult(row, place),
    row.isRejected && html("p", { class: "caption" }, row.text("note")),
    badges(row),
  );
}
