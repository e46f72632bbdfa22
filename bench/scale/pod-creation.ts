// What Stowage adds to creating a pod through a real API server. kube-system, which the shipped webhooks leave out,
// stands for a cluster without Stowage, so that both are measured in alternating rounds of one run.
import { startCluster } from '../../test/support/cluster.js';
import { registerWebhooks, shippedCredentials } from '../../test/support/manifests.js';
import { boundClaim, byHostname, localClaim, nodeTaking, pod, times } from '../../test/support/objects.js';
import { startStowage } from '../../test/support/stowage.js';
import { pathOf, typeOf } from '../../webhook/kube/index.js';
import { findKind } from '../../webhook/view/index.js';
import { TYPES } from './cluster.js';
import { alternate, median, print, spread } from './load.js';

const NODES = 1000;
const PODS_PER_ROUND = 100;
const CASES = { 'no claim': [], 'two claims': ['disk-a', 'disk-b'], 'a pin that needs confirming': ['local'] };

export async function podCreation(rounds) {
  const cluster = await startCluster();
  const create = (body) =>
    cluster.api.request('POST', pathOf(findKind(typeOf(body)), undefined, body.metadata.namespace), { body });
  for (let i = 0; i < NODES; i++)
    await Promise.all(nodeTaking(`n${i}`, 25, { type: TYPES[i % TYPES.length] }).map(create));
  for (const namespace of ['default', 'kube-system']) {
    const disks = ['disk-a', 'disk-b'].flatMap((name) => boundClaim(name, { namespace }));
    await cluster.apply([...disks, ...localClaim('local', [byHostname('n7')], { namespace })]);
  }
  const stowage = await startStowage(['--kubeconfig', await shippedCredentials(cluster)], { keepLogs: false });
  await registerWebhooks(cluster, { ...stowage, failurePolicy: 'Fail' });

  let serial = 0;
  const creating = (namespace, claims) => async () => {
    const durations = [];
    // No scheduler has this name, which keeps scheduling, and the CPU that it would take, out of the figure.
    const options = { namespace, claims, schedulerName: 'none' };
    for (const body of times(PODS_PER_ROUND, () => pod(`p${serial++}`, options))) {
      const started = performance.now();
      const { spec } = await create(body);
      durations.push(performance.now() - started);
      if (!!spec.affinity !== (namespace === 'default' && claims.includes('local')))
        throw new Error('wrongly pinned or not');
    }
    return median(durations);
  };
  print('Kubernetes, nodes', `${cluster.version}, ${NODES}`);
  for (const [name, claims] of Object.entries(CASES)) {
    const results = await alternate(rounds, {
      without: creating('kube-system', claims),
      with: creating('default', claims),
    });
    for (const key of ['without', 'with'])
      print(
        `${name}, ${key} Stowage: median ms`,
        spread(results, (round) => round[key]),
      );
  }
  await stowage.stop();
  await cluster.stop();
}
