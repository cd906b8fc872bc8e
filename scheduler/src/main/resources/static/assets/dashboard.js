// Signing in, the figures around the picture, and the loop that keeps the page live.
import * as jobs from './jobs.js';
import {api, byId, count, html, length, plural, readable, relative, row, show, size} from './page.js';
import * as timeline from './timeline.js';

const PERIOD = 2000;
const VERDICTS = {UP: 'Healthy', DEGRADED: 'Degraded', DOWN: 'Down'};

let timer;

const figure = (name, value, note) =>
  html('div', {}, html('dt', {}, name), html('dd', {}, value), html('dd', {}, note));

function figures(table, now) {
  const ratio = table.archivedBytes && table.sourceBytes / table.archivedBytes;
  return [
    figure('Partitions ready for', table.readyUntil ? length(Date.parse(table.readyUntil) - now) : 'none',
      table.readyUntil ? `at least ${length(table.precreateSeconds * 1000)} wanted` : 'inserts fail'),
    figure('Hot', count(table.hot), `partitions, about ${size(table.hotBytes)}`),
    figure('Backlog', count(table.backlog),
      table.backlog ? `the oldest due for ${length(now - Date.parse(table.backlogSince))}` : 'nothing waits for the archive'),
    figure('Archived', count(table.archived), `partitions, ${plural(table.archivedRows, 'row')}`),
    figure('Saved', size(Math.max(0, table.sourceBytes - table.archivedBytes)),
      ratio > 1 ? `${size(table.sourceBytes)} became ${size(table.archivedBytes)} (${ratio.toFixed(1)}×)` : 'by archiving'),
  ];
}

function showHealth({state, checks}) {
  Object.assign(byId('health'), {textContent: VERDICTS[state], className: `badge ${state}`});
  const problems = checks.flatMap(check => check.problems.map(problem =>
    html('li', {}, html('strong', {class: check.state}, `${check.name}: `), readable(problem))));
  show('problem-list', problems);
  byId('problems').hidden = problems.length === 0;
}

async function load() {
  const {health, mayAct, status} = await api('overview');
  showSignedIn(true);
  document.body.classList.toggle('read-only', !mayAct);
  showHealth(health);
  if (!status) throw new Error('the coordinator does not answer');
  const now = Date.parse(status.now);
  show('table', status.tables.map(table => html('option', {value: table.name}, table.name)));
  show('nodes', status.nodes.map(node => row(node.name, node.gatewayHost ? `${node.gatewayHost}:${node.gatewayPort}` : 'none',
    relative(node.startedAt), count(node.stepsDone))));
  const table = status.tables.find(each => each.name === byId('table').value);
  byId('job-table').textContent = table?.name ?? 'no table';
  show('figures', table ? figures(table, now) : []);
  await Promise.all([jobs.refresh(), table && timeline.refresh(table, status.shards, now)]);
}

async function refresh() {
  let notice = '';
  try {
    if (sessionStorage.token && !document.hidden) await load();
  } catch (error) {
    notice = error.status === 401 ? error.message : `Not up to date: ${error.message}`;
    if (error.status === 401) signOut();
  }
  byId('notice').textContent = notice;
  document.body.classList.toggle('stale', notice !== '');
  clearTimeout(timer);
  if (sessionStorage.token) timer = setTimeout(refresh, PERIOD);
}

function showSignedIn(signedIn) {
  byId('login').hidden = signedIn;
  for (const id of ['board', 'health', 'sign-out']) byId(id).hidden = !signedIn;
}

function signOut() {
  sessionStorage.removeItem('token');
  showSignedIn(false);
  byId('token').focus();
}

byId('login').addEventListener('submit', event => {
  event.preventDefault();
  sessionStorage.token = byId('token').value.trim();
  byId('token').value = '';
  refresh();
});
byId('sign-out').addEventListener('click', () => {
  signOut();
  location.reload(); // drops the data and any request under way
});
byId('table').addEventListener('change', () => {
  timeline.move('live');
  refresh();
});
for (const button of document.querySelectorAll('[data-move]')) {
  button.addEventListener('click', () => {
    timeline.move(button.dataset.move);
    refresh();
  });
}
addEventListener('shardline-changed', refresh);
document.addEventListener('visibilitychange', refresh);

if (sessionStorage.token) refresh();
else signOut();
