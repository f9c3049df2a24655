// The list of cards: it follows the controls, keeps the ticks, and exports them.

const FIRST_CARDS = 30;
const MORE_CARDS = 120;
const numbered = (text) => rows.find((row) => row.number === Number(text));
const chosen = (id, choices) => choices.get(byId(id).value);
let matching = [];
let shownCount = FIRST_CARDS;

function refresh() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [least, most] = ["least", "most"].map((id) => byId(id)?.valueAsNumber ?? NaN);
  const inRange = (row) => (Number.isNaN(least) || row.estimate >= least) && (Number.isNaN(most) || row.estimate <= most);
  const found = rows.filter(chosen("filter", filters)).filter((row) => inRange(row) && (!words.length || row.mentions(words)));
  matching = chosen("sort", orders)(found.filter(chosen("view", views)));
  shownCount = FIRST_CARDS;
  const elsewhere = found.length - matching.length;
  byId("count").textContent = `${thousands(matching.length)} of ${thousands(rows.length)} rows`;
  byId("widen").textContent = `${thousands(elsewhere)} more among all rows`;
  byId("widen").hidden = !(words.length && elsewhere);
  showCards();
}

function showCards() {
  const shown = matching.slice(0, shownCount);
  const place = scaleFor(shown);
  const cards = shown.map((row) => card(row, place, ticked.has(row)));
  byId("cards").replaceChildren(...(cards.length ? cards : [html("p", { class: "caption" }, "No row matches.")]));
  byId("more").textContent = `Show more (${thousands(matching.length - shown.length)} left)`;
  byId("more").hidden = shown.length === matching.length;
  showTicks();
}

function showTicks() {
  byId("export").textContent = `Export ${thousands(ticked.size)} ticked as CSV`;
  byId("export").disabled = byId("untick").disabled = !ticked.size;
}

// Every ticked row, also those that the filters now hide, in the order of the list.
function exportTicked() {
  const quoted = (cell) => (/[",;\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const exported = chosen("sort", orders)([...ticked]);
  const lines = [data.safeColumns, ...exported.map((row) => row.safeCells)].map((cells) => `${cells.map(quoted).join(",")}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv;charset=utf-8" }));
  html("a", { href, download: `campaign-${data.campaign}-ticked.csv` }).click();
}

const clicks = {
  export: exportTicked,
  more() {
    shownCount += MORE_CARDS;
    showCards();
  },
  widen() {
    byId("view").value = "All rows";
    refresh();
  },
  "tick-all"() {
    for (const row of matching) ticked.add(row);
    showCards();
  },
  untick() {
    ticked.clear();
    refresh();
  },
};

for (const [id, choices] of Object.entries({ view: views, filter: filters, sort: orders })) {
  byId(id).append(...[...choices.keys()].map((label) => html("option", { value: label }, label)));
}
for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
byId("controls").addEventListener("input", refresh);
byId("cards").addEventListener("change", ({ target }) => {
  ticked[target.checked ? "add" : "delete"](numbered(target.dataset.tick));
  showTicks();
});
document.addEventListener("click", ({ target }) => {
  const row = numbered(target.closest("[data-row]")?.dataset.row);
  if (row && !target.closest(".tick")) openStory(row);
});
refresh();
