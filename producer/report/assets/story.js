// The dialog that tells one row's story.

function speakerPart({ model, aside, statements }) {
  return html(
    "div",
    { class: "speaker" },
    html("h4", {}, model, aside && html("small", {}, aside)),
    statements.map(({ step, answer, reasoning }) =>
      html("div", {}, html("p", { class: "step" }, `${step} `, html("strong", {}, answer)), html("p", {}, reasoning)),
    ),
  );
}

function hearingPart({ title, notes, speakers }, position) {
  return html(
    "details",
    position ? {} : { open: "" },
    html("summary", {}, title),
    notes.map((note) => html("p", { class: "caption" }, note)),
    speakers.map(speakerPart),
  );
}

function casePart(found) {
  return html(
    "div",
    { class: "case" },
    structure(found.smiles),
    html(
      "div",
      {},
      html("h4", {}, found.name || found.smiles),
      html(
        "p",
        { class: "badges" },
        badge(`${property.title} ${found.value}`, "good"),
        badge(`similarity ${found.similarity.toFixed(2)}`),
        found.shown && badge("shown to the models"),
        found.private && badge("private", "warning"),
      ),
      html("p", { class: "caption" }, `Source: ${found.source}`),
      found.reflections.map((text) => html("blockquote", {}, text)),
    ),
  );
}

function neighbourhoodPart({ title, cases }) {
  const listed = cases.length ? cases.map(casePart) : html("p", { class: "caption" }, "No case resembles it.");
  return html("details", { open: "" }, html("summary", {}, title), listed);
}

function cellsPart(row, isOpen) {
  const terms = data.columns.map((name, n) => row.cells[n] && [html("dt", {}, name), html("dd", {}, row.cells[n])]);
  return html("details", isOpen ? { open: "" } : {}, html("summary", {}, "All columns"), html("dl", { class: "terms" }, terms));
}

async function openStory(row) {
  const story = await row.story();
  const summary = story
    ? story.summary.map((sentence) => html("p", {}, sentence))
    : html("p", {}, "This page leaves out this row's story. ", html("code", {}, `socrates explain ${data.campaign} ${row.number}`), " gives it.");
  byId("story-title").textContent = `Row ${row.number}: ${row.title}`;
  byId("story-body").replaceChildren(
    html(
      "div",
      { class: "overview" },
      html("div", {}, structures(row), html("p", { class: "smiles" }, row.structures.filter(Boolean).join(" vs "))),
      html("div", {}, summary),
    ),
    ...(story?.hearings.map(hearingPart) ?? []),
    ...(story?.neighbourhoods.map(neighbourhoodPart) ?? []),
    cellsPart(row, !story || row.isRejected),
  );
  byId("story").showModal();
  byId("story").scrollTop = 0;
}

byId("story").addEventListener("click", (event) => event.target === byId("story") && byId("story").close());
