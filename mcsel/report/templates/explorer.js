const conditions = JSON.parse(document.getElementById("data").textContent);
const condition = document.getElementById("condition");
const controls = Object.fromEntries(["n", "delta", "d"].map((name) => [name, document.getElementById(name)]));
const options = { responsive: true, displayModeBar: false };
let data;
const narrow = () => window.innerWidth < 720;

// Plotly reads some HTML in labels.
const asText = (label) => label.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function withError(value, error) {
  if (value === null) return "not finite, or not trained";
  if (!error) return value.toPrecision(3);
  const place = Math.floor(Math.log10(error / 3));
  const top = Math.floor(Math.log10(Math.max(Math.abs(value), error)));
  const power = top >= -3 && top <= 4 && place <= 0 ? 0 : top;
  const [shown, spread] = [value, error].map((x) => (x / 10 ** power).toFixed(Math.min(8, Math.max(0, power - place))));
  return power ? `(${shown} ± ${spread})e${power}` : `${shown} ± ${spread}`;
}

function positions(labels, title, most) {
  const step = Math.ceil(labels.length / most);
  const kept = labels.map((_, k) => k).filter((k) => k === labels.length - 1 || (k % step === 0 && k + step < labels.length));
  return { title: { text: title }, tickvals: kept, ticktext: kept.map((k) => labels[k]), zeroline: false, showgrid: false };
}

function layout(yaxis) {
  return {
    xaxis: positions(data.t, "epoch t", narrow() ? 6 : 14),
    yaxis: { automargin: true, ...yaxis },
    margin: { l: 50, r: 10, t: 10, b: 45 },
    legend: { orientation: "h", y: 1.02, yanchor: "bottom", itemsizing: "constant" },
    dragmode: narrow() ? false : "zoom",
  };
}

function drawSurface(n, delta) {
  const truth = data.errors.find((error) => error.name === "generalization_error");
  const [mean, se] = [truth.mean[n][delta], truth.se[n][delta]];
  const z = mean.map((row) => row.map((value) => (value > 0 ? Math.log10(value) : null)));
  const finite = z.flat().filter((value) => value !== null);
  const zmin = finite.length ? Math.min(...finite) : 0;
  const zmax = Math.min(zmin + 3, Math.max(zmin + 0.5, ...finite));
  const ticks = [0, 1, 2, 3].map((k) => zmin + (k * (zmax - zmin)) / 3);
  const surface = {
    type: "heatmap", z, zmin, zmax, colorscale: [[0, "#8a8a8a"], [1, "#fafafa"]], hoverinfo: "text",
    text: mean.map((row, d) => row.map((value, t) => `d = ${data.d[d]}, t = ${data.t[t]}<br>${withError(value, se[d][t])}`)),
    showscale: !narrow(),
    colorbar: { thickness: 10, tickvals: ticks, ticktext: ticks.map((tick) => (10 ** tick).toExponential(0)) },
  };
  const choices = data.criteria.map((criterion, k) => {
    const made = criterion.cells[n][delta]
      .map((cell, rank) => ({ d: Math.floor(cell / data.t.length), t: cell % data.t.length, share: criterion.shares[n][delta][rank] }))
      .filter((choice) => choice.share > 0);
    // Criteria often agree, so each has its own spot within a cell.
    const side = Math.ceil(Math.sqrt(data.criteria.length));
    const spot = (place) => (0.8 * (place + 0.5)) / side - 0.4;
    const percent = (share) => withError(100 * share, 100 * Math.sqrt((share * (1 - share)) / data.replicates));
    return {
      type: "scatter", mode: "markers", name: asText(criterion.label), hoverinfo: "text", cliponaxis: false,
      x: made.map((choice) => choice.t + spot(k % side)),
      y: made.map((choice) => choice.d + spot(Math.floor(k / side))),
      text: made.map((choice) => `${asText(criterion.label)}: d = ${data.d[choice.d]}, t = ${data.t[choice.t]}<br>in ${percent(choice.share)} % of replicates`),
      marker: {
        color: criterion.colour, symbol: criterion.symbol, line: { color: "#fff", width: 1 },
        size: made.map((choice) => 5 + (narrow() ? 10 : 15) * Math.sqrt(choice.share)),
      },
    };
  });
  const surfaceLayout = layout({ ...positions(data.d, "size d", 14), range: [-0.5, data.d.length - 0.5] });
  surfaceLayout.xaxis.range = [-0.5, data.t.length - 0.5];
  return Plotly.react("surface", [surface, ...choices], surfaceLayout, options);
}

function drawCurves(n, delta, d) {
  // An exact minimiser has no epochs, so its curves run over the sizes.
  const bySize = data.t.length === 1;
  const along = (values) => (bySize ? values[n][delta].flat() : values[n][delta][d]);
  const place = (k) => (bySize ? `d = ${data.d[k]}` : `t = ${data.t[k]}`);
  const traces = data.errors.map((error) => {
    const [mean, se] = [along(error.mean), along(error.se)];
    return {
      type: "scatter", mode: "lines+markers", name: error.label, y: mean, hoverinfo: "text",
      text: mean.map((value, k) => `${error.label}, ${place(k)}: ${withError(value, se[k])}`),
      line: { color: error.colour, dash: ["empirical_error", "generalization_error"].includes(error.name) ? "solid" : "dash" },
      marker: { size: 5 },
      error_y: { array: se.map((value) => 1.96 * value), thickness: 1, width: 0, color: error.colour },
    };
  });
  const curvesLayout = layout({ title: { text: "error less the least possible" }, exponentformat: "e" });
  if (bySize) curvesLayout.xaxis = positions(data.d, "size d", 14);
  return Plotly.react("curves", traces, { ...curvesLayout, hovermode: "x" }, options);
}

async function draw() {
  const [n, delta, d] = Object.values(controls).map((control) => control.selectedIndex);
  for (const rows of document.querySelectorAll("#league tbody")) {
    const sameDelta = Number(rows.dataset.delta) === Number(data.delta[delta].toPrecision(3));
    rows.hidden = !(sameDelta && Number(rows.dataset.condition) === condition.selectedIndex && Number(rows.dataset.n) === data.n[n]);
  }
  await Promise.all([drawSurface(n, delta), drawCurves(n, delta, d)]);
  document.body.dataset.drawn = [n, delta, d].join();
}

function showCondition() {
  data = conditions[condition.selectedIndex];
  for (const [name, control] of Object.entries(controls)) {
    const before = control.value;
    control.replaceChildren(...data[name].map((value) => new Option(name === "delta" ? Number(value.toPrecision(3)) : value)));
    control.value = name === "d" ? data.d[data.bestSize] : before;
    if (control.selectedIndex < 0) control.selectedIndex = data[name].length - 1;
  }
  controls.delta.parentElement.hidden = !data.delta[0];
  controls.d.parentElement.hidden = data.t.length === 1;
  draw();
}

for (const control of Object.values(controls)) control.addEventListener("change", draw);
condition.addEventListener("change", showCondition);
document.getElementById("surface").style.height = `${440 + conditions[0].criteria.length * (narrow() ? 16 : 4)}px`;
showCondition();
