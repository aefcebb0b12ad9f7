// The SQL page.
import { byId } from './dom.js';
import { Editor } from './editor.js';
import { Names } from './names.js';
import { ResultPane } from './result.js';
import { Runner, showError } from './runner.js';
import { get } from './server.js';
import { Side } from './side.js';

// Every other statement may change which tables and columns there are.
const keepsNames = /^(SELECT|FROM|WITH|VALUES|SHOW|DESCRIBE|SUMMARIZE|EXPLAIN|INSERT|UPDATE|DELETE|MERGE|SET|USE|BEGIN)\b/;

addEventListener('unhandledrejection', (event) => showError(event.reason));

// The text lasts for as long as the tab, also through a new sign-in.
const { nonce, user } = byId('sheet').dataset;
const draft = `eider SQL of ${user}`;
const editor = new Editor(byId('editor'), { text: sessionStorage.getItem(draft) ?? '', nonce, onChange: keepDraft });
document.querySelector('.user')?.addEventListener('submit', () => sessionStorage.clear());

function keepDraft() {
  sessionStorage.removeItem(draft); // One that is too long to keep must not leave an older one.
  sessionStorage.setItem(draft, editor.text);
}

const names = new Names();
const side = new Side(names, editor);
const runner = new Runner(editor, new ResultPane());

async function run(all) {
  if (runner.running) return;
  const verbs = await runner.run(all);
  names.current = runner.state.schema || 'default';
  if (verbs.length > 0) await Promise.all([side.refreshHistory(), verbs.every((verb) => keepsNames.test(verb)) || side.refreshTree()]);
}

byId('run').onclick = () => run(false);
byId('run-all').onclick = () => run(true);
byId('cancel').onclick = () => runner.cancel();
addEventListener('keydown', (event) => {
  if (!event.ctrlKey && !event.metaKey || !['Enter', '.'].includes(event.key)) return;
  event.preventDefault();
  if (event.key === '.') runner.cancel();
  else if (!event.repeat) run(event.shiftKey);
});
addEventListener('beforeunload', (event) => (runner.running || runner.state.inTransaction) && event.preventDefault());
addEventListener('pagehide', () => runner.close());

editor.focus();
const [words] = await Promise.all([get('words'), side.refreshTree()]);
editor.learn(words, names);
byId('sheet').dataset.ready = true;
