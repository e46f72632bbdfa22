// One input for each finding's ID. docs/reference/findings.md shows what Stowage says of each.
import { ATTACH_LIMIT } from './attach-limit.js';
import { CLAIM } from './claim.js';
import { DATA } from './data.js';
import { GENERAL } from './general.js';
import { LOCAL_VOLUME } from './local-volume.js';
import { OWNERSHIP } from './ownership.js';
import { PLAN } from './plan.js';
import { SHARING } from './sharing.js';
import { STUCK } from './stuck.js';
import { TOPOLOGY } from './topology.js';

export const EXAMPLES = {
  ...ATTACH_LIMIT,
  ...CLAIM,
  ...DATA,
  ...LOCAL_VOLUME,
  ...OWNERSHIP,
  ...PLAN,
  ...SHARING,
  ...STUCK,
  ...TOPOLOGY,
  ...GENERAL,
};

/** Runs the example of this ID. */
export async function findingOf(id) {
  if (!EXAMPLES[id]) throw new Error(`${id} has no example in test/examples`);
  const findings = await EXAMPLES[id].run();
  const finding = findings.find((each) => each.id === id);
  if (finding) return finding;
  throw new Error(`the example of ${id} yields ${findings.map(({ message }) => message).join(' and ') || 'nothing'}`);
}
