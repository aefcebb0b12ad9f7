// A result as bars or lines.
import { byId, count, element, latestOnly } from './dom.js';
import { BarController, BarElement, CategoryScale, Chart, Legend, LineController, LineElement, LinearScale, PointElement, Tooltip } from './libraries.js';

Chart.register(BarController, BarElement, CategoryScale, Legend, LineController, LineElement, LinearScale, PointElement, Tooltip);

const mostRows = 2000;
const mostTicks = 8;
const longestLabel = 30;

const finite = (n) => (Number.isFinite(n) ? n : null);

// placeOf returns where a number or a time lies on an axis, or null.
function placeOf(value, { numeric, type }) {
  if (value === null) return null;
  if (numeric) return finite(Number(value));
  const [, day, time = '00:00', hours = '+00', minutes = ':00'] = value.match(/^(\d{4}-\d\d-\d\d)(?: ([\d:.]+))?([+-]\d\d)?(:\d\d)?$/) ?? [];
  return /^(DATE|TIMESTAMP)/.test(type) ? finite(Date.parse(`${day}T${time}${hours}${minutes}`)) : null;
}

// measured spaces a line's points by their numbers or times, if all have one. Otherwise, and for bars, they keep the result's order.
function measured(rows, along, column) {
  const points = rows.map((row) => ({ row, x: placeOf(row[along], column) }));
  return points.some(({ x }) => x === null) ? undefined : points.sort((a, b) => a.x - b.x);
}

// timeTicks puts the ticks on some of the points, since round numbers of milliseconds mean nothing.
function timeTicks(points, along) {
  const labels = new Map();
  const step = (points.at(-1).x - points[0].x) / mostTicks;
  let next = -Infinity;
  for (const { x, row } of points) {
    if (x < next) continue;
    labels.set(x, row[along]);
    next = x + step;
  }
  return { afterBuildTicks: (axis) => { axis.ticks = [...labels.keys()].map((value) => ({ value })); }, ticks: { callback: (x) => labels.get(x) } };
}

function configuration(kind, columns, rows, along, series) {
  const style = getComputedStyle(document.body);
  const colors = style.getPropertyValue('--series').split(',').map((color) => color.trim());
  Object.assign(Chart.defaults, { color: style.getPropertyValue('--faint'), borderColor: style.getPropertyValue('--edge') });
  const spaced = kind === 'line' ? measured(rows, along, columns[along]) : undefined;
  const points = spaced ?? rows.map((row, x) => ({ row, x }));
  const label = (i) => points[i].row[along] ?? 'NULL';
  let axis = { type: 'category', labels: points.map((_, i) => label(i).slice(0, longestLabel)) };
  if (spaced) axis = { type: 'linear', bounds: 'data', ...(columns[along].numeric ? {} : timeTicks(spaced, along)) };
  const datasets = series.map((i, n) => ({
    label: columns[i].name,
    data: points.map(({ row, x }) => ({ x, y: placeOf(row[i], columns[i]) })),
    backgroundColor: colors[n % colors.length],
    borderColor: colors[n % colors.length],
    pointRadius: points.length > 100 ? 0 : 3,
    borderWidth: kind === 'line' ? 2 : 0,
    maxBarThickness: 80,
  }));
  const callbacks = {
    title: ([{ dataIndex }]) => label(dataIndex),
    label: ({ dataset, dataIndex, datasetIndex }) => `${dataset.label}: ${points[dataIndex].row[series[datasetIndex]] ?? 'NULL'}`, // The text has every digit.
  };
  return {
    type: kind,
    data: { datasets },
    options: {
      animation: false,
      parsing: false,
      maintainAspectRatio: false,
      interaction: { mode: 'index', intersect: false },
      scales: { x: { ...axis, grid: { display: false }, title: { display: true, text: columns[along].name } } },
      plugins: { tooltip: { callbacks } },
    },
  };
}

export class Plot {
  #latest = latestOnly();
  #chart;
  #shown;
  #columns = '';

  constructor() {
    byId('axes').onchange = () => this.#draw();
    matchMedia('(prefers-color-scheme: dark)').onchange = () => this.#shown && this.#draw();
  }

  // show keeps the choice of axes for as long as the columns are the same.
  show(result, kind) {
    return this.#latest(result.read(0, mostRows), (rows) => {
      if (this.#columns !== (this.#columns = JSON.stringify(result.columns))) offerAxes(result.columns);
      this.#shown = { result, kind, rows };
      this.#draw();
    });
  }

  #draw() {
    const { result, kind, rows } = this.#shown;
    const along = byId('along').selectedIndex;
    const series = [...byId('series').querySelectorAll(':checked')].map((box) => Number(box.value));
    const name = (i) => result.columns[i].name;
    this.#chart?.destroy();
    this.#chart = undefined;
    let note = rows.length < result.rows ? `Only the first ${count(rows.length, 'row')} are drawn. Use GROUP BY for a picture of all.` : '';
    if (series.length === 0) note = result.columns.some(({ numeric }) => numeric) ? 'Tick a column to draw.' : 'A chart needs a column of numbers.';
    if (rows.length === 0) note = 'There are no rows to draw.';
    byId('chart-note').textContent = note;
    byId('canvas').parentElement.hidden = series.length === 0 || rows.length === 0;
    if (byId('canvas').parentElement.hidden) return;
    byId('canvas').ariaLabel = `A ${kind} chart of ${series.map(name).join(', ')} by ${name(along)}, with ${count(rows.length, 'row')}`;
    this.#chart = new Chart(byId('canvas'), configuration(kind, result.columns, rows, along, series));
  }
}

function offerAxes(columns) {
  const along = Math.max(columns.findIndex(({ numeric }) => !numeric), 0);
  const numbers = [...columns.keys()].filter((i) => columns[i].numeric);
  const drawn = numbers.find((i) => i !== along) ?? along;
  byId('along').replaceChildren(...columns.map(({ name }, i) => element('option', { selected: i === along }, name)));
  byId('series').replaceChildren(...numbers.map((i) => element('label', {}, element('input', { type: 'checkbox', name: 'series', value: i, checked: i === drawn }), columns[i].name)));
}
