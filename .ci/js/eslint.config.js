import js from '@eslint/js';
import globals from 'globals';

export default [
  js.configs.recommended,
  { rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' } },
  { files: ['.ci/**', 'internal/testenv/**'], languageOptions: { globals: globals.node } },
  {
    files: ['internal/server/web/**'],
    languageOptions: { globals: globals.browser },
    // Names and values are users' text, and must never be read as markup.
    rules: { 'no-restricted-properties': ['error', ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({ property }))] },
  },
];
