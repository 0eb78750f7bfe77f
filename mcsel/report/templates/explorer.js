const conditions = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const controls = Object.fromEntries(["n", "delta", "decay", "d"].map((name) => [name, byId(name)]));
const options = { responsive: true, displayModeBar: false };
const dark = matchMedia("(prefers-color-scheme: dark)");
const narrow = () => window.innerWidth < 720;
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
let data;

// Plotly reads some HTML in labels.
const asText = (label) => label.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// Dark colours are lightened on a dark page, and black becomes the colour of the text.
function visible(colour) {
  if (colour === "#000000") return themed("text");
  const channels = [1, 3, 5].map((k) => parseInt(colour.slice(k, k + 2), 16));
  return dark.matches ? `rgb(${channels.map((channel) => Math.round(channel + 0.35 * (255 - channel)))})` : colour;
}

const signed = (text) => String(text).replaceAll("-", "−");
const timesTen = (power) => `10${[...String(power)].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit] ?? "⁻").join("")}`;

function plain(value, digits = 3) {
  const [leading, power] = value.toExponential(digits - 1).split("e").map(Number);
  if (!value || (power >= -3 && power <= 4)) return signed(Number(value.toPrecision(digits)));
  const factor = Math.abs(leading) === 1 ? "-".repeat(leading < 0) : `${leading}×`;
  return signed(factor + timesTen(power));
}

function withError(value, error) {
  if (value === null) return "not finite, or not trained";
  if (!(error > 1e-9 * Math.abs(value))) return plain(value);
  const place = Math.floor(Math.log10(error / 3));
  const top = Math.floor(Math.log10(Math.max(Math.abs(value), error)));
  const power = top >= -3 && top <= 4 && place <= 0 ? 0 : top;
  const [shown, spread] = [value, error].map((x) => (x / 10 ** power).toFixed(Math.min(9, Math.max(0, power - place))));
  const pair = `${signed(shown)}\u00a0±\u00a0${spread}`;
  return power ? `(${pair})\u2060×\u2060${timesTen(power)}` : pair;
}

function positions(labels, title, most) {
  const step = Math.ceil(labels.length / most);
  const kept = labels.map((_, k) => k).filter((k) => k === labels.length - 1 || (k % step === 0 && k + step < labels.length));
  return { title: { text: title }, tickvals: kept, ticktext: kept.map((k) => labels[k]), zeroline: false, showgrid: false, automargin: true };
}

function layout(xaxis, yaxis) {
  const canDrag = matchMedia("(hover: hover)").matches;
  return {
    xaxis: { fixedrange: !canDrag, ...xaxis },
    yaxis: { fixedrange: !canDrag, automargin: true, gridcolor: themed("line"), zerolinecolor: themed("muted"), ...yaxis },
    margin: { l: 10, r: 10, t: 10, b: 45 },
    legend: { orientation: "h", y: 1.02, yanchor: "bottom", itemsizing: "constant" },
    dragmode: canDrag && "zoom",
    font: { color: themed("text") },
    paper_bgcolor: themed("page"),
    plot_bgcolor: themed("page"),
  };
}

const star = (x, y) => ({
  type: "scatter", mode: "markers", name: "the best", x: [x], y: [y], hoverinfo: "skip", cliponaxis: false,
  marker: { symbol: "star-open", size: 24, color: themed("text"), line: { width: 2 } },
});
const epochs = () => positions(data.t, "epoch t", narrow() ? 6 : 14);
const truth = () => data.errors.find((error) => error.name === "generalization_error");
const stopping = (t) => (t === "∞" ? "trained to the end" : `stopped at epoch ${t}`);

function choices(criterion, k, at) {
  const made = at(criterion.cells)
    .map((cell, rank) => ({ d: Math.floor(cell / data.t.length), t: cell % data.t.length, share: at(criterion.shares)[rank] }))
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
      color: visible(criterion.colour), symbol: criterion.symbol, line: { color: themed("page"), width: 1.5 },
      size: made.map((choice) => 5 + (narrow() ? 10 : 15) * Math.sqrt(choice.share)),
    },
  };
}

function drawSurface(at) {
  const [mean, se, best, lost] = [truth().mean, truth().se, data.best, data.noLimit].map(at);
  const z = mean.map((row) => row.map((value) => (value > 0 ? Math.log10(value) : null)));
  // The shades span only the cells near the best, which the start's large errors would otherwise flatten.
  const finite = z.flat().filter((value) => value !== null);
  const zmin = finite.length ? Math.min(...finite) : 0;
  const zmax = Math.min(zmin + 1.5, Math.max(zmin + 0.3, ...finite));
  const ticks = [0, 1, 2, 3].map((k) => zmin + (k * (zmax - zmin)) / 3);
  const surface = {
    type: "heatmap", z, zmin, zmax, colorscale: [[0, themed("good-cell")], [1, themed("bad-cell")]], hoverinfo: "text",
    text: mean.map((row, d) => row.map((value, t) => `d = ${data.d[d]}, t = ${data.t[t]}<br>${withError(value, se[d][t])}`)),
    showscale: !narrow(),
    colorbar: { thickness: 10, tickvals: ticks, ticktext: ticks.map((tick) => plain(10 ** tick, 2)) },
  };
  const unfound = lost.flatMap((count, d) => (count ? [d] : []));
  const crosses = {
    type: "scatter", mode: "markers", name: "no limit found", x: unfound.map(() => data.t.length - 1), y: unfound.map((d) => d + 0.35),
    hoverinfo: "text", text: unfound.map((d) => `no limit found in ${lost[d]} replicate(s)`),
    marker: { symbol: "x-thin-open", size: 11, color: themed("text"), line: { width: 2 } },
  };
  byId("shade").textContent = dark.matches ? "lighter" : "darker";
  byId("best").textContent =
    `The best fixed choice is size d = ${best.d}, ${stopping(best.t)}. Its excess error is ${withError(best.mean, best.se)}.`;
  byId("no-limit").textContent = unfound.length
    ? `Training found no limit, marked ×, in ${unfound.map((d) => `${lost[d]} at d = ${data.d[d]}`).join("; ")}, out of ${data.replicates} replicates.`
    : "";
  const traces = [surface, ...data.criteria.map((criterion, k) => choices(criterion, k, at)), star(best.column, best.row), crosses];
  const [x, y] = [{ ...epochs(), range: [-0.5, data.t.length - 0.5] }, positions(data.d.map((d) => d.split(" ")[0]), "size d", 14)];
  return Plotly.react("surface", traces, layout(x, { ...y, range: [-0.5, data.d.length - 0.5] }), options);
}

