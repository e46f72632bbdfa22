import { explainTarget } from '../../webhook/commands/explain/index.js';
import { formatExplanation } from '../../webhook/outputs/explain.js';
import { painter } from '../../webhook/outputs/terminal.js';
import { fileOf, SMALL_CLUSTER } from './commands.js';
import { boundClaim, pod } from './objects.js';

/** Another app's objects show that the file has all claims, volumes and pods. */
export const WHOLE_CLUSTER = [
  SMALL_CLUSTER,
  boundClaim('theirs', { namespace: 'other' }),
  pod('theirs', { namespace: 'other' }),
];

export const explain = (target, ...objects) => explainTarget(target, { cluster: fileOf([WHOLE_CLUSTER, objects]) });

export const causesOf = async (...args) => (await explain(...args)).accounts.map(({ cause }) => cause?.id);

/** The cause of the first account. */
export const causeOf = async (...args) => (await explain(...args)).accounts[0].cause;

export const asText = ({ basis, ...explanation }) => formatExplanation(explanation, basis, painter(false)).join('\n');

export const textOf = async (...args) => asText(await explain(...args));
