// The editor. It shades the statement that Run would send, and underlines a fault until the text changes.
import { completionSources } from './completion.js';
import {
  Compartment, Decoration, EditorView, SQLDialect, StateEffect, StateField, autocompletion, bracketMatching, classHighlighter, closeBrackets,
  completionKeymap, defaultKeymap, highlightSpecialChars, history, historyKeymap, keymap, lineNumbers, placeholder, syntaxHighlighting,
} from './libraries.js';
import { findStatements, statementAt, statements } from './statements.js';

const pauseInTyping = 200; // milliseconds

const shading = EditorView.decorations.of(({ state }) => {
  const { from, to } = statementAt(state);
  const shaded = state.selection.main.empty && from < to && state.field(statements).length > 1;
  return Decoration.set(shaded ? [Decoration.mark({ class: 'current' }).range(from, to)] : []);
});

const markFault = StateEffect.define();

const fault = StateField.define({
  create: () => Decoration.none,
  update: (marks, change) => change.effects.find((effect) => effect.is(markFault))?.value ?? (change.docChanged ? Decoration.none : marks),
  provide: (field) => EditorView.decorations.from(field),
});

function dialectOf(keywords, types) {
  const words = (list) => list.join(' ').toLowerCase();
  return SQLDialect.define({ keywords: words(keywords), types: words(types), doubleDollarQuotedStrings: true, caseInsensitiveIdentifiers: true });
}

export class Editor {
  #language = new Compartment();
  #view;
  #pause;

  constructor(parent, { text, nonce, onChange }) {
    this.#view = new EditorView({
      parent,
      doc: text,
      selection: { anchor: text.length },
      extensions: [
        EditorView.cspNonce.of(nonce), EditorView.contentAttributes.of({ 'aria-label': 'SQL' }), EditorView.lineWrapping,
        EditorView.updateListener.of((update) => {
          if (!update.docChanged) return;
          this.#shadeSoon();
          onChange();
        }),
        // Tab leaves the editor unless it takes a completion, and Enter never takes one. Ctrl+Enter is the page's.
        keymap.of(completionKeymap.map((binding) => (binding.key === 'Enter' ? { ...binding, key: 'Tab' } : binding))),
        keymap.of([...defaultKeymap.filter(({ key }) => key !== 'Mod-Enter'), ...historyKeymap]),
        this.#language.of(dialectOf([], [])), syntaxHighlighting(classHighlighter), statements, shading, fault,
        lineNumbers(), history(), bracketMatching(), closeBrackets(), highlightSpecialChars(), placeholder('FROM a_table LIMIT 100'),
      ],
    });
    this.#shadeSoon();
  }

  #shadeSoon() {
    clearTimeout(this.#pause);
    this.#pause = setTimeout(() => findStatements(this.#view).catch(() => {}), pauseInTyping); // A run will say what is wrong.
  }

  // learn turns on highlighting and completion.
  learn({ keywords, functions, types }, names) {
    const dialect = dialectOf(keywords, types);
    const completion = autocompletion({ override: completionSources(dialect, functions, names), icons: false, defaultKeymap: false });
    this.#view.dispatch({ effects: this.#language.reconfigure([dialect, completion]) });
  }

  get text() {
    return this.#view.state.doc.toString();
  }

  // script returns what is to be run: all, or else the selection or the statement at the cursor.
  async script(all) {
    const { state } = this.#view;
    let range = all ? { from: 0, to: state.doc.length } : state.selection.main;
    if (range.from === range.to) range = statementAt(state, await findStatements(this.#view));
    this.#view.dispatch({ effects: markFault.of(Decoration.none) });
    return { text: state.sliceDoc(range.from, range.to), from: range.from, doc: state.doc };
  }

  // mark underlines a range of a script, and returns its line and column; or nothing if the text has changed since.
  mark(script, from, to) {
    const { doc } = this.#view.state;
    if (!doc.eq(script.doc) || from >= to) return undefined;
    const at = script.from + from;
    const line = doc.lineAt(at);
    this.#view.dispatch({ effects: [markFault.of(Decoration.set([Decoration.mark({ class: 'faulty' }).range(at, script.from + to)])), EditorView.scrollIntoView(at)] });
    return { at, line: line.number, column: [...doc.sliceString(line.from, at)].length + 1 };
  }

  goTo(at) {
    this.#view.dispatch({ selection: { anchor: Math.min(at, this.#view.state.doc.length) }, scrollIntoView: true });
    this.focus();
  }

  focus() {
    this.#view.focus();
  }

  insert(text) {
    this.#view.dispatch(this.#view.state.replaceSelection(text), { scrollIntoView: true });
    this.focus();
  }

  // append adds a statement of its own, and puts the cursor in it.
  async append(statement) {
    const last = (await findStatements(this.#view)).at(-1);
    const end = (text) => (/--[^\n]*$/.test(text) ? '\n;' : ';');
    const before = this.text.trimEnd();
    const joint = before === '' ? '' : `${last?.ended === false ? end(before) : ''}\n\n`;
    this.#view.dispatch({ changes: { from: before.length, to: this.#view.state.doc.length, insert: joint + statement + end(statement) } });
    this.goTo(Infinity);
  }
}
