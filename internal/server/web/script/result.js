// The last result: as rows, as a chart, or to download.
import { Plot } from './chart.js';
import { byId, count, switchBetween } from './dom.js';
import { Grid } from './grid.js';
import { address, get } from './server.js';

export class ResultPane {
  #grid = new Grid();
  #plot = new Plot();
  #form = 'rows';
  #result;

  constructor() {
    const showAs = (form) => () => {
      this.#form = form;
      this.#draw();
    };
    switchBetween({ 'show-rows': showAs('rows'), 'show-bar': showAs('bar'), 'show-line': showAs('line') });
  }

  hide() {
    byId('result').hidden = true;
  }

  // show takes the server's summary of a result, which counts as growing until the script has ended.
  show(sheet, summary, growing) {
    if (growing && this.#form !== 'rows') return this.hide();
    const named = { sheet, result: summary.number };
    // While a script runs, its next statement may take the result's place at any moment.
    const read = (first, size) => get('rows', { ...named, first, count: size }).catch((error) => (growing && error.status === 404 ? [] : Promise.reject(error)));
    this.#result = { ...summary, growing, key: `${sheet} ${summary.number}`, read };
    byId('download-excel').href = address('download', { ...named, format: 'xlsx' });
    byId('download').href = address('download', named);
    byId('download-exact').href = address('download', { ...named, exact: true });
    byId('downloads').hidden = growing;
    byId('incomplete').hidden = growing || summary.whole;
    byId('incomplete').textContent = `These are only the first ${count(summary.rows, 'row')}, since ${summary.cut ?? 'the statement did not finish'}. A download has no more.`;
    byId('result').hidden = false;
    return this.#draw();
  }

  #draw() {
    byId('rows').hidden = this.#form !== 'rows';
    byId('chart').hidden = this.#form === 'rows';
    return this.#form === 'rows' ? this.#grid.show(this.#result) : this.#plot.show(this.#result, this.#form);
  }
}
