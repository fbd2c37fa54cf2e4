// Shows what a run is doing, and loads its report when it ends.

const line = document.getElementById("progress");
if (line) {
  const events = new EventSource(`${location.pathname}/progress`);
  const reload = () => {
    events.close();
    location.reload();
  };
  events.addEventListener("message", (event) => (line.textContent = event.data));
  events.addEventListener("ended", reload);
  events.addEventListener("error", () => {
    line.textContent =
      events.readyState === EventSource.CLOSED
        ? "The connection was lost. The run goes on: reload this page to see it."
        : "The connection was lost. Trying again…";
  });
}
