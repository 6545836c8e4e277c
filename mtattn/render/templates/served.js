// Passes the live page's questions to the server.
async function ask(route) {
  const views = Object.fromEntries(all(".card").map((card) => [card.dataset.name, { step: pinned, forced: forcedIn(card) }]));
  const body = JSON.stringify({ sentence: box.value, views });
  // A slow answer is given up once the sentence has changed. The server then ends its work on it.
  const request = new AbortController();
  const timer = setInterval(() => {
    element("waiting").hidden = false;
    if (wanted === "look" && route !== "longer") request.abort();
  }, 1500);
  try {
    const response = await fetch(route, { method: "POST", headers: { "Content-Type": "application/json" }, body, signal: request.signal });
    const answer = await response.json();
    element("gone").hidden = response.status !== 503;
    return response.status === 503 ? null : answer;
  } catch {
    element("gone").hidden = request.signal.aborted;
  } finally {
    clearInterval(timer);
    element("waiting").hidden = true;
  }
}

setInterval(async () => {
  try {
    const { identity } = await (await fetch("identity")).json();
    if (identity !== element("gone").dataset.identity) location.reload(); // it now serves other models
    else if (!element("gone").hidden) refresh();
  } catch {
    element("gone").hidden = false;
  }
}, 2000);

refresh();
