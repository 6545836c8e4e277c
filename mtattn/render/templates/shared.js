// Answers the live page's questions without a server, from the models that this file holds.
const { models, endings, chinese, longest } = JSON.parse(element("models").textContent);
const examples = new Map(all("template.example").map((example) => [example.dataset.sentence, example]));
const WORD = new RegExp(`(?:(?![${chinese}])[\\p{L}\\p{N}])+|\\S`, "gu");

// A weight is stored as three characters, which are the digits of a number in base 64.
function unpack({ digits, scale, columns }) {
  const digit = (at) => digits.charCodeAt(at) - 63;
  const rows = [];
  for (let at = 0; at < digits.length; at += 3) {
    if (at % (3 * (columns ?? Infinity)) === 0) rows.push([]);
    rows[rows.length - 1].push((digit(at) * 4096 + digit(at + 1) * 64 + digit(at + 2) - 2 ** 17) * scale);
  }
  const vectors = rows.map((row) => new Float64Array(row));
  return columns ? vectors : vectors[0];
}

// The tokeniser ignores case and punctuation, as ToyWords does.
function tokenise({ ids }, text) {
  const words = text.replace(/[\xad\u200b\u2060\ufeff]/g, "").normalize().match(WORD) ?? [];
  const kept = words.filter((word) => /[\p{L}\p{N}]/u.test(word));
  return { words: kept, tokens: kept.map((word) => ids.get(word.toLowerCase()) ?? UNKNOWN) };
}

function textOf({ target }, steps) {
  const text = steps.map(({ token }) => (token === END ? "" : target[token])).join("").trim();
  return text.slice(0, 1).toUpperCase() + text.slice(1);
}

for (const model of models) {
  for (const name in model.weights) model.weights[name] = unpack(model.weights[name]);
  model.ids = new Map(model.source.map((piece, id) => [piece.trim().toLowerCase(), id]));
  // PyTorch translated the first sentence too. If the model's code was edited, forward.js no longer matches it.
  const steps = [...translate(model, tokenise(model, box.defaultValue).tokens)];
  model.differs = Math.abs(sum(steps.map(({ probability }) => Math.log(probability))) - model.log_probability) > 0.05;
}

// The page pauses every few milliseconds, so that typing goes on. It gives up if the question has changed.
async function stepsOf(model, tokens, forced) {
  const steps = [];
  let pauseAt = 0;
  for (const step of translate(model, tokens, (number) => (forced[number + 1] ?? 0) - 1)) {
    steps.push(step);
    if (performance.now() > pauseAt) {
      await new Promise((resume) => setTimeout(resume));
      if (wanted) return null;
      pauseAt = performance.now() + 40;
    }
  }
  return steps;
}

function fillCard(card, model, tokens, steps, marked) {
  const text = textOf(model, steps);
  const translation = card.querySelector(".translation");
  if (marked?.querySelector(".output").textContent === text) translation.innerHTML = marked.innerHTML;
  else translation.querySelector(".output").textContent = text;
  if (steps[steps.length - 1].token !== END) translation.after(filled("capped"));
  if (model.differs) translation.before(filled("differs"));

  const map = card.querySelector(".map");
  if (!map) return;
  const heads = steps[0].weights.map((_, head) => steps.map(({ weights }) => weights[head]));
  const mean = steps.map(({ weights }) => [...average(weights.map(() => 1 / weights.length), weights)]);
  const packed = (row) => row.flatMap((weight, column) => (weight < 0.01 ? [] : [column, Math.round(100 * weight)]));
  map.dataset.map = JSON.stringify({
    columns: [...tokens, END].map((token) => model.source[token]),
    rows: steps.map(({ token }) => model.target[token]),
    grids: [mean, ...(heads.length > 1 ? heads : [])].map((rows) => rows.map(packed)),
  });
}

async function look(sentence) {
  const { words } = tokenise(models[0], sentence);
  if (!words.length) return sentence.trim() ? filled("no-word").outerHTML : "";
  if (words.length > longest) return filled("too-long").outerHTML;
  const example = examples.get(sentence.trim());
  const cards = filled("blank-cards");
  for (const [number, model] of models.entries()) {
    const [card, { tokens }] = [cards.children[number], tokenise(model, sentence)];
    const steps = await stepsOf(model, tokens, forcedIn(card));
    if (!steps) return "";
    fillCard(card, model, tokens, steps, example?.content.children[number]);
  }
  const unknown = new Set(words.filter((word) => models.some(({ ids }) => !ids.has(word.toLowerCase()))));
  const trained = Math.min(...models.map((model) => model.longest_trained));
  const parts = [
    unknown.size && filled("unknown-words", [...unknown].join(", ")),
    words.length > trained && filled("beyond", trained),
    filled(example ? "known" : "typed", words.length, example?.dataset.reference),
    cards,
  ];
  return parts.map((part) => part?.outerHTML ?? "").join("");
}

// An example grows into the next example. Any other sentence gets an ending that suits every sentence.
function longer(sentence) {
  const grown = examples.get(sentence)?.dataset.longer;
  if (grown || !sentence) return { sentence: grown ?? box.defaultValue };
  if (endings.length) return { sentence: sentence.replace(/\p{P}+$/u, "") + endings[sentence.length % endings.length] };
  return { sentence: [...examples.keys()].sort((a, b) => b.length - a.length)[0], replaced: true };
}

async function ask(route) {
  return route === "longer" ? longer(box.value.trim()) : { html: await look(box.value) };
}

refresh();
