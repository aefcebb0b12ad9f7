// Where the statements of the editor's text are.
import { syntaxTree } from './libraries.js';

// statementsIn cuts only at semicolons. The library's own statements can end early, at a character that it does not know,
// and the first half of a DELETE must never be run. A cut inside a string or comment leaves that open, which the server refuses.
export function statementsIn(state, tree = syntaxTree(state)) {
  const text = state.doc.toString();
  const ends = [];
  const comments = new Map();
  tree.iterate({
    enter({ name, from, to }) {
      if (name === ';' && to > from) ends.push(to);
      if (name.endsWith('Comment')) comments.set(from, to);
    },
  });
  let from = 0;
  return [...ends, text.trimEnd().length].flatMap((to) => {
    while (from < to && (comments.has(from) || /\s/.test(text[from]))) from = comments.get(from) ?? from + 1;
    const found = from < to && text[from] !== ';' ? [{ from, to }] : [];
    from = to;
    return found;
  });
}

// statementAt returns the one that the cursor is in, or else the last before it. A comment on a line of its own belongs to the one below.
export function statementAt(state, statements = statementsIn(state)) {
  const cursor = state.selection.main.head;
  const index = Math.max(statements.findLastIndex(({ from }, i) => from <= cursor && !(statements[i - 1]?.to >= cursor)), 0);
  const [before = { from: 0, to: 0 }, after] = statements.slice(index);
  return after && cursor > before.to && /\n\s*\S/.test(state.sliceDoc(before.to, state.doc.lineAt(cursor).to)) ? after : before;
}
