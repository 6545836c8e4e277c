const element = (id) => document.getElementById(id);
const box = element("sentence");
const offers = JSON.parse(box.dataset.offers);
let offered = 0;
let views = new Map(); // for a system's name: the step that is shown, and the steps that are forced
let asking = false;
let stale = false;

// One question at a time. Whatever changes meanwhile is asked next.
async function refresh() {
  stale = true;
  if (asking) return;
  asking = true;
  while (stale) {
    stale = false;
    try {
      const body = JSON.stringify({ sentence: box.value, views: Object.fromEntries(views) });
      const response = await fetch("look", { method: "POST", headers: { "Content-Type": "application/json" }, body });
      const answer = await response.json();
      element("gone").hidden = true;
      show(answer);
    } catch {
      element("gone").hidden = false;
    }
  }
  asking = false;
}

function show({ html = "", error = "" }) {
  const focused = document.activeElement.id;
  const open = all("#answer details[open][id]").map((each) => each.id);
  element("problem").textContent = error;
  element("problem").hidden = !error;
  element("answer").innerHTML = html; // the server has escaped all text in it
  all(".card").forEach((card, number) => {
    const map = card.querySelector(".map");
    const view = viewOf(card);
    view.step &&= Math.min(view.step, Number(card.dataset.steps));
    if (map) map.id = `map${number}`;
    if (map && view.step) {
      map.classList.add("pinned");
      light(map, view.step - 1);
    }
  });
  open.forEach((id) => element(id)?.setAttribute("open", ""));
  element(focused)?.focus({ preventScroll: true });
}

function viewOf(inside) {
  const { name } = inside.closest(".card").dataset;
  if (!views.has(name)) views.set(name, { step: null, forced: {} });
  return views.get(name);
}

function force(view, place) {
  if (place) view.forced[view.step] = place;
  else delete view.forced[view.step];
  refresh();
}

function type(sentence) {
  if (box.value !== sentence) box.value = sentence;
  views = new Map();
  refresh();
}

const nextOffer = () => offers[++offered % offers.length];
box.oninput = () => type(box.value);
element("another").onclick = () => type(nextOffer());
element("longer").onclick = () => {
  const { joiner } = box.dataset;
  const [start, more] = [box.value.trim(), nextOffer()];
  if (!start) type(more);
  else if (!joiner.trim()) type(start + joiner + more);
  else type(start.replace(/[.!?]$/, "") + joiner + more[0].toLowerCase() + more.slice(1));
};

element("answer").addEventListener("pin", ({ target }) => {
  if (!target.id) return; // self-attention
  viewOf(target).step = target.matches(".pinned") ? Number(target.dataset.active) + 1 : null;
  refresh();
});
element("answer").addEventListener("change", ({ target }) => force(viewOf(target), Number(target.value)));
element("answer").addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (target.matches(".map[id].pinned [data-column]")) force(viewOf(target), Number(target.dataset.column) + 1);
  if (!button) return;
  const view = viewOf(button);
  if (button.dataset.move) view.step = Math.max(view.step + Number(button.dataset.move), 0) || null;
  else view.forced = {};
  refresh();
});

setInterval(async () => {
  try {
    const { identity } = await (await fetch("identity")).json();
    if (identity !== box.dataset.identity) location.reload(); // it now serves other models
    else if (!element("gone").hidden) refresh();
  } catch {
    element("gone").hidden = false;
  }
}, 2000);
refresh();
