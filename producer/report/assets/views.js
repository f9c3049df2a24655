// The choices of the menus Show, Filter and Sort by. The first of each is the default.

const ticked = new Set();
const offered = (choices) => new Map(choices.filter(Boolean));
const isSelected = (row) => row.text("selected") === "true";
const isDoubtful = (row) => row.value("p_selected") >= 0.1 && row.value("p_selected") <= 0.9;

const views = offered([
  rows.some(isSelected) && ["Selected", isSelected],
  ["All rows", () => true],
  isScreen && ["In doubt (10 to 90% chance)", isDoubtful],
  isScreen && ["Not selected", (row) => !isSelected(row) && !row.isRejected],
  ["Ticked", (row) => ticked.has(row)],
  rows.some((row) => row.isRejected) && ["Rejected", (row) => row.isRejected],
]);

const filters = offered([
  ["None", () => true],
  ["In domain", (row) => row.text("in_domain") === "true"],
  ["Out of domain", (row) => row.text("in_domain") === "false"],
  !data.study && ["Measured", (row) => row.isMeasured],
  !data.study && ["Predicted", (row) => row.text(`${property.name}_basis`) === "predicted"],
  data.models.length && ["Answered by the panel", (row) => row.value("models_answered") > 0],
  isScreen && ["No secondary amines", (row) => row.text("secondary_amine") === "false"],
]);

// Rows with no value go last, and ties stay in input order.
const ascending = (key) => (unsorted) =>
  unsorted
    .map((row) => ({ row, value: key(row) }))
    .sort((a, b) => Number.isNaN(a.value) - Number.isNaN(b.value) || a.value - b.value || a.row.number - b.row.number)
    .map(({ row }) => row);
const collator = new Intl.Collator("en", { numeric: true });
const bothWays = ({ name, title }) => [
  [`${title}, highest first`, ascending((row) => -row.value(`${name}_estimate`))],
  [`${title}, lowest first`, ascending((row) => row.value(`${name}_estimate`))],
];
const widthOf = (row) => intervalOf(row).reduce((low, high) => high - low);
const certaintyOf = (row) => Math.abs(row.value("p_a_higher") - 0.5);

const orders = offered([
  isScreen && ["Rank", ascending((row) => row.value("rank"))],
  ["Input order", ascending((row) => row.number)],
  ...(data.pairs ? [] : [property, ...data.others].flatMap(bothWays)),
  isScreen && ["Chance, highest first", ascending((row) => -row.value("p_selected"))],
  data.study && ["Error, largest first", ascending((row) => -Math.abs(row.estimate - row.measurement))],
  !data.pairs && ["Interval, widest first", ascending((row) => -widthOf(row))],
  data.pairs && ["Least certain first", ascending(certaintyOf)],
  data.pairs && ["Most certain first", ascending((row) => -certaintyOf(row))],
  ["Name", (unsorted) => unsorted.sort((a, b) => collator.compare(a.title, b.title) || a.number - b.number)],
]);
