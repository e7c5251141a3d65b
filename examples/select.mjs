import { readFile } from "node:fs/promises";

const url = process.env.JACKFIT_URL ?? "http://127.0.0.1:8000";

async function post(path, body) {
  const reply = await fetch(url + path, { method: "POST", body });
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.detail);
  return answer;
}

const dataset = await post("/v1/datasets", await readFile("cars.csv"));
const request = { dataset: dataset.id, formula: "dist ~ log(speed)", models: ["normal", "gamma", "weibull"] };
const answer = await post("/v1/selections", JSON.stringify(request));

console.log("selected:", answer.selected);
console.table(answer.models.map(({ name, scores }) => ({ name, bjic: scores.bjic, aic: scores.aic })));
