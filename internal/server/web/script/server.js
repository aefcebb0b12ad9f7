// The server's routes for this page.

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const address = (route, parameters = {}) => `/ui/sql/${route}?${new URLSearchParams(parameters)}`;

async function request(route, parameters, options) {
  const response = await fetch(address(route, parameters), options).catch(() => {
    throw new Error('The server cannot be reached.');
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  const message = error?.message ?? error ?? `the server answered with status ${response.status}`;
  throw new Refusal(`${message[0].toUpperCase()}${message.slice(1)}.`, response.status);
}

export const get = async (route, parameters) => (await request(route, parameters)).json();

export const post = (route, parameters) => request(route, parameters, { method: 'POST', keepalive: true });

const sending = (script) => ({ method: 'POST', headers: { 'Content-Type': 'application/sql' }, body: script });

export const split = async (script) => (await request('split', {}, sending(script))).json();

// run yields a script's events as they come.
export async function* run(script, parameters) {
  const response = await request('run', parameters, sending(script));
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = '', chunk; !(chunk = await reader.read()).done;) {
    const lines = (rest + chunk.value).split('\n');
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}
