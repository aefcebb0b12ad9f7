// Where the statements of the editor's text are. Only the server can say: the library reads some comments and names otherwise,
// and neither a statement too many nor half of one may be run.
import { StateEffect, StateField } from './libraries.js';
import { split } from './server.js';

const found = StateEffect.define();

// statements holds their ranges, which follow the edits until the server has been asked again.
export const statements = StateField.define({
  create: () => [],
  update: (ranges, { effects, changes }) => effects.find((effect) => effect.is(found))?.value
    ?? ranges.map((range) => ({ ...range, from: changes.mapPos(range.from, -1), to: changes.mapPos(range.to, range.ended ? -1 : 1) })),
});

// findStatements returns those of the text as it is at the call.
export async function findStatements(view) {
  const { doc } = view.state;
  const ranges = await split(doc.toString());
  if (view.state.doc === doc) view.dispatch({ effects: found.of(ranges) });
  return ranges;
}

// statementAt returns the one that the cursor is in, or else the last before it. A comment on a line of its own belongs to the one below.
export function statementAt(state, ranges = state.field(statements)) {
  const cursor = state.selection.main.head;
  const index = Math.max(ranges.findLastIndex(({ from }, i) => from <= cursor && !(ranges[i - 1]?.to >= cursor)), 0);
  const [before = { from: 0, to: 0 }, after] = ranges.slice(index, index + 2);
  return after && cursor > before.to && /\n\s*\S/.test(state.sliceDoc(before.to, state.doc.lineAt(cursor).to)) ? after : before;
}
