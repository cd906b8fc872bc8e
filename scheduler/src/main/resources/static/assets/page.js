// What all parts of the page share. Text from the server only ever becomes text nodes, never markup.

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const byId = id => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

export const row = (...cells) => html('tr', {}, ...cells.map(cell => html('td', {}, ...[cell].flat())));

/** Replaces an element's children if they differ, and keeps the keyboard's focus on the control with the same id. */
export function show(id, children) {
  const parent = byId(id);
  const same = parent.children.length === children.length
    && children.every((child, index) => child.isEqualNode(parent.children[index]));
  if (same) return;
  const focused = parent.contains(document.activeElement) && document.activeElement.id;
  parent.replaceChildren(...children);
  if (focused) byId(focused)?.focus();
}

/** The token stays in this tab and travels only in a header, so no other site can act with it. */
export async function api(path, {method = 'GET', body} = {}) {
  const response = await fetch(`actuator/${path}`, {
    method,
    body: body && JSON.stringify(body),
    headers: {Authorization: `Bearer ${sessionStorage.token}`, 'Content-Type': 'application/json'},
    signal: method === 'GET' ? AbortSignal.timeout(15_000) : null,
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) {
    const message = answer.error ?? answer.failures?.map(failure => failure.message).join('\n');
    throw Object.assign(new Error(message ?? `HTTP ${response.status}`), {status: response.status, answer});
  }
  return answer;
}

export const count = number => number.toLocaleString('en-US');

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;

export function size(bytes) {
  const unit = Math.min(4, Math.floor(Math.log(Math.max(Math.abs(bytes), 1)) / Math.log(1024)));
  return unit === 0 ? `${bytes} B` : `${(bytes / 1024 ** unit).toFixed(1)} ${' kMGT'[unit]}B`;
}

export function length(millis) {
  if (millis >= 3 * DAY) return `${Math.floor(millis / DAY)} d`;
  if (millis >= 2 * HOUR) return `${Math.floor(millis / HOUR)} h`;
  return millis >= 2 * MINUTE ? `${Math.floor(millis / MINUTE)} min` : `${Math.floor(millis / 1000)} s`;
}

export const utc = time => new Date(time).toISOString().slice(0, 16).replace('T', ' ');

/** Shortens the ISO times in a message. */
export const readable = text => text.replace(/(\d{4}-\d\d-\d\d)T(\d\d:\d\d):00Z/g, '$1 $2');

export function relative(time) {
  const ahead = Date.parse(time) - Date.now();
  return html('time', {title: `${utc(time)} UTC`}, ahead > 0 ? `in ${length(ahead)}` : `${length(-ahead)} ago`);
}
