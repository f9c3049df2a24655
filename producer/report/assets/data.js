// Unpacks the campaign's rows, drawings and stories.

const data = JSON.parse(byId("data").textContent);
const property = data.property;
const positions = new Map(data.columns.map((name, position) => [name, position]));

async function unpack(chunk) {
  const text = atob(chunk);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

class Row {
  constructor([number, name, cells, safeCells = cells], chunk, place) {
    Object.assign(this, { number, name, cells, safeCells, chunk, place });
  }

  // One of the added columns; the user's own may have any name.
  text(column) {
    const position = positions.get(column);
    return position >= data.userColumns ? this.cells[position] : "";
  }

  value(column) {
    return parseFloat(this.text(column));
  }

  get estimate() {
    return this.value(`${property.name}_estimate`);
  }

  get measurement() {
    return parseFloat(this.cells[data.userColumns - 1]);
  }

  get structures() {
    return (data.pairs ? ["standard_smiles_a", "standard_smiles_b"] : ["standard_smiles"]).map((each) => this.text(each));
  }

  get title() {
    return this.name || this.structures.filter(Boolean).join(" vs ") || `Row ${this.number}`;
  }

  get isRejected() {
    return data.rejections.includes(this.text("status"));
  }

  get isMeasured() {
    return this.text(`${property.name}_basis`) === "measured";
  }

  mentions(words) {
    this.searched ??= [...this.cells.slice(0, data.userColumns), ...this.structures].join("\n").toLowerCase();
    return words.every((word) => this.searched.includes(word));
  }

  async story() {
    return this.chunk < data.stories.length ? (await unpack(data.stories[this.chunk]))[this.place] : null;
  }
}

const [rowChunks, drawingChunks] = await Promise.all(
  [data.rows, data.drawings].map((chunks) => Promise.all(chunks.map(unpack))),
);
const rows = rowChunks
  .flatMap((listed, chunk) => listed.map((each, place) => new Row(each, chunk, place)))
  .sort((a, b) => a.number - b.number);
const drawings = new Map(drawingChunks.flatMap(Object.entries));
const isScreen = positions.get("selected") >= data.userColumns;
