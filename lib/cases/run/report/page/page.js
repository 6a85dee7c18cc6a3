"use strict";

// The list of cases. Text from a run reaches the page only as text nodes.

const byId = (id) => document.getElementById(id);
const [{ sides, kinds }, ...cases] = byId("data").textContent.trimEnd().split("\n").map((line) => JSON.parse(line));
const [search, statusFilter, groupFilter, order, list, more] = ["search", "status", "group", "order", "list", "more"].map(byId);
const comparing = sides.length > 1;
const rowsAtOnce = 100;

let matches = [];
let terms = []; // a pattern for each word of the search

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// marked returns text as nodes, with the words of the search highlighted.
function marked(text = "") {
  if (terms.length === 0 || text === "") return text ? [text] : [];
  const anyTerm = new RegExp(`(${terms.map((term) => term.source).join("|")})`, "i");
  return text.split(anyTerm).map((part, i) => (i % 2 ? element("mark", "", part) : part));
}

const count = (n) => n.toLocaleString("en-US");
const figure = (score) => (score === undefined ? "–" : score.toFixed(2));

function textBox(text) {
  const box = element("div", "text", ...marked(text));
  // A box that scrolls must be within the keyboard's reach.
  requestAnimationFrame(() => {
    if (box.scrollHeight > box.clientHeight) box.tabIndex = 0;
  });
  return box;
}

const heading = (title) => element("h3", "", title);

function resultOf(result, position) {
  const made = element("div", `result ${result.tone}`);
  if (result.output || position === 0) made.append(textBox(result.output));
  if (result.message) made.append(element("p", "message", ...marked(result.message)));
  made.append(element("p", "note", ...marked(result.note)));
  return made;
}

function bodyOf(c) {
  const input = element("div", "column", heading("Input"), textBox(c.input));
  if (c.context) input.append(heading("Context"), textBox(c.context));
  const expected = element("div", "column", heading("Expected"), textBox(c.expected));
  const outputs = c.sides.map((side, i) => {
    const results = side.results ? side.results.map(resultOf) : [textBox()];
    return element("div", "column", heading(sides[i]), ...results);
  });
  return element("div", "case", element("div", "columns", input, expected, ...outputs), element("p", "note", ...marked(c.note)));
}

// preview starts a conversation at the user's last turn, since many share their beginning.
const preview = (input) => input.slice(input.lastIndexOf("\nuser: ") + 1).slice(0, 300);

function rowOf(c) {
  const kind = kinds[c.kind];
  const row = element("details", "", element("summary", "",
    element("span", `badge ${kind.tone}`, kind.name),
    element("span", "ordinal", `#${c.ordinal}`),
    element("bdi", "preview", ...marked(preview(c.input))),
    element("span", "score", c.sides.map((side) => figure(side.score)).join(" → "))));
  row.addEventListener("toggle", () => row.append(bodyOf(c)), { once: true });
  return row;
}

function searchable(c) {
  const results = c.sides.flatMap((side) => side.results ?? []);
  return [`#${c.ordinal}`, c.input, c.context, c.expected, c.note, ...results.flatMap((r) => [r.output, r.message, r.note])].join("\n");
}

function wanted(c) {
  if (statusFilter.value && c.kind !== Number(statusFilter.value)) return false;
  if (groupFilter?.value && !c.groups?.includes(Number(groupFilter.value))) return false;
  return terms.every((term) => term.test((c.searchable ??= searchable(c))));
}

// value is a case's score or, in a comparison, its change. It is NaN if the case has none.
const value = (c) => c.sides.at(-1).score - (comparing ? c.sides[0].score : 0);
const byValue = (sign) => (a, b) => isNaN(value(a)) - isNaN(value(b)) || sign * (value(a) - value(b)) || a.ordinal - b.ordinal;

const orders = [
  [comparing ? "Regressions first" : "Failures first", (a, b) => a.kind - b.kind || byValue(1)(a, b)],
  ["Dataset order", (a, b) => a.ordinal - b.ordinal],
  [comparing ? "Largest drop" : "Lowest score", byValue(1)],
  [comparing ? "Largest gain" : "Highest score", byValue(-1)],
];

function showMore() {
  const shown = list.childElementCount;
  list.append(...matches.slice(shown, shown + rowsAtOnce).map(rowOf));
  more.hidden = list.childElementCount === matches.length;
  more.textContent = `Show more (${count(matches.length - list.childElementCount)} left)`;
}

function update() {
  const words = search.value.split(/\s+/).filter(Boolean);
  terms = words.map((word) => new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i"));
  matches = cases.filter(wanted).sort(orders[order.selectedIndex][1]);
  byId("count").textContent = matches.length === cases.length ? count(cases.length) : `${count(matches.length)} of ${count(cases.length)}`;
  list.replaceChildren();
  showMore();
}

kinds.forEach((kind, i) => {
  const listed = cases.filter((c) => c.kind === i).length;
  if (listed > 0) statusFilter.add(new Option(`${kind.name} (${count(listed)})`, i));
});
for (const [name] of orders) order.add(new Option(name));
for (const control of [search, statusFilter, groupFilter, order]) control?.addEventListener("input", update);

more.addEventListener("click", () => {
  const next = list.childElementCount;
  showMore();
  list.children[next].firstChild.focus();
});

for (const button of document.querySelectorAll("[data-group]")) {
  button.addEventListener("click", () => {
    groupFilter.value = button.dataset.group;
    update();
    groupFilter.focus();
    byId("cases").scrollIntoView();
  });
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const row = event.target.matches("summary") ? event.target.parentElement : null;
  let next;
  if (event.key === "/" && event.target !== search) next = search;
  if (event.key === "ArrowDown" && event.target === search) next = list.querySelector("summary");
  if (event.key === "ArrowDown" && row) next = row.nextElementSibling?.firstChild ?? more;
  if (event.key === "ArrowUp" && row) next = row.previousElementSibling?.firstChild ?? search;
  if (next) {
    event.preventDefault();
    next.focus();
  }
});

update();
if (list.firstChild) list.firstChild.open = true;
