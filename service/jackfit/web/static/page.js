// Conveniences only: every page also works without this.
const file = document.querySelector(".drop input");
if (file) {
  for (const name of ["dragenter", "dragleave", "drop"]) {
    file.addEventListener(name, () => file.parentNode.classList.toggle("over", name === "dragenter"));
  }
  file.addEventListener("change", () => {
    if (!file.files.length) return;
    document.getElementById("chosen").textContent = `Reading ${file.files[0].name}…`;
    file.form.submit();
  });
}

const progress = document.getElementById("progress");
if (progress) {
  const events = new EventSource(progress.dataset.events);
  events.onmessage = (event) => {
    const job = JSON.parse(event.data);
    progress.querySelector("progress").value = job.progress.done;
    progress.querySelector("span").textContent = job.progress.done.toLocaleString("en");
    if (job.status !== "queued" && job.status !== "running") {
      events.close();
      location.reload();
    }
  };
}

const copy = document.getElementById("copy");
if (copy && navigator.clipboard) {
  copy.hidden = false;
  copy.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById("curl").textContent);
    copy.textContent = "Copied";
  });
}
