// What the editor offers: the columns of the statement's tables first, then tables and schemas, then SQL's own words.
import { ifNotIn, keywordCompletionSource, schemaCompletionSource } from './libraries.js';
import { statementAt } from './statements.js';

const mostTablesAsked = 20;

const option = ({ name, sql, detail }, boost) => ({ label: name, apply: sql, detail, boost });

// To the library, a dot in a key divides two names.
const key = (name) => name.replaceAll('.', '\\.');

function namespace(entries, boost = 1) {
  return Object.fromEntries(entries.map((entry) => [key(entry.name), { self: option(entry, boost), children: namespace(entry.children ?? [], boost + 1) }]));
}

export function completionSources(dialect, functions, names) {
  let known = {};
  const fromSchemas = () => {
    if (known.version !== names.version || known.current !== names.current) {
      known = { version: names.version, current: names.current, source: schemaCompletionSource({ dialect, schema: namespace(names.schemas), defaultSchema: names.current }) };
    }
    return known.source;
  };
  const afterDot = (context) => context.matchBefore(/\.["\p{L}\p{N}_$]*/u);

  async function fromNames(context) {
    let { from, to } = statementAt(context.state);
    if (context.pos < from || context.pos > to) [from, to] = [to < context.pos ? to : 0, context.state.doc.length]; // The server has yet to see this one.
    const tables = names.mentionedIn(context.state.sliceDoc(from, to)).slice(0, mostTablesAsked);
    await Promise.allSettled(tables.map((table) => names.columnsOf(table)));
    const found = fromSchemas()(context);
    if (!found || afterDot(context)) return found;
    const quoted = context.state.sliceDoc(found.from, found.from + 1) === '"';
    const columns = tables.flatMap((table) => table.children ?? []).map((column) => (quoted ? { label: `"${column.name.replaceAll('"', '""')}"` } : option(column, 3)));
    const typed = context.state.sliceDoc(found.from, context.pos); // The library may take it for an alias, and offer that first.
    return { ...found, validFor: undefined, options: [...columns, ...found.options.filter(({ type, label }) => type !== 'constant' || label !== typed)] };
  }

  const calls = functions.map((label) => ({ label, detail: '( )', boost: -2 }));
  function fromFunctions(context) {
    const word = context.matchBefore(/[a-z]\w*/i);
    return word && !afterDot(context) ? { from: word.from, options: calls, validFor: /^\w*$/ } : null;
  }

  const prose = ['String', 'LineComment', 'BlockComment'];
  return [ifNotIn(prose, fromNames), ifNotIn([...prose, 'QuotedIdentifier'], fromFunctions), keywordCompletionSource(dialect, true)];
}
