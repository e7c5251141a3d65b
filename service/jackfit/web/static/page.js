// Conveniences only: every page also works without this.

function sendFileAtOnce(file) {
  const zone = file.parentNode, status = zone.querySelector("[role=status]"), invitation = status.textContent;
  const send = () => {
    if (!file.files.length) return;
    status.textContent = `Reading ${file.files[0].name}…`;
    file.form.submit();
  };
  file.addEventListener("change", send);
  // A file that lands anywhere on the page counts, or the browser would leave the page to show it.
  addEventListener("dragover", (event) => { event.preventDefault(); zone.classList.add("over"); });
  addEventListener("dragleave", () => zone.classList.remove("over"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    file.files = event.dataTransfer.files;
    send();
  });
  // After Back, the same file must count as a change again.
  addEventListener("pageshow", () => { file.value = ""; status.textContent = invitation; });
}

function showWhenItApplies(part) {
  const control = document.getElementById(part.dataset.when), values = JSON.parse(part.dataset.is);
  const update = () => { part.hidden = !values.includes(control.value); };
  control.addEventListener("change", update);
  addEventListener("pageshow", update);
  update();
}

function insertColumns(buttons) {
  const formulas = document.getElementById("formulas");
  buttons.hidden = false;
  buttons.addEventListener("click", ({ target }) => {
    if (!target.value) return;
    const { selectionStart: start, selectionEnd: end } = formulas;
    const followsTerm = /[^\n~+*:/(|,^ -] *$/.test(formulas.value.slice(0, start));
    formulas.setRangeText((followsTerm ? " + " : "") + target.value, start, end, "end");
    formulas.focus();
  });
  formulas.selectionStart = formulas.value.length;
}

// A reload must not cut short the user's own way out of the page, such as Stop.
let leftAt = -Infinity;
addEventListener("submit", () => leftAt = performance.now());
const isLeaving = () => performance.now() - leftAt < 5000;

// Asking again and again outlives a restart, and whatever a proxy answers meanwhile.
async function watch(card, pause = 100) {
  const reply = await fetch(card.dataset.job).catch(() => null);
  const job = reply?.ok && await reply.json().catch(() => null);
  const isOver = [401, 404].includes(reply?.status) || job?.finished_at;
  if (isOver && !isLeaving()) return location.reload();
  card.querySelector("[role=status]").hidden = Boolean(job);
  if (job) {
    card.querySelector("progress").value = job.progress.done;
    card.querySelector("span").textContent = job.progress.done.toLocaleString("en");
  }
  setTimeout(watch, pause, card, Math.min(1.2 * pause, 1000));
}

function copyCurl(button) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById("curl").textContent);
    button.textContent = "Copied";
  });
}

const each = (selector, action) => document.querySelectorAll(selector).forEach((part) => action(part));
each(".drop input", sendFileAtOnce);
each("[data-when]", showWhenItApplies);
each("#insert", insertColumns);
each("#progress", watch);
each("#copy", copyCurl);
