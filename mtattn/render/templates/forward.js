// A trained mtattn model, translating one sentence. The names and formulas are those of mtattn/model/.
// A vector is a list of numbers, and a matrix is a list of rows. `model.weights` has them by their PyTorch names.
const [PAD, UNKNOWN, START, END] = [0, 1, 2, 3];

function dot(a, b) {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += a[i] * b[i];
  return total;
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const sigmoid = (number) => 1 / (1 + Math.exp(-number));
const tanh = (number) => 2 * sigmoid(2 * number) - 1;

// W x + b
function affine(W, b, x) {
  const input = new Float64Array(x); // Nearly all the time goes here, and `dot` is fastest on one kind of list.
  const output = b ? b.slice() : new Float64Array(W.length);
  for (let i = 0; i < W.length; i++) output[i] += dot(W[i], input);
  return output;
}

// Σ a_i v_i
function average(weights, vectors) {
  const total = new Float64Array(vectors[0].length);
  for (let i = 0; i < vectors.length; i++) {
    for (let j = 0; j < total.length; j++) total[j] += weights[i] * vectors[i][j];
  }
  return total;
}

function softmax(scores) {
  const highest = Math.max(...scores); // Subtracting it changes no result, and keeps exp from overflowing.
  const powers = scores.map((score) => Math.exp(score - highest));
  const total = sum(powers);
  return powers.map((power) => power / total);
}

// Bring a vector to mean 0 and variance 1.
function norm(vector) {
  const mean = sum(vector) / vector.length;
  const centred = vector.map((number) => number - mean);
  const spread = Math.sqrt(dot(centred, centred) / vector.length + 1e-5);
  return centred.map((number) => number / spread);
}

// A layer that the model lacks changes nothing. Only multi-head attention has W_v and W_o.
function linear({ weights }, name, x) {
  return weights[`${name}.weight`] ? affine(weights[`${name}.weight`], weights[`${name}.bias`], x) : x;
}

// One step of a GRU, from the input x and the state s.
function gru({ weights }, name, x, s, suffix = "") {
  const fromInput = affine(weights[`${name}.weight_ih${suffix}`], weights[`${name}.bias_ih${suffix}`], x);
  const fromState = affine(weights[`${name}.weight_hh${suffix}`], weights[`${name}.bias_hh${suffix}`], s);
  const H = s.length;
  return s.map((old, i) => {
    const reset = sigmoid(fromInput[i] + fromState[i]); // how much of the old state the new one may use
    const keep = sigmoid(fromInput[H + i] + fromState[H + i]); // how much of the old state stays as it is
    const fresh = tanh(fromInput[2 * H + i] + reset * fromState[2 * H + i]);
    return keep * old + (1 - keep) * fresh;
  });
}

// The encoder reads the source in both directions. It gives a state h_i for each token, and one summary.
function encode(model, source) {
  const H = model.encoder_size;
  function read(name, inputs) {
    let state = Array(H).fill(0);
    return inputs.map((x) => (state = gru(model, name, x, state, "_l0")));
  }
  let states = source.map((token) => model.weights["encoder.embedding.weight"][token]);
  for (let layer = 0; layer < model.layers; layer++) {
    const rightward = read(`encoder.layers.${layer}.rightward`, states);
    const leftward = read(`encoder.layers.${layer}.leftward`, [...states].reverse()).reverse();
    states = rightward.map((state, i) => [...state, ...leftward[i]]);
  }
  const pooling = (h) => linear(model, "encoder.pooling.w", linear(model, "encoder.pooling.W", h).map(tanh))[0];
  const summaries = {
    last: () => [...states[states.length - 1].slice(0, H), ...states[0].slice(H)],
    mean: () => average(states.map(() => 1 / states.length), states),
    attention: () => average(softmax(states.map(pooling)), states),
    none: () => states[0].map(() => 0),
  };
  return [states, summaries[model.summary]()];
}

// Return a function that looks at the source with a query. It gives the context, and each head's weights.
function attentionTo(model, states, summary) {
  if (model.attention === "none") return () => [summary, []]; // the same context at every step
  const project = (name, x) => linear(model, `decoder.context.layer.${name}`, x);
  const slice = (x, head) => x.slice((head * x.length) / model.heads, ((head + 1) * x.length) / model.heads);
  // The keys and values need no query, so they are worked out once for the sentence.
  const [keys, values] = ["W_k", "W_v"].map((name) => states.map((h) => project(name, h)));
  const heads = Array.from({ length: model.heads }, (_, head) => ({
    keys: keys.map((key) => slice(key, head)),
    values: values.map((value) => slice(value, head)),
  }));

  function score(q, k) {
    if (model.attention !== "additive") return dot(q, k) / (model.scaled ? Math.sqrt(k.length) : 1); // q · k / √H
    const [w_v] = model.weights["decoder.context.layer.w_v.weight"];
    let total = 0;
    for (let i = 0; i < k.length; i++) total += w_v[i] * tanh(q[i] + k[i]); // w_v · tanh(q + k)
    return total;
  }

  // If a source position is `forced`, it gets all the weight.
  return (query, forced) => {
    const projected = project("W_q", query);
    const weights = heads.map(({ keys }, head) => {
      const q = slice(projected, head);
      return forced >= 0 ? keys.map((_, i) => Number(i === forced)) : softmax(keys.map((k) => score(q, k)));
    });
    return [project("W_o", heads.flatMap(({ values }, head) => [...average(weights[head], values)])), weights];
  };
}

// Greedy decoding: write the likeliest token, feed it back, and repeat until END. Each step is yielded in turn.
function* translate(model, source, forcedAt = () => -1) {
  const [states, summary] = encode(model, [...source, END]);
  const look = attentionTo(model, states, summary);
  const embedding = model.weights["decoder.embedding.weight"];
  const layers = Array(model.layers).fill(linear(model, "decoder.bridge", summary).map(tanh)); // s_0
  const top = model.layers - 1;
  let [token, context, weights] = [START, summary, []];

  const most = Math.ceil(2 * Math.max(model.length_ratio, 1) * source.length) + 10; // END may never come.
  for (let step = 0; step < most && token !== END; step++) {
    const word = embedding[token];
    // The query is the decoder's state, either before this step's update or after it.
    if (model.query === "previous") [context, weights] = look(layers[top], forcedAt(step));
    for (let layer = 0; layer <= top; layer++) {
      const input = layer ? layers[layer - 1] : [...word, ...context];
      layers[layer] = gru(model, `decoder.cells.${layer}`, input, layers[layer]);
    }
    if (model.query === "current") [context, weights] = look(layers[top], forcedAt(step));

    const features = norm(linear(model, "decoder.readout", [...layers[top], ...context, ...word]));
    const probabilities = softmax(affine(embedding, model.weights["decoder.output_bias"], features));
    token = probabilities.indexOf(Math.max(...probabilities.slice(END)), END); // never PAD, UNKNOWN or START
    yield { token, probability: probabilities[token], weights };
  }
}
