// What the SQL page takes of its libraries. Only this, and what it needs, goes into the bundle.
export { autocompletion, closeBrackets, completionKeymap, ifNotIn } from '@codemirror/autocomplete';
export { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
export { SQLDialect, keywordCompletionSource, schemaCompletionSource } from '@codemirror/lang-sql';
export { bracketMatching, syntaxHighlighting } from '@codemirror/language';
export { Compartment, StateEffect, StateField } from '@codemirror/state';
export { Decoration, EditorView, highlightSpecialChars, keymap, lineNumbers, placeholder } from '@codemirror/view';
export { classHighlighter } from '@lezer/highlight';
export { BarController, BarElement, CategoryScale, Chart, Legend, LineController, LineElement, LinearScale, PointElement, Tooltip } from 'chart.js';
