// Runs scripts in this tab's session, and tells how each statement went.
import { byId, count, duration, element, enable } from './dom.js';
import { Refusal, post, run } from './server.js';

export function showProblem(message, ...more) {
  // The engine draws a place under its line, which must not wrap.
  const [cause, ...drawing] = message.split(/\n\n(?=LINE \d+: )/);
  byId('problem').replaceChildren(...[cause, ...drawing].map((text) => element('pre', {}, text)), ...more);
  byId('problem').hidden = false;
}

export function showError(error) {
  showProblem(error.message, error.status === 401 ? element('a', { href: '/ui/sign-in?next=/ui/sql' }, 'Sign in again') : '');
}

function outcomeLine({ verb, changed, result, notices = [], milliseconds }) {
  const rows = changed ?? result?.rows;
  const facts = [...rows === undefined ? [] : [count(rows, 'row')], duration(milliseconds)];
  return element('li', {}, element('code', {}, verb), facts.join(' · '), ...notices.map((notice) => element('p', {}, notice)));
}

// A reload ends the session, but the next run must know whether that lost something.
const held = 'eider session held something';

const noSession = { sheet: '', schema: '', holds: false, inTransaction: false };

export class Runner {
  state = { ...noSession, holds: sessionStorage.getItem(held) === 'true' };
  running = false;
  #canceled = false;
  #begun = false;
  #last; // the script's latest result
  #editor;
  #results;

  constructor(editor, results) {
    this.#editor = editor;
    this.#results = results;
  }

  // run returns the verbs of the statements that were tried.
  async run(all) {
    const verbs = [];
    const start = Date.now();
    let ended = false;
    this.#begin();
    try {
      const script = await this.#editor.script(all);
      for await (const { state, progress, outcome } of run(script.text, { sheet: this.state.sheet, holds: this.state.holds })) {
        if (progress) this.#showProgress(progress, Date.now() - start);
        if (outcome) this.#showOutcome(outcome, script);
        if (outcome) verbs.push(outcome.verb);
        if (!state) continue;
        ended = this.#begun;
        this.#begun = true;
        this.#setState(state);
        if (this.#canceled && !ended) this.cancel();
      }
      if (!ended) throw new Error();
      if (this.#last) this.#results.show(this.state.sheet, this.#last, false);
      if (verbs.length === 0) byId('outcomes').append(element('li', {}, 'There is no statement to run.'));
    } catch (error) {
      this.#fail(error);
    }
    this.#setRunning(false);
    return verbs;
  }

  #begin() {
    this.#canceled = this.#begun = false;
    this.#last = undefined;
    byId('problem').hidden = true;
    byId('outcomes').replaceChildren();
    this.#results.hide();
    this.#setRunning(true);
  }

  #fail(error) {
    if (error instanceof Refusal) {
      if (error.status === 401 || error.status === 404) this.#setState(noSession);
      showError(error);
    } else {
      this.#setState({ ...this.state, holds: true }); // The script may have begun a transaction.
      showProblem('The connection to the server failed, so it is not known how the last statement ended. Look at the history before you run a change again.');
    }
  }

  cancel() {
    this.#canceled = true;
    if (this.running && this.#begun) post('cancel', { sheet: this.state.sheet });
  }

  close() {
    if (this.state.sheet) post('close', { sheet: this.state.sheet }).catch(() => {}); // The server would close it in time.
  }

  #setRunning(running) {
    if (!running && document.activeElement === byId('cancel')) byId('run').focus();
    this.running = running;
    byId('cancel').hidden = byId('progress').hidden = !running;
    byId('progress').removeAttribute('value');
    byId('phase').textContent = '';
    for (const id of ['run', 'run-all']) enable(byId(id), !running);
  }

  #setState(state) {
    this.state = state;
    sessionStorage.setItem(held, state.holds);
    byId('schema').textContent = state.schema || 'default';
    byId('transaction').hidden = !state.inTransaction;
  }

  #showProgress({ phase, fraction, result }, milliseconds) {
    const known = fraction > 0;
    if (known) byId('progress').value = fraction;
    else byId('progress').removeAttribute('value');
    byId('phase').textContent = [phase || 'running', ...known ? [`${Math.floor(fraction * 100)}%`] : [], duration(milliseconds)].join(' · ');
    if (result?.rows) this.#results.show(this.state.sheet, result, true);
  }

  #showOutcome(outcome, script) {
    if (outcome.result) {
      this.#last = outcome.error && outcome.result.rows === 0 ? undefined : outcome.result;
      if (!this.#last) this.#results.hide();
    }
    if (!outcome.error) {
      byId('outcomes').append(outcomeLine(outcome));
      byId('outcomes').scrollTop = byId('outcomes').scrollHeight;
      return;
    }
    const place = outcome.kind === 'canceled' ? undefined : this.#editor.mark(script, outcome.from, outcome.to);
    if (!place) return showProblem(outcome.error);
    // The engine's own drawing counts lines from the statement's start, and the editor has the place now.
    showProblem(outcome.error.split(/\n\nLINE \d+: /)[0], element('button', { onclick: () => this.#editor.goTo(place.at) }, `Go to line ${place.line}, column ${place.column}`));
  }
}
