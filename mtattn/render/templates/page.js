const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// The address holds what a reload or a shared link should keep.
const kept = new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
function keep(name, value) {
  kept.set(name, value);
  try {
    history.replaceState(history.state, "", `#${kept}`);
  } catch {} // Safari limits how often this may be called
}

const titles = { en: document.title, zh: document.querySelector("title").dataset.zh };
function speak(language) {
  root.lang = language;
  document.title = titles[language];
  markOverflow();
}
if (["en", "zh"].includes(kept.get("language"))) speak(kept.get("language"));
else speak(!("chosen" in root.dataset) && navigator.language.startsWith("zh") ? "zh" : root.lang);
document.getElementById("language").onclick = () => {
  speak(root.lang === "en" ? "zh" : "en");
  keep("language", root.lang);
};

function markOverflow() {
  for (const note of all(".more")) {
    const { scrollWidth, clientWidth } = note.previousElementSibling;
    note.hidden = scrollWidth <= clientWidth + 1;
  }
}
addEventListener("resize", markOverflow);
document.addEventListener("toggle", markOverflow, true);

// A map has its `columns` and `rows` of tokens, and its `grids`: the mean of its heads, and then each head.
// A grid's row holds a column, that column's weight in percent, the next column, and so on.
const cellsOf = (row) => row.flatMap((column, at) => (at % 2 ? [] : [[column, row[at + 1] / 100]]));
const label = (token) => token.trim() || "_";
const CELL = 18;

function made(name, attributes, ...children) {
  const isHtml = ["div", "span"].includes(name);
  const made = document.createElementNS(isHtml ? root.namespaceURI : "http://www.w3.org/2000/svg", name);
  Object.entries(attributes).forEach(([key, value]) => made.setAttribute(key, value));
  made.append(...children);
  return made;
}

// A token that begins a word has a space in front. One that goes on with a word is labelled as in "play", "…ing".
function labelsOf(tokens) {
  const hasSubwords = tokens.slice(0, -1).some((token) => /^ \S/.test(token));
  const isInWord = (at) => /^[^\P{L}\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]{2}$/u.test(tokens[at - 1].slice(-1) + tokens[at][0]);
  const labels = tokens.map((token, at) => (hasSubwords && at && isInWord(at) ? "…" : "") + label(token));
  const widths = labels.map((text) => text.replace(/[\u2e80-\ud7af\uff00-\uff60]/g, "..").length); // These are twice as wide.
  return [labels, 9 * Math.max(...widths) + 12];
}

function drawMap(map) {
  const { columns, rows, grids } = (map.data = JSON.parse(map.dataset.map));
  for (const [line, axis, tokens] of [[".read", "data-column", columns], [".written", "data-row", rows]]) {
    const spans = tokens.map((token, at) => made("span", { class: "token", [axis]: at }, label(token)));
    map.querySelector(line).append(...spans.flatMap((span, at) => (tokens[at].startsWith(" ") ? [" ", span] : [span])));
  }
  const [[above, top], [beside, left]] = [labelsOf(columns), labelsOf(rows)];
  const [width, height] = [CELL * columns.length, CELL * rows.length];
  // The labels are pictures of their own, so that they can stay in view while the grid scrolls.
  const picture = (attributes, x, y, parts) =>
    made("svg", { ...attributes, viewBox: `0 0 ${x} ${y}`, width: `${x / CELL}em`, height: `${y / CELL}em` }, ...parts);
  const upright = (text, x) => made("text", { transform: `translate(${CELL * x + 14} ${top - 5}) rotate(-90)` }, text);
  const level = (text, y) => made("text", { "data-row": y, x: left - 5, y: CELL * y + 14, "text-anchor": "end" }, text);
  const cell = ([x, opacity]) => made("rect", { "data-at": x, x: CELL * x, width: CELL, height: CELL, opacity });
  const band = () => made("rect", { class: "band", width, height: CELL, fill: "transparent" });
  const row = (cells, y) => made("g", { "data-row": y, transform: `translate(0 ${CELL * y})` }, ...cellsOf(cells).map(cell), band());
  map.querySelector(".mean").append(
    made(
      "div",
      { class: "labelled", style: `--across: ${(left + width) / CELL}; --down: ${(top + height) / CELL}` },
      made("span", { class: "corner" }),
      picture({ class: "columns", "aria-hidden": true }, width, top, above.map(upright)),
      picture({ class: "rows", "aria-hidden": true }, left, height, beside.map(level)),
      picture({ class: "grid", role: "img", "aria-label": "Attention weights" }, width, height, grids[0].map(row)),
    ),
  );
  light(map, 0);
}

