// The stages as cards, each to the right of its inputs.

const SVG = "http://www.w3.org/2000/svg";

// Red is left for failures.
const COLORS = ["#3b82d6", "#2fa37c", "#9a6bd6", "#d9a21b", "#22a7bd", "#7f9c2c", "#c56bb0", "#8a7a66"];
const stageColor = (position) => COLORS[position % COLORS.length];

function stageName(statement, position) {
  const { run, name } = statement.stages[position];
  return statement.stages.at(-1).run > 0 ? `job ${run + 1}, ${name}` : name;
}

function stageFacts(stage) {
  if (stage.time === 0 && stage.tasks === 0) return [["did not run", ""]];
  const compile = stage.compileTime ? duration(stage.compileTime) : "cached";
  return [
    ["tasks", count(stage.tasks)],
    stage.retries && ["retries", count(stage.retries), "bad"],
    ["time", duration(stage.time)],
    ["task time", duration(stage.taskTime)],
    stage.compiled && ["compile", compile],
    stage.shuffled && ["shuffled", size(stage.shuffled)],
    stage.spilled && ["spilled", size(stage.spilled)],
  ].filter(Boolean);
}

function drawGraph(parent, statement, highlight) {
  const graph = add(parent, "div", "graph");
  const edges = graph.appendChild(document.createElementNS(SVG, "svg"));
  const columns = [];
  const depths = [];
  const cards = statement.stages.map((stage, position) => {
    const depth = Math.max(-1, ...stage.inputs.map((input) => depths[input])) + 1;
    depths.push(depth);
    columns[depth] ??= add(graph, "div", "column");
    const card = add(columns[depth], "div", "stage");
    card.style.borderTopColor = stageColor(position);
    card.tabIndex = 0;
    card.onmouseenter = card.onfocus = () => highlight(position);
    card.onmouseleave = card.onblur = () => highlight(null);
    add(card, "strong", "", stageName(statement, position));
    if (stage.table !== null) add(card, "div", "faint", stage.table);
    stage.pipelines.forEach((pipeline) => add(card, "code", "", pipeline));
    const facts = add(card, "dl");
    for (const [name, value, style] of stageFacts(stage)) {
      add(facts, "dt", "", name);
      add(facts, "dd", style, value);
    }
    return card;
  });

  const boxes = cards.map((card) => ({
    left: card.offsetLeft,
    right: card.offsetLeft + card.offsetWidth,
    y: card.offsetTop + 20,
  }));
  statement.stages.forEach((stage, position) => {
    for (const input of stage.inputs) {
      const [from, to] = [boxes[input], boxes[position]];
      // An edge that skips a column runs along its own row, and bends in the last gap.
      const bend = to.left - 40;
      const curve = `C${bend + 20},${from.y} ${bend + 15},${to.y} ${to.left - 5},${to.y}`;
      const path = edges.appendChild(document.createElementNS(SVG, "path"));
      path.setAttribute("d", `M${from.right},${from.y} H${bend} ${curve} h5 m-6,-4 l6,4 l-6,4`);
      path.setAttribute("stroke", stageColor(input));
    }
  });
}
