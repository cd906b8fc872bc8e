// Runs, the schedule, and the form that starts a job.
import {api, byId, html, readable, relative, row, show} from './page.js';

const EXAMPLES = {from: '2026-01-31', to: '2026-01-31T14:00Z', hold: '1d', where: 'tenant_id = 42'};
const FLAGS = ['move-keys'];
const ASK_FIRST = ['erase', 'retain', 'release', 'alter', 'adopt', 'leave'];

let jobs = [];

const changed = () => dispatchEvent(new Event('shardline-changed'));

function report(text, failed) {
  byId('job-result').textContent = readable(text);
  byId('job-result').className = failed ? 'bad' : '';
}

const action = (id, label, path, method) => html('button', {
  id, class: 'action', click: () => api(path, {method}).then(changed, error => report(error.message, true)),
}, label);

function runRow(run) {
  const options = Object.entries(run.options).map(([name, value]) => (name === 'table' ? value : `${name} ${value}`));
  const result = run.state !== 'running' ? readable(run.message) : [
    html('progress', {value: run.stepsDone, max: Math.max(run.stepsTotal, 1), 'aria-label': 'Steps done'}),
    `${run.stepsDone} of ${run.stepsTotal} `,
    run.cancelling ? '(stopping)' : action(`cancel-${run.id}`, 'Cancel', `runs/${run.id}`, 'DELETE')];
  return row([run.job, html('div', {class: 'quiet'}, readable(options.join(', ')))], relative(run.startedAt),
    run.requestedBy, html('span', {class: run.state}, run.state), result);
}

function firingRow(firing, index) {
  const {paused} = jobs.find(job => job.name === firing.job);
  return row(
    [firing.job, html('div', {class: 'quiet'}, firing.table === '*' ? '' : firing.table)],
    [html('code', {}, firing.schedule), firing.zone === 'UTC' ? '' : ` ${firing.zone}`],
    paused ? html('span', {class: 'DEGRADED'}, 'paused') : firing.next ? relative(firing.next) : 'never',
    action(`pause-${firing.job}-${index}`, paused ? 'Resume' : 'Pause', `jobs/${firing.job}/${paused ? 'resume' : 'pause'}`, 'POST'));
}

export async function refresh() {
  const answer = await api('jobs');
  const first = jobs.length === 0;
  jobs = answer.jobs;
  show('runs', answer.runs.map(runRow));
  show('schedule', answer.schedule.map(firingRow));
  if (first) {
    show('job', jobs.map(job => html('option', {}, job.name)));
    showOptions();
  }
}

function showOptions() {
  const job = jobs.find(each => each.name === byId('job').value);
  const field = (name, required) => html('label', {}, required ? name : `${name} (optional)`, html('input', {
    name, type: FLAGS.includes(name) ? 'checkbox' : 'text', placeholder: EXAMPLES[name] ?? '', ...(required && {required}),
  }));
  const typed = name => name !== 'table' && name !== 'dry-run';
  byId('job-summary').textContent = job.summary;
  byId('job-options').replaceChildren(
    ...job.required.filter(typed).map(name => field(name, true)),
    ...job.optional.filter(typed).map(name => field(name, false)));
  report('');
}

async function submit(event) {
  event.preventDefault();
  const job = byId('job').value;
  const dryRun = event.submitter?.id !== 'run';
  const body = {table: byId('table').value, 'dry-run': dryRun};
  for (const [name, value] of new FormData(event.target)) {
    if (value) body[name] = FLAGS.includes(name) || value;
  }
  if (!dryRun && ASK_FIRST.includes(job) && !confirm(`Run ${job} on ${body.table}?`)) return;
  report('Working …');
  try {
    const answer = await api(`jobs/${job}`, {method: 'POST', body});
    report(dryRun ? [answer.summary, ...answer.steps].join('\n') : `Started run ${answer.runId}`);
    changed();
  } catch (error) {
    report([error.message, ...error.answer?.steps ?? []].join('\n'), true);
  }
}

byId('job').addEventListener('change', showOptions);
byId('job-form').addEventListener('submit', submit);
