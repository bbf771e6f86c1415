"use strict";
// One pair is drawn at a time, however many there are. Records' text is only ever set as text.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const pairs = data.pairs;
const choices = document.querySelectorAll(".choices button");
const SIGNS = { "match": "✓", "non-match": "✕", "unsure": "?" };
const STATES = { same: "= same", similar: "≈ similar", different: "≠ different", missing: "" };
const NEARBY = 25, MOST_OTHERS = 8;
const number = new Intl.NumberFormat("en").format;

// Progress: an entry for each pair, so that two tabs cannot undo each other. No entry holds an id or a value.
const PREFIX = "linkspec:";
const PLACE = `${PREFIX}place:${pairs[0].key}:${pairs.length}`;
const UNSAVED = `${PREFIX}unsaved:${pairs[0].key}:${pairs.length}`;
let isKept = true;

function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    isKept = false;
    return null;
  }
}
const recall = (key) => withStorage((storage) => storage.getItem(key)) ?? "";
const keep = (key, text) => withStorage((storage) => text ? storage.setItem(key, text) : storage.removeItem(key));

function restore(pair) {
  const [label, ...note] = recall(PREFIX + pair.key).split(" ");
  pair.label = Object.hasOwn(SIGNS, label) ? label : "";
  pair.note = note.join(" ");
}

function change(pair, changes) {
  Object.assign(pair, changes);
  keep(PREFIX + pair.key, `${pair.label} ${pair.note}`.trimEnd());
  setUnsaved(true);
}

function setUnsaved(value) {
  unsaved = value;
  keep(UNSAVED, value ? "1" : "");
}

pairs.forEach(restore);
let at = Math.min(Number(recall(PLACE)) || 0, pairs.length - 1);
let unsaved = Boolean(recall(UNSAVED));

const recordsOf = (pair) => [pair.names.slice(0, 2), pair.names.slice(2)];
const placesOf = new Map();
pairs.forEach((pair, place) => {
  for (const record of recordsOf(pair).map((names) => JSON.stringify(names))) {
    if (!placesOf.has(record)) placesOf.set(record, []);
    placesOf.get(record).push(place);
  }
});

// Drawing

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function valueCell(pieces) {
  const parts = pieces.map((text, n) => n % 2 ? element("mark", {}, text) : text);
  return element("td", { className: "value" }, ...parts.filter((part) => part !== ""));
}

const describe = (place) => `Pair ${number(place + 1)}: ${pairs[place].label || "no label"}`;

function pairButton(place, text) {
  const button = element("button", { title: describe(place), onclick: () => go(place) }, text);
  button.dataset.label = pairs[place].label;
  button.setAttribute("aria-label", button.title);
  button.setAttribute("aria-current", place === at);
  return button;
}

function drawPair() {
  const pair = pairs[at];
  recordsOf(pair).forEach(([source, id], side) => {
    byId(side ? "right" : "left").replaceChildren(element("small", {}, source), element("bdi", {}, id));
  });
  byId("fields").replaceChildren(...pair.fields.map(([state, left, right], n) => element(
    "tr", { className: state },
    element("th", { scope: "row" }, data.fields[n]), valueCell(left), valueCell(right),
    element("td", { className: "state" }, STATES[state]),
  )));
  for (const button of choices) button.setAttribute("aria-pressed", button.dataset.label === pair.label);
  byId("note").value = pair.note;
  byId("place").value = at + 1;
  byId("previous").disabled = at === 0;
  byId("next").disabled = at === pairs.length - 1;

  // Matches come first, since a second match for one record is what a clerk should notice.
  const isMatch = (place) => pairs[place].label === "match";
  const others = recordsOf(pair).flatMap((names) => placesOf.get(JSON.stringify(names)))
    .filter((place) => place !== at).sort((a, b) => isMatch(b) - isMatch(a) || a - b);
  byId("others").hidden = !others.length;
  byId("other-pairs").replaceChildren(
    ...others.slice(0, MOST_OTHERS).map((place) => pairButton(place, describe(place))),
    others.length > MOST_OTHERS ? ` and ${number(others.length - MOST_OTHERS)} more` : "",
  );
  const first = Math.max(0, Math.min(at - (NEARBY >> 1), pairs.length - NEARBY));
  byId("strip").replaceChildren(
    ...pairs.slice(first, first + NEARBY).map((near, n) => pairButton(first + n, SIGNS[near.label] ?? "")),
  );
}

