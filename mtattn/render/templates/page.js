const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

if (!("chosen" in root.dataset) && navigator.language.startsWith("zh")) root.lang = "zh";
document.getElementById("language").onclick = () => (root.lang = root.lang === "en" ? "zh" : "en");

for (const button of all("[data-sort]")) {
  let direction = -1;
  button.onclick = () => {
    const value = (example) => example.dataset[button.dataset.sort];
    direction = -direction;
    document.getElementById("examples").append(...all(".example").sort((a, b) => direction * (value(a) - value(b))));
  };
}

// Light up what one row's token looked at: in the source line, and in words above each head's grid.
function light(map, row) {
  const read = all(".read .token", map);
  const written = all(".written .token", map)[row];
  if (!written) return;
  map.dataset.active = row;
  all("[data-row]", map).forEach((each) => each.classList.toggle("active", Number(each.dataset.row) === row));
  read.forEach((token) => token.style.setProperty("--weight", 0));
  for (const figure of all("figure", map)) {
    const cells = all(".active [data-at]", figure).map((cell) => [read[cell.dataset.at], Number(cell.getAttribute("opacity"))]);
    const [token, weight] = cells.sort((a, b) => b[1] - a[1])[0] ?? [];
    figure.querySelector("output").textContent = token ? `${written.textContent} → ${token.textContent} ${weight.toFixed(2)}` : "";
    if (figure.matches(".mean")) cells.forEach(([each, share]) => each.style.setProperty("--weight", share));
  }
}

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
  pin(map, !again);
});

document.addEventListener("focusin", ({ target }) => {
  if (target.matches(".map")) light(target, Number(target.dataset.active ?? 0));
});

document.addEventListener("keydown", (event) => {
  const map = event.target;
  if (!map.matches(".map")) return;
  const move = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (move) {
    light(map, Number(map.dataset.active) + move);
    if (map.matches(".pinned")) pin(map, true);
  } else if (["Enter", " ", "Escape"].includes(event.key)) {
    pin(map, event.key !== "Escape" && !map.matches(".pinned"));
  } else return;
  event.preventDefault();
});
