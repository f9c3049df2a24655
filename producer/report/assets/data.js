// Unpacks the campaign's rows, drawings and stories.

const data = JSON.parse(byId("data").textContent);
const property = data.property;
const positions = new Map(data.columns.map((name, position) => [name, position]));

async function unpack(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

class Row {
  constructor([number, name, cells, safeCells = cells], priority) {
    this.number = number;
    this.name = name;
    this.cells = cells;
    this.safeCells = safeCells;
    this.priority = priority;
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
    const chunk = data.stories[Math.floor(this.priority / data.chunk)];
    return chunk && (await unpack(chunk))[this.priority % data.chunk];
  }
}

const rows = (await unpack(data.rows)).map((each, priority) => new Row(each, priority));
const drawings = new Map(Object.entries(await unpack(data.drawings)));
const isScreen = positions.get("selected") >= data.userColumns;