// The heads' own grids are drawn only when they are opened, since a large model has dozens.
function drawHeads({ target }) {
  const holder = target.querySelector(":scope > .heads:empty");
  if (!holder || !target.open) return;
  const map = target.closest(".map");
  const titles = all(".chosen > dl > dt", map).slice(1);
  map.data.grids.slice(1).forEach((rows, head) => {
    const [figure, caption, canvas] = ["figure", "figcaption", "canvas"].map((name) => document.createElement(name));
    caption.append(...titles[head].cloneNode(true).childNodes);
    Object.assign(canvas, { width: all(".read .token", map).length, height: rows.length, role: "img", ariaLabel: "Attention weights" });
    figure.append(caption, canvas);
    holder.append(figure);
    const pen = canvas.getContext("2d");
    pen.fillStyle = getComputedStyle(canvas).color;
    rows.forEach((row, y) => {
      for (const [x, weight] of cellsOf(row)) {
        pen.globalAlpha = weight;
        pen.fillRect(x, y, 1, 1);
      }
    });
  });
}
document.addEventListener("toggle", drawHeads, true);

// Light up what one row's token looked at: in the source line, and in each head's line of the list.
function light(map, row) {
  const read = all(".read .token", map);
  const written = all(".written .token", map)[row];
  if (!written) return;
  map.dataset.active = row;
  map.querySelector("output").textContent = written.textContent;
  all(".active", map).forEach((part) => part.classList.remove("active"));
  all(`[data-row="${row}"]`, map).forEach((part) => part.classList.add("active"));
  read.forEach((token) => token.style.setProperty("--weight", 0));
  const lines = all(".chosen dd", map);
  map.data.grids.forEach((rows, head) => {
    const cells = cellsOf(rows[row]).map(([column, weight]) => [read[column], weight]).sort((a, b) => b[1] - a[1]);
    if (!head) cells.forEach(([token, weight]) => token.style.setProperty("--weight", weight));
    lines[head].replaceChildren(...cells.slice(0, 3).map(weighed), cells.length > 3 ? "…" : "");
  });
}

function weighed([token, weight]) {
  const span = document.createElement("span");
  span.textContent = `${token.textContent} ${weight.toFixed(2)}`;
  span.style.setProperty("--weight", weight);
  return span;
}

// Scroll the grid, but not the page, to the heaviest cell of the lit row.
function reveal(map) {
  const figure = map.querySelector(".mean");
  const [cell] = all(".active [data-at]", figure).sort((a, b) => b.getAttribute("opacity") - a.getAttribute("opacity"));
  if (!cell) return;
  const [inner, outer] = [cell.getBoundingClientRect(), figure.getBoundingClientRect()];
  figure.scrollBy(inner.left - outer.left - 0.65 * outer.width, inner.top - outer.top - 0.55 * outer.height);
}

all(".map").forEach(drawMap);

// A pinned token stays lit wherever the pointer goes.
function pin(map, pinned) {
  map.classList.toggle("pinned", pinned);
  map.dispatchEvent(new CustomEvent("pin", { bubbles: true }));
}

document.addEventListener("pointerover", ({ target }) => {
  const row = target.closest(".map:not(.pinned) [data-row]");
  if (row) light(row.closest(".map"), Number(row.dataset.row));
});

document.addEventListener("click", ({ target }) => {
  const row = target.closest(".map [data-row]");
  if (!row) return;
  const map = row.closest(".map");
  const again = map.matches(".pinned") && map.dataset.active === row.dataset.row;
  light(map, Number(row.dataset.row));
  if (row.matches(".token")) reveal(map);
  pin(map, !again);
});

document.addEventListener("keydown", (event) => {
  const map = event.target;
  if (!map.matches(".map")) return;
  const move = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (move) {
    light(map, Number(map.dataset.active) + move);
    reveal(map);
    if (map.matches(".pinned")) pin(map, true);
  } else if (["Enter", " ", "Escape"].includes(event.key)) {
    pin(map, event.key !== "Escape" && !map.matches(".pinned"));
  } else return;
  event.preventDefault();
});
