import { planFor } from '../../webhook/commands/plan.js';
import { formatPlan } from '../../webhook/outputs/plan.js';
import { painter } from '../../webhook/outputs/terminal.js';
import { fileOf } from './commands.js';
import { namespace } from './objects.js';

/** `command` is such as `drain a b`. */
export function plan(command, objects, { config, ...options } = {}) {
  const [action, ...nodes] = command.split(' ');
  const files = { cluster: fileOf([namespace('default'), objects]), config: config && fileOf(JSON.stringify(config)) };
  return planFor(action, nodes, { ...files, ...options });
}

export const planAsText = (found) => formatPlan(found, painter(false)).join('\n');

/** The exit code, and then each finding as `name id`, without the `plan/` of its ID. */
export async function outcomeOf(...args) {
  const { exitCode, findings, notChecked } = await plan(...args);
  return [
    exitCode,
    ...[...findings, ...notChecked].map(({ id, object }) => `${object?.name ?? ''} ${id.replace('plan/', '')}`.trim()),
  ];
}
