// The list of statements, and the one that the address names. Times are in microseconds.

const HIDDEN = "Not shown, because it may hold a secret.";

// All text reaches the page through this, and so never as markup.
function add(parent, tag, className, text) {
  const element = parent.appendChild(document.createElement(tag));
  if (className) element.className = className;
  if (text !== undefined) element.textContent = text;
  return element;
}

const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

function duration(time) {
  if (time < 1e3) return `${time} µs`;
  return time < 1e6 ? `${(time / 1e3).toFixed(1)} ms` : `${(time / 1e6).toFixed(2)} s`;
}

function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${unit}`;
}

function drawList(nav, { seen, statements }, slowest) {
  const header = add(nav, "header");
  add(header, "h1", "", "firesteel profile");
  const kept = `; these are the ${count(statements.length)} that failed or took longest`;
  add(header, "p", "faint", plural(seen, "statement") + (statements.length < seen ? kept : ""));
  return new Map(statements.map((statement) => {
    const { number, sql, time, error } = statement;
    const link = add(nav, "a");
    link.href = `#${number}`;
    add(link, "code", "", sql?.slice(0, 200) ?? "(not shown)");
    const facts = add(link, "div", "faint", `#${number} · ${duration(time)}`);
    if (error) add(facts, "span", "bad", " · failed");
    add(link, "div", "share").style.width = `${(100 * time) / (slowest.time || 1)}%`;
    return [statement, link];
  }));
}

function drawStatement(main, statement) {
  const { number, place, sql, time, error, stages, omitted } = statement;
  add(main, "h1", "", `Statement ${number}`);
  const total = (fact) => stages.reduce((sum, stage) => sum + stage[fact], 0);
  const facts = [place, duration(time), plural(total("tasks"), "task")];
  if (total("retries")) facts.push(`${count(total("retries"))} run again`);
  add(main, "p", "faint", facts.filter(Boolean).join(" · "));
  add(main, "pre", sql === null ? "faint" : "", sql ?? HIDDEN);
  if (error) add(main, "pre", "bad", `[${error.class}] ${error.message ?? HIDDEN}`);
  const missing = [[omitted.runs, "job"], [omitted.stages, "stage"], [omitted.attempts, "attempt"]]
    .filter(([amount]) => amount).map(([amount, noun]) => plural(amount, noun));
  if (missing.length) add(main, "p", "bad", `Left out for size: the last ${missing.join(", ")}.`);
  if (!stages.length) {
    add(main, "p", "faint", "It ran no stages.");
    return null;
  }
  add(main, "h2", "", "Timeline");
  const timeline = new Timeline(main, statement);
  add(main, "h2", "", "Stages");
  drawGraph(main, statement, (stage) => timeline.highlight(stage));
  timeline.draw();
  return timeline;
}

const profile = JSON.parse(document.getElementById("data").textContent);
const slowest = profile.statements.toSorted((a, b) => b.time - a.time)[0];
const links = drawList(document.querySelector("nav"), profile, slowest);
let timeline = null;

function showChosen() {
  const { statements } = profile;
  const chosen = statements.find((it) => location.hash === `#${it.number}`)
    ?? statements.find((it) => it.error) ?? slowest;
  if (!chosen) return;
  links.forEach((link) => link.removeAttribute("aria-current"));
  links.get(chosen).setAttribute("aria-current", "true");
  links.get(chosen).scrollIntoView({ block: "nearest" });
  const main = document.querySelector("main");
  main.replaceChildren();
  timeline = drawStatement(main, chosen);
}

addEventListener("hashchange", showChosen);
addEventListener("resize", () => timeline?.draw());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => timeline?.draw());
showChosen();
