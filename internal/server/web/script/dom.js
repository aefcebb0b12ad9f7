// Small helps for building the page. Text only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const number = (n) => n.toLocaleString('en');

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

export const duration = (milliseconds) => (milliseconds < 1000 ? `${milliseconds} ms` : `${(milliseconds / 1000).toFixed(1)} s`);

// A button that is really disabled would lose the keyboard's focus.
export function enable(button, enabled) {
  button.ariaDisabled = String(!enabled);
}

// switchBetween makes buttons a group of which one is pressed.
export function switchBetween(actionsById) {
  for (const [id, act] of Object.entries(actionsById)) {
    byId(id).onclick = () => {
      for (const other of Object.keys(actionsById)) byId(other).ariaPressed = String(other === id);
      act();
    };
  }
}

// latestOnly returns a function that waits for a promise, and uses its value unless another has been given meanwhile.
export function latestOnly() {
  let latest;
  return async (promise, use) => {
    latest = promise;
    await Promise.allSettled([promise]);
    if (latest === promise) use(await promise);
  };
}
