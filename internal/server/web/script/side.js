// The side panel: a tree of the tables, and the statements that the user has run here. Both only write into the editor.
import { byId, count, duration, element, latestOnly, switchBetween } from './dom.js';
import { get } from './server.js';

const mostTablesShown = 500;
const mostSchemasOpen = 5;
const longestShownStatement = 300;

const fold = (text) => text.normalize('NFKC').toLowerCase().replaceAll('"', '');

export class Side {
  #latest = latestOnly();
  #open = new Map(); // what the user has opened or closed, by name
  #names;
  #editor;

  constructor(names, editor) {
    this.#names = names;
    this.#editor = editor;
    const show = (history) => () => {
      byId('tables').hidden = history;
      byId('history').hidden = !history;
      this.refreshHistory();
    };
    switchBetween({ 'show-tables': show(false), 'show-history': show(true) });
    byId('find').oninput = () => this.#drawTree();
  }

  async refreshTree() {
    await this.#names.load();
    this.#drawTree();
  }

  #drawTree() {
    const wanted = fold(byId('find').value.trim());
    const found = this.#names.schemas
      .map((schema) => ({ schema, tables: schema.children.filter((table) => fold(`${schema.name}.${table.name}`).includes(wanted)) }))
      .filter(({ tables }) => tables.length > 0 || wanted === '');
    const branches = found.map(({ schema, tables }) => {
      const open = wanted !== '' || (this.#open.get(schema.sql) ?? found.length <= mostSchemasOpen);
      return this.#branch(schema.sql, [schema.label], open, () => this.#tables(tables));
    });
    byId('tree').replaceChildren(...branches.length > 0 ? branches : [element('p', {}, wanted ? 'No table has that in its name.' : 'There is no table that you may see.')]);
  }

  // branch makes its children when it is first opened.
  #branch(name, title, open, children) {
    const summary = element('summary', { onclick: () => this.#open.set(name, !details.open) }, ...title);
    const details = element('details', { open }, summary);
    details.addEventListener('toggle', async () => details.append(...await children()), { once: true });
    return details;
  }

  #tables(tables) {
    const shown = tables.slice(0, mostTablesShown).map((table) => {
      const name = `${table.schema.sql}.${table.sql}`;
      const title = table.detail ? [table.label, element('span', { className: 'chip' }, table.detail)] : [table.label];
      return this.#branch(name, title, this.#open.get(name), () => this.#columns(table, name));
    });
    if (tables.length > shown.length) shown.push(element('p', {}, `and ${count(tables.length - shown.length, 'other')}; find them by name`));
    return shown.length > 0 ? shown : [element('p', {}, 'no tables')];
  }

  async #columns(table, name) {
    try {
      const columns = (await this.#names.columnsOf(table)).map(({ label, sql, detail }) => element('button', { onclick: () => this.#editor.insert(sql) }, label, element('small', { title: detail }, detail)));
      return [element('div', {}, element('button', { className: 'query', onclick: () => this.#editor.append(`FROM ${name} LIMIT 100`) }, 'Write a query'), ...columns)];
    } catch (error) {
      return [element('p', {}, error.message)];
    }
  }

  async refreshHistory() {
    if (byId('history').hidden) return;
    await this.#latest(get('history'), (past) => {
      byId('history').replaceChildren(...past.length > 0 ? past.map((statement) => this.#past(statement)) : [element('p', {}, 'What you run here is listed for 30 days.')]);
    });
  }

  #past({ text, start, milliseconds, rows, outcome }) {
    const when = new Date(start).toLocaleString(undefined, { dateStyle: 'short', timeStyle: 'short' });
    const how = outcome === 'ok' ? count(rows, 'row') : element('span', { className: 'failed' }, outcome.replaceAll('_', ' '));
    return element('li', {}, element('button', { onclick: () => this.#editor.append(text) },
      element('code', {}, text.slice(0, longestShownStatement)), element('small', {}, `${when} · `, how, ` · ${duration(milliseconds)}`)));
  }
}
