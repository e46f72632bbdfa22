import { attachment, boundClaim, claim, nodeTaking, pod, storageClass } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';

let markers = 0;

/** The sum of the series of a metric whose line has all these parts. */
export async function metric(stowage, name, ...parts) {
  const lines = (await stowage.ops('/metrics')).text.split('\n');
  return lines
    .filter((line) => line.startsWith(name) && parts.every((part) => line.includes(part)))
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

/**
 * Waits until Stowage has seen every write so far. Each watch is in order, so it writes a marker of each kind: only
 * with all of them in view does the marker node show a limit of 5 and 2 slots in use.
 */
export async function catchUp(api, stowage) {
  const name = `marker-${markers++}`;
  const namespace = 'kube-system';
  const [volume] = boundClaim(`${name}-attached`, { namespace, driver: name });
  const objects = [
    ...nodeTaking(name, 5, { driver: name, taints: [{ key: name, effect: 'NoSchedule' }] }),
    storageClass(name, name),
    claim(name, { namespace, storageClassName: name }),
    pod(name, { namespace, claims: [name], nodeName: name }),
    volume,
    attachment(name, name, volume.metadata.name, 'another-driver'),
  ];
  const slots = () => metric(stowage, 'stowage_', `node="${name}"`, `driver="${name}"`);
  await Promise.all(objects.map((object) => api.create(object)));
  await eventually(async () => (await slots()) === 5 + 2);
  await Promise.all(objects.map(api.remove));
  await eventually(async () => (await metric(stowage, 'stowage_', `node="${name}"`)) === 0);
}
