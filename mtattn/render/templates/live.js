const element = (id) => document.getElementById(id);
const box = element("sentence");
const offers = JSON.parse(box.dataset.offers);
let offered = 0;
let views = new Map(); // for a system's name: the step that is pinned, and the steps that are forced
let undoings = []; // for each forcing, what it replaced
let asking = false;
let wanted = null; // the route to ask next
let leader = null; // the id of the card in which a word was pinned last

async function ask(route) {
  const body = JSON.stringify({ sentence: box.value, views: Object.fromEntries(views) });
  try {
    const response = await fetch(route, { method: "POST", headers: { "Content-Type": "application/json" }, body });
    const answer = await response.json();
    element("gone").hidden = response.status !== 503;
    return response.status === 503 ? null : answer;
  } catch {
    element("gone").hidden = false;
  }
}

// One question at a time. Whatever changes meanwhile is asked next, and only the last answer is shown.
// The route "look" gives whole cards, and "step" only what they show about the pinned step.
async function refresh(route = "look") {
  wanted = wanted === "look" ? wanted : route;
  element("undo").setAttribute("aria-disabled", !undoings.length);
  if (asking) return;
  asking = true;
  while (wanted) {
    const asked = wanted;
    wanted = null;
    const answer = await ask(asked);
    if (wanted && asked === "look") wanted = asked; // its answer is outdated, and the cards are still to come
    else if (answer && !wanted) show(answer);
  }
  asking = false;
}

// What was open and what had the focus stay so. The server has escaped all text in its HTML.
function show({ html = "", steps, error = "", chinese = error }) {
  const focused = document.activeElement.id;
  const open = all("#answer details[open]").map((details) => details.id);
  element("problem").querySelector(".en").textContent = error;
  element("problem").querySelector(".zh").textContent = chinese;
  element("problem").hidden = !error;
  if (steps) {
    all(".inside").forEach((inside, number) => (inside.innerHTML = steps[number]));
  } else {
    element("answer").innerHTML = html;
    element("answer").classList.remove("stale");
    all("#answer .map").forEach((map) => light(map, 0));
    for (const card of all(".card")) {
      card.querySelector(".map")?.setAttribute("id", `${card.id}-map`);
      all("details:not([id])", card).forEach((details, number) => (details.id = `${card.id}-panel${number}`));
    }
    showPins();
  }
  open.forEach((id) => element(id)?.setAttribute("open", ""));
  element(focused)?.focus({ preventScroll: true });
  markOverflow();
}

const wordsOf = (card) => all(".map[id] .written .token", card).map((token) => token.textContent);

function viewOf(inside) {
  const { name } = inside.closest(".card").dataset;
  if (!views.has(name)) views.set(name, { step: null, forced: {} });
  return views.get(name);
}

function showPins() {
  for (const map of all(".map[id]")) {
    const view = viewOf(map);
    view.step &&= Math.min(view.step, wordsOf(map).length);
    map.classList.toggle("pinned", Boolean(view.step));
    if (view.step) {
      light(map, view.step - 1);
      reveal(map);
    }
  }
}

// Every card pins the same word, at the nearest step that wrote it. If none did, it pins the same step.
function pinEverywhere(from, step) {
  const word = wordsOf(from)[step - 1];
  leader = from.id;
  for (const card of all(".card")) {
    const steps = wordsOf(card).flatMap((other, index) => (other === word ? [index + 1] : []));
    steps.sort((a, b) => Math.abs(a - step) - Math.abs(b - step));
    viewOf(card).step = step && (steps[0] ?? step);
  }
  showPins();
  if (step) from.querySelector(".chosen dl")?.scrollIntoView({ block: "nearest" });
  if (document.querySelector("[data-has-steps]")) refresh("step");
}

function move(by) {
  const card = element(leader) ?? document.querySelector(".map[id]")?.closest(".card") ?? document.querySelector(".card");
  if (card) pinEverywhere(card, Math.min(Math.max(viewOf(card).step + by, 0), wordsOf(card).length || Infinity) || null);
}

// Arrowing through the list changes it at each key. So its changes to one step count as one forcing.
function force(view, place, isFromList) {
  if (place === (view.forced[view.step] ?? 0)) return;
  const last = undoings.at(-1);
  if (!(isFromList && last?.isFromList && last.view === view && last.step === view.step)) {
    undoings.push({ view, step: view.step, before: view.forced[view.step] ?? 0, isFromList });
  } else if (place === last.before) undoings.pop();
  setForced(view, view.step, place);
}

function setForced(view, step, place) {
  if (place) view.forced[step] = place;
  else delete view.forced[step];
  outdate();
}

function outdate() {
  element("answer").classList.add("stale");
  refresh();
}

function type(sentence) {
  if (box.value !== sentence) box.value = sentence;
  keep("sentence", sentence);
  views = new Map();
  undoings = [];
  element("replaced").hidden = true;
  outdate();
}

function restore(sentence) {
  type(sentence);
  box.focus();
}

let growing = Promise.resolve(); // so that each of several quick clicks counts
element("longer").onclick = () => {
  growing = growing.then(async () => {
    const before = box.value;
    const answer = await ask("longer");
    if (answer?.error) show(answer);
    else if (answer && box.value === before) {
      const wasShown = !element("replaced").hidden;
      type(answer.sentence);
      element("replaced").hidden = !(answer.replaced || wasShown);
      if (answer.replaced && !wasShown) element("restore").onclick = () => restore(before);
    }
  });
};
box.oninput = () => type(box.value);
element("another").onclick = () => type(offers[++offered % offers.length]);
element("back").onclick = () => move(-1);
element("on").onclick = () => move(1);
element("undo").onclick = () => {
  const last = undoings.pop();
  if (last) setForced(last.view, last.step, last.before);
};

element("answer").addEventListener("pin", ({ target }) => {
  if (!target.id) return; // self-attention
  pinEverywhere(target.closest(".card"), target.matches(".pinned") ? Number(target.dataset.active) + 1 : null);
});
element("answer").addEventListener("change", ({ target }) => force(viewOf(target), Number(target.value), true));
element("answer").addEventListener("click", ({ target }) => {
  if (target.id === "near") restore(target.textContent);
  if (target.matches("[data-can-force] .map[id].pinned [data-column]")) force(viewOf(target), Number(target.dataset.column) + 1);
});
addEventListener("hashchange", () => location.reload());

setInterval(async () => {
  try {
    const { identity } = await (await fetch("identity")).json();
    if (identity !== box.dataset.identity) location.reload(); // it now serves other models
    else if (!element("gone").hidden) refresh();
  } catch {
    element("gone").hidden = false;
  }
}, 2000);
box.value = kept.get("sentence") ?? box.value;
refresh();
