// A result's rows, a page at a time.
import { byId, count, element, enable, latestOnly, number } from './dom.js';

const pageSize = 100;
const longValue = 100;

function cell(value, column) {
  if (value === null) return element('td', { className: column.numeric ? 'null number' : 'null' }, 'NULL');
  const long = value.length > longValue || value.includes('\n');
  return element('td', { className: column.numeric ? 'number' : '' }, long ? element('div', { className: 'long' }, value) : value);
}

function table(columns, rows, first) {
  const heads = columns.map(({ name, type, numeric }) => element('th', { scope: 'col', className: numeric ? 'number' : '' }, name, element('small', { title: type }, type)));
  const lines = rows.map((row, i) => element('tr', {}, element('th', { scope: 'row', className: 'number' }, number(first + i + 1)), ...row.map((value, j) => cell(value, columns[j]))));
  return element('table', { className: 'rows' }, element('thead', {}, element('tr', {}, element('td'), ...heads)), element('tbody', {}, ...lines));
}

export class Grid {
  #latest = latestOnly();
  #result;
  #first = 0;
  #asked = ''; // the rows that are shown, or on their way

  constructor() {
    const moves = { first: () => 0, previous: () => this.#first - pageSize, next: () => this.#first + pageSize, last: () => Infinity };
    for (const [id, target] of Object.entries(moves)) byId(id).onclick = () => this.#turnTo(target());
  }

  // show may be given the same result again, with more rows.
  show(result) {
    const same = result.key === this.#result?.key;
    if (!same) byId('grid').replaceChildren();
    this.#result = result;
    return this.#turnTo(same ? this.#first : 0);
  }

  async #turnTo(wanted) {
    const result = this.#result;
    const last = Math.floor(Math.max(result.rows - 1, 0) / pageSize) * pageSize;
    const first = this.#first = Math.min(Math.max(wanted, 0), last);
    const size = Math.min(pageSize, result.rows - first);
    const all = count(result.rows, 'row') + (result.growing ? ' so far' : '');
    byId('range').textContent = last > 0 ? `${number(first + 1)}–${number(first + size)} of ${all}` : all;
    byId('pager').hidden = last === 0;
    for (const id of ['first', 'previous']) enable(byId(id), first > 0);
    for (const id of ['next', 'last']) enable(byId(id), first < last);
    if (this.#asked === (this.#asked = `${result.key} ${first} ${size}`)) return;
    await this.#latest(result.read(first, size), (rows) => {
      byId('grid').replaceChildren(table(result.columns, rows, first));
      byId('grid').scrollTop = 0;
    });
  }
}