function drawCurves(at, d) {
  // A fit that is only solved for has no epochs, so its curves run over the sizes.
  const bySize = data.t.length === 1;
  const along = (values) => (bySize ? at(values).flat() : at(values)[d]);
  const place = (k) => (bySize ? `d = ${data.d[k]}` : `t = ${data.t[k]}`);
  const best = bySize ? at(data.best) : at(data.bestAtSize)[d];
  // Linear within the best excess error, and logarithmic beyond it, on both sides of zero.
  const unit = Math.abs(best.mean) || 1;
  const scaled = (value) => (value === null ? null : Math.asinh(value / unit));
  const traces = data.errors.map((error) => {
    const [mean, se] = [along(error.mean), along(error.se)];
    const reach = (sign) => mean.map((value, k) => (value === null ? 0 : Math.abs(scaled(value + sign * 1.96 * se[k]) - scaled(value))));
    return {
      type: "scatter", mode: "lines+markers", name: error.label, y: mean.map(scaled), customdata: mean, hoverinfo: "text",
      text: mean.map((value, k) => `${error.label}, ${place(k)}: ${withError(value, se[k])}`),
      line: { color: visible(error.colour), dash: ["empirical_error", "generalization_error"].includes(error.name) ? "solid" : "dash" },
      marker: { size: 5 },
      error_y: { array: reach(1), arrayminus: reach(-1), thickness: 1, width: 0, color: visible(error.colour) },
    };
  });
  const heights = traces.flatMap((trace) => trace.y).filter((y) => y !== null);
  const range = [Math.max(-8, Math.min(0, ...heights)) - 0.3, Math.min(8, Math.max(1, ...heights)) + 0.3];
  const first = Math.floor(Math.log10(2 * unit));
  const steps = range[1] - range[0] > 6 ? [1] : [1, 3];
  const sizes = [0, 1, 2, 3, 4].flatMap((k) => steps.map((step) => step * 10 ** (first + k))).filter((size) => size > 0.4 * unit);
  const ticks = [0, ...sizes, ...sizes.map((size) => -size)];
  const y = { title: { text: "error less the least possible" }, range, tickvals: ticks.map(scaled), ticktext: ticks.map((tick) => plain(tick, 1)) };
  byId("curves-title").textContent = bySize ? "Errors against size" : `Errors during training at d = ${data.d[d]}`;
  byId("best-here").textContent = bySize ? "" : best.mean === null ? "This size is not trained at this n."
    : `This size does best when ${stopping(best.t)}, with an excess error of ${withError(best.mean, best.se)}.`;
  traces.push(star(bySize ? best.row : best.column, scaled(best.mean)));
  return Plotly.react("curves", traces, { ...layout(bySize ? positions(data.d, "size d", narrow() ? 6 : 14) : epochs(), y), hovermode: "x" }, options);
}

async function draw() {
  const [n, delta, decay, d] = Object.values(controls).map((control) => control.selectedIndex);
  const at = (values) => values[n][delta][decay];
  const names = Object.entries({ n: "n", delta: "δ", decay: "decay" })
    .filter(([name]) => !controls[name].parentElement.hidden)
    .map(([name, shown]) => `${shown}\u00a0=\u00a0${controls[name].value}`);
  const setting = [byId("condition").value, ...names].filter(Boolean).join(", ");
  for (const heading of document.querySelectorAll(".setting")) heading.textContent = `: ${setting}`;
  await Promise.all([drawSurface(at), drawCurves(at, d)]);
  document.body.dataset.drawn = [byId("condition").selectedIndex, n, delta, decay, d].join();
}

function showCondition() {
  data = conditions[byId("condition").selectedIndex];
  for (const [name, control] of Object.entries(controls)) {
    const before = control.value;
    control.replaceChildren(...data[name].map((value) => new Option(value)));
    control.value = name === "d" ? data.d[data.best.at(-1).at(-1)[0].row] : before;
    if (control.selectedIndex < 0) control.selectedIndex = name === "decay" ? 0 : data[name].length - 1;
  }
  controls.delta.parentElement.hidden = data.delta[0] === "0";
  controls.decay.parentElement.hidden = !data.listsDecays;
  controls.d.parentElement.hidden = data.t.length === 1;
  draw();
}

for (const part of document.querySelectorAll(".scripted")) part.hidden = false;
for (const control of [...Object.values(controls), dark]) control.addEventListener("change", draw);
byId("condition").addEventListener("change", showCondition);
byId("surface").style.height = `${420 + conditions[0].criteria.length * (narrow() ? 16 : 4)}px`;
showCondition();
