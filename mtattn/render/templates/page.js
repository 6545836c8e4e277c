// Pointing at a written token, or tabbing to it, lights up the source tokens that it looked at.
for (const map of document.querySelectorAll(".map")) {
  const weights = JSON.parse(map.dataset.weights); // [target][source], the mean of the heads
  const light = (event) => {
    const row = event.target.closest("[data-row]")?.dataset.row;
    if (row === undefined) return;
    map.querySelectorAll("[data-row]").forEach((each) => each.classList.toggle("active", each.dataset.row === row));
    map.querySelectorAll(".read .token").forEach((each, i) => each.style.setProperty("--weight", weights[row][i]));
  };
  map.addEventListener("pointerover", light);
  map.addEventListener("focusin", light);
}
