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

// A map holds each row of each head as a column, that column's weight in percent, the next column, and so on.
const headsOf = (map) => (map.heads ??= JSON.parse(map.dataset.heads ?? "[]"));
const cellsOf = (row) => row.flatMap((column, at) => (at % 2 ? [] : [[column, row[at + 1] / 100]]));

// The heads' own grids are drawn only when they are opened, since a large model has dozens.
function drawHeads({ target }) {
  const holder = target.querySelector(":scope > .heads:empty");
  if (!holder || !target.open) return;
  const map = target.closest(".map");
  const titles = all(".chosen > dl > dt", map).slice(1);
  headsOf(map).forEach((rows, head) => {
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
  const mean = all(".grid .active [data-at]", map).map((cell) => [cell.dataset.at, Number(cell.getAttribute("opacity"))]);
  [mean, ...headsOf(map).map((rows) => cellsOf(rows[row]))].forEach((weights, head) => {
    const cells = weights.map(([column, weight]) => [read[column], weight]).sort((a, b) => b[1] - a[1]);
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

all(".map").forEach((map) => light(map, 0));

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