function drawProgress() {
  const labelled = pairs.reduce((count, pair) => count + Boolean(pair.label), 0);
  byId("count").textContent = `${number(labelled)} of ${number(pairs.length)} labelled`;
  byId("progress").value = labelled / pairs.length;
  byId("save").classList.toggle("wanted", unsaved);
  byId("no-storage").hidden = isKept;
  byId("done").hidden = labelled < pairs.length;
  byId("done").textContent = "Every pair has a label. "
    + (unsaved ? "Save the labels, and hand in that file." : `Look for ${data.file} among your downloads.`);
}

function say(text, label = "") {
  byId("last").textContent = text;
  byId("last").dataset.label = label;
}

// Actions

function go(place) {
  at = Math.max(0, Math.min(place, pairs.length - 1));
  keep(PLACE, at ? String(at) : "");
  drawPair();
  drawProgress();
}

function nextOpen() {
  const later = pairs.findIndex((pair, place) => place > at && !pair.label);
  const place = later >= 0 ? later : pairs.findIndex((pair) => !pair.label);
  return place >= 0 ? place : at;
}

function decide(label) {
  change(pairs[at], { label });
  say(describe(at), label);
  go(!label ? at : at + 1 < pairs.length ? at + 1 : nextOpen());
}

function save() {
  const quote = (cell) => /[",;\r\n\t]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
  const asText = (note) => /^'*[-=+@\t\r]/.test(note) ? `'${note}` : note;
  const rows = pairs.map(({ cells, label, note }) => [...cells.slice(0, 4), label, asText(note), ...cells.slice(4)]);
  const text = [data.header, ...rows].map((row) => row.map(quote).join(",") + "\n").join("");
  // Excel reads UTF-8 as such only after a byte order mark.
  const file = new Blob([/[^\0-\x7f]/.test(text) ? "\ufeff" : "", text], { type: "text/csv" });
  const link = element("a", { href: URL.createObjectURL(file), download: data.file });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  setUnsaved(false);
  say(`Downloaded ${data.file}`);
  drawProgress();
}

function startAgain() {
  if (!confirm("Clear every label and note of this page from this browser? Files that you have saved stay as they are.")) return;
  for (const pair of pairs) if (pair.label || pair.note) change(pair, { label: "", note: "" });
  setUnsaved(false);
  say("");
  go(0);
}

const MOVES = { arrowleft: () => go(at - 1), arrowright: () => go(at + 1) };
const KEYS = {
  ...MOVES,
  m: () => decide("match"), n: () => decide("non-match"), u: () => decide("unsure"),
  1: () => decide("match"), 2: () => decide("non-match"), 3: () => decide("unsure"),
  delete: () => decide(""), backspace: () => decide(""),
  g: () => go(nextOpen()), s: save, t: () => byId("note").focus(),
};

document.addEventListener("keydown", (event) => {
  // On a keyboard with no Latin letters, a key is known by its place.
  const isLatin = /^[ -~]+$/.test(event.key);
  const key = (isLatin ? event.key : event.code.replace(/^(Key|Digit)/, "")).toLowerCase();
  if ((event.ctrlKey || event.metaKey) && key === "s") {
    event.preventDefault();
    save();
  } else if (event.target instanceof HTMLInputElement) {
    if ((key === "enter" || key === "escape") && !event.isComposing) event.target.blur();
  } else if (Object.hasOwn(KEYS, key) && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    // A key that is held down must not label pairs unseen.
    if (!event.repeat || key in MOVES) KEYS[key]();
  }
});
for (const button of choices) {
  button.onclick = (event) => {
    // A double click would label the next pair too, and so would the space bar on a button left in focus.
    if (event.detail < 2) decide(button.dataset.label);
    if (event.detail) button.blur();
  };
}
byId("previous").onclick = MOVES.arrowleft;
byId("next").onclick = MOVES.arrowright;
byId("save").onclick = save;
byId("reset").onclick = startAgain;
byId("place").onchange = (event) => go(Math.trunc(event.target.valueAsNumber || at + 1) - 1);
byId("note").oninput = (event) => {
  change(pairs[at], { note: event.target.value });
  drawProgress();
};
addEventListener("storage", (event) => {
  const pair = pairs.find((pair) => PREFIX + pair.key === event.key);
  if (pair) restore(pair);
  if (event.key === UNSAVED) unsaved = Boolean(event.newValue);
  if (pair) drawPair();
  drawProgress();
});
addEventListener("beforeunload", (event) => {
  if (unsaved && !isKept) event.preventDefault();
});

byId("total").textContent = number(pairs.length);
byId("place").max = pairs.length;
go(at);
