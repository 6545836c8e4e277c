// The controls of the live page. They get their answers from `ask`, which served.js or shared.js defines.
const element = (id) => document.getElementById(id);
const box = element("sentence");
const offers = JSON.parse(box.dataset.offers);
let offered = 0;
let pinned = null; // the step that every card shows, counted from 1
let forcings = []; // each has a card's id, a step, and the source token that it must look at, or 0 for none
let asking = false;
let wanted = null; // the route to ask next

// Copy a <template>, and write the values in place of {0}, {1} and so on. They stay text.
function filled(id, ...values) {
  const copy = element(id).content.firstElementChild.cloneNode(true);
  const texts = document.createTreeWalker(copy, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) texts.currentNode.data = texts.currentNode.data.replace(/\{(\d)\}/g, (all, n) => values[n] ?? all);
  return copy;
}

// One question at a time. Whatever changes meanwhile is asked next, and only the last answer is shown.
// The route "look" gives whole cards, and "step" only what they show about the pinned step.
async function refresh(route = "look") {
  wanted = wanted === "look" ? wanted : route;
  element("undo").setAttribute("aria-disabled", !forcings.length);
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

// What was open and what had the focus stay so. All text in the HTML is escaped already.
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
    all("#answer .map").forEach(drawMap);
    all(".card").forEach(setUp);
    showPins();
  }
  open.forEach((id) => element(id)?.setAttribute("open", ""));
  element(focused)?.focus({ preventScroll: true });
  markOverflow();
}

const mapOf = (card) => card.querySelector(".map"); // A Transformer has further maps, of self-attention.
const stepsIn = (card) => mapOf(card)?.data.rows.length ?? 0;

function forcedIn(card) {
  const last = new Map(forcings.filter(({ id }) => id === card.id).map(({ step, place }) => [step, place]));
  return Object.fromEntries([...last].filter(([, place]) => place));
}

function setUp(card) {
  const map = mapOf(card);
  map?.setAttribute("id", `${card.id}-map`);
  all("details:not([id])", card).forEach((details, number) => (details.id = `${card.id}-panel${number}`));
  if (!card.matches("[data-can-force]")) return;
  const words = all(".read .token", map).map((token) => token.textContent);
  const chooser = filled("chooser");
  const list = Object.assign(chooser.querySelector("select"), { id: `${card.id}-force` });
  list.append(...words.map((word, index) => new Option(`${word} (${index + 1})`, index + 1)));
  map.querySelector(".chosen dl").after(chooser);
  for (const [step, place] of Object.entries(forcedIn(card))) {
    map.before(step <= stepsIn(card) ? filled("forced", step, words[place - 1]) : filled("unreached", stepsIn(card)));
  }
}

function showPins() {
  for (const card of all(".card").filter(mapOf)) {
    const map = mapOf(card);
    map.classList.toggle("pinned", Boolean(pinned) && pinned <= stepsIn(card));
    map.classList.toggle("ended", pinned > stepsIn(card));
    if (!pinned) continue;
    light(map, pinned - 1);
    reveal(map);
    all("select", map).forEach((list) => (list.value = forcedIn(card)[pinned] ?? 0));
  }
}

function pinEverywhere(step) {
  pinned = step || null;
  showPins();
  if (document.querySelector("[data-has-steps]")) refresh("step");
}

function move(by) {
  const last = Math.max(0, ...all(".card").map(stepsIn)) || Infinity;
  pinEverywhere(Math.min(Math.max(pinned + by, 0), last));
}

// Arrowing through the list changes it at each key. So its changes to one step count as one forcing.
function force(card, place, isFromList) {
  const last = forcings[forcings.length - 1];
  if (isFromList && last?.isFromList && last.id === card.id && last.step === pinned) forcings.pop();
  else if (place === forcedIn(card)[pinned]) return;
  if (place !== (forcedIn(card)[pinned] ?? 0)) forcings.push({ id: card.id, step: pinned, place, isFromList });
  outdate();
}

function outdate() {
  element("answer").classList.add("stale");
  refresh();
}

function type(sentence) {
  if (box.value !== sentence) box.value = sentence;
  keep("text", sentence);
  [pinned, forcings] = [null, []];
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
element("undo").onclick = () => forcings.pop() && outdate();

element("answer").addEventListener("pin", ({ target }) => {
  if (!target.id) return; // self-attention
  pinEverywhere(target.matches(".pinned") && Number(target.dataset.active) + 1);
  if (pinned) target.querySelector(".chosen dl").scrollIntoView({ block: "nearest" });
});
element("answer").addEventListener("change", ({ target }) => force(target.closest(".card"), Number(target.value), true));
element("answer").addEventListener("click", ({ target }) => {
  if (target.id === "near") restore(target.textContent);
  if (target.matches("[data-can-force] .map[id].pinned [data-column]")) force(target.closest(".card"), Number(target.dataset.column) + 1);
});
addEventListener("hashchange", () => location.reload());
box.value = kept.get("text") ?? box.value;
