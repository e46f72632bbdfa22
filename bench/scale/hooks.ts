// Reviews of workloads, claims, bindings, evictions and CSINodes, on a small and on a large cluster.
import { setTimeout as sleep } from 'node:timers/promises';
import { agentFor, postJson } from '../../test/support/https.js';
import { binding, claim, times, workload } from '../../test/support/objects.js';
import { reviewOf } from '../../test/support/webhook.js';
import { CLAIMS_PER_NODE, claimVolume, namespaceOf, newPod, nodeName, resourcesOf, runningPod } from './cluster.js';
import { alternate, encode, print, runLoad, spread } from './load.js';
import { startBaseline, startFromFile } from './servers.js';

const REVIEWS = 400;
const ROUND_MS = 1000;

const claimOf = (i, nodes) => (i * 7919) % (nodes * CLAIMS_PER_NODE);
const waitingPod = (i, nodes) =>
  newPod(2e6 + i, namespaceOf(claimOf(i, nodes), nodes), [claimVolume(claimOf(i, nodes))]);

/** Each makes the review number `i`. */
const HOOKS = {
  StatefulSet(i, nodes) {
    const options = {
      replicas: 3,
      pod: { securityContext: { fsGroup: 2000 } },
      templates: { data: { size: '100Gi' } },
    };
    return reviewOf(workload('StatefulSet', `db-${i}`, { namespace: namespaceOf(i, nodes), ...options }));
  },
  'New claim': (i, nodes) => reviewOf(claim(`new-${i}`, { namespace: namespaceOf(i, nodes), storageClassName: 'gp3' })),
  'Deleted claim'(i, nodes) {
    const stored = resourcesOf(nodes).persistentvolumeclaims[1](claimOf(i, nodes));
    return reviewOf(stored, { operation: 'DELETE', object: undefined, oldObject: stored });
  },
  Binding(i, nodes) {
    const { name, namespace, uid } = waitingPod(i, nodes).metadata;
    // A dry run reserves no slot, so every round does the same work.
    return reviewOf(binding(name, nodeName(claimOf(i, nodes) % nodes), { namespace, uid }), {
      subResource: 'binding',
      dryRun: true,
    });
  },
  Eviction(i, nodes) {
    const { name, namespace } = runningPod(claimOf(i, nodes), nodes).metadata;
    return reviewOf(
      { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } },
      { name, subResource: 'eviction' },
    );
  },
  CSINode: (i, nodes) => reviewOf(resourcesOf(nodes).csinodes[1](i % nodes)),
};

/** `findings` counts the IDs in the answers. A review that passed unchecked would flatter the figure. */
async function loadOf(name, stowage, nodes) {
  const path = name === 'CSINode' ? '/mutate' : '/validate';
  const requests = times(REVIEWS, (i) => ({ path, body: JSON.stringify(HOOKS[name](i, nodes)) }));
  const [agent, findings] = [agentFor(stowage), {}];
  for (const { body } of requests) {
    const { response } = JSON.parse((await postJson(agent, stowage.url + path, body)).text);
    for (const [id, effect] of Object.entries(response.auditAnnotations ?? {})) {
      if (effect === 'unchecked') throw new Error(response.warnings[0]);
      findings[id] = (findings[id] ?? 0) + 1;
    }
  }
  agent.destroy();
  return { requests: encode(requests), findings };
}

export async function hooks(rounds) {
  const baseline = await startBaseline();
  for (const nodes of [50, 5000]) {
    const stowage = await startFromFile(nodes, { extra: times(REVIEWS, (i) => waitingPod(i, nodes)) });
    for (const name of Object.keys(HOOKS)) {
      const { requests, findings } = await loadOf(name, stowage, nodes);
      const timed = (server) => () => runLoad(server, requests, () => sleep(ROUND_MS));
      const results = await alternate(rounds, { baseline: timed(baseline), stowage: timed(stowage) });
      const ratio = spread(results, (round) => round.stowage.perSecond / round.baseline.perSecond);
      print(`${name}, ${nodes} nodes: reviews over the baseline's`, `${ratio}; ${JSON.stringify(findings)}`);
    }
    await stowage.stop();
  }
  baseline.stop();
}
