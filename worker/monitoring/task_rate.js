// Adds a card to Flower's overview: tasks that succeeded a second, over the last ten seconds.
(() => {
  const succeeded = document.getElementById("workers-succeeded").parentElement;
  const card = succeeded.cloneNode(true);
  const [label, value] = card.children;
  label.textContent = "Tasks a second";
  value.id = "task-rate";
  succeeded.after(card);
  card.parentElement.style.gridTemplateColumns = "repeat(auto-fit, minmax(9rem, 1fr))";

  const looks = [];
  setInterval(async () => {
    const { data } = await (await fetch(`${location.origin}/workers?json=1`)).json();
    const counts = new Map(data.map((worker) => [worker.hostname, worker["task-succeeded"] ?? 0]));
    const time = performance.now();
    if (looks.length) {
      const done = [...counts].reduce((sum, [name, count]) => sum + count - (looks[0].counts.get(name) ?? 0), 0);
      value.textContent = (Math.max(0, 1000 * done) / (time - looks[0].time)).toFixed(1);
    }
    if (looks.push({ time, counts }) > 10) looks.shift();
  }, 1000);
})();
