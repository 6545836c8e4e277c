// Passes the live page's questions to the server.
async function ask(route) {
  const views = Object.fromEntries(all(".card").map((card) => [card.dataset.name, { step: pinned, forced: forcedIn(card) }]));
  const body = JSON.stringify({ sentence: box.value, views });
  try {
    const response = await fetch(route, { method: "POST", headers: { "Content-Type": "application/json" }, body });
    const answer = await response.json();
    element("gone").hidden = response.status !== 503;
    return response.status === 503 ? null : answer;
  } catch {
    element("gone").hidden = false;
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
