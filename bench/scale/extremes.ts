// Valid objects at the edge of what Kubernetes allows.
import { agentFor, postJson } from '../../test/support/https.js';
import * as make from '../../test/support/objects.js';
import { outputOf, run } from '../../test/support/run.js';
import { applyPatch, patchOf, reviewOf } from '../../test/support/webhook.js';
import { claimName, namespaceOf, TYPES } from './cluster.js';
import { median, print } from './load.js';
import { startFromFile, startLive } from './servers.js';

const { claimTemplates, ephemerals, isIn, notIn, pod, requiring, term, times, workload } = make;
const NODES = 5000;
const SERIAL = 'example.com/serial';
const namespace = namespaceOf(0, NODES);

/** Resolves to the result of `work`, and to the longest that an ordinary review waited meanwhile. */
async function whileAsking(stowage, work) {
  const [agent, small] = [agentFor(stowage), JSON.stringify(reviewOf(pod('small')))];
  const ask = () => postJson(agent, `${stowage.url}/validate`, small);
  await ask();
  let [longest, isDone] = [0, false];
  const working = work().finally(() => (isDone = true));
  while (!isDone) {
    const started = performance.now();
    if ((await ask()).status !== 200) throw new Error('an ordinary review was refused');
    longest = Math.max(longest, performance.now() - started);
  }
  agent.destroy();
  return { result: await working, longest };
}

const manyTerms = requiring(...times(255, (i) => term(notIn('pool', `other-${i}`))));
const comparisons = (n) => requiring(...times(n, (i) => term({ key: SERIAL, operator: 'Gt', values: [`${i}`] })));
const boundSet = (spec?) =>
  workload('StatefulSet', 'db', { namespace, replicas: 100, templates: { d: {} }, pod: spec });
const controller = { kind: 'ReplicaSet', name: 'r' };
const containers = times(20_000, (i) => ({ name: `c${i}`, volumeMounts: [{ name: 'd', mountPath: '/d' }] }));

const CASES = {
  '5,000 volumes': pod('p', { namespace, volumes: ephemerals(5000) }),
  '5,000 missing claims': pod('p', { namespace, claims: times(5000, (i) => `missing-${i}`) }),
  '255 terms and a local volume': pod('p', { namespace, controller, claims: [claimName(0)], affinity: manyTerms }),
  '255 terms and 17 volumes': pod('p', { namespace, controller, volumes: ephemerals(17), affinity: manyTerms }),
  'a million replicas': workload('StatefulSet', 'big', { namespace, replicas: 1e6, templates: claimTemplates(2) }),
  'nesting 100,000 deep': pod('p', { namespace, claims: [claimName(0)], future: 'DEEP' }),
  '100 ordinals': boundSet(),
  '100 ordinals, 19 Gt terms': boundSet({ affinity: comparisons(19) }),
  '100 ordinals, 256 Gt terms': boundSet({ affinity: comparisons(256) }),
  '100 ordinals, 20,000 containers': boundSet({ initContainers: containers }),
};
const POOL_CASES = {
  '1 volume': pod('p', { namespace, controller, volumes: ephemerals(1) }),
  '30 volumes': pod('p', { namespace, controller, volumes: ephemerals(30) }),
  '100 ordinals': boundSet(),
};

/** One thread answers every review, so what matters is how long the others wait. The first round has cold caches. */
export async function hostile(rounds) {
  const claims = times(100, (i) => make.boundClaim(`d-db-${i}`, { namespace })).flat();
  const edit = (object, i) => (object.kind === 'Node' && (object.metadata.labels[SERIAL] = `${i}`), object);
  const types = times(300, (i) => TYPES[i] ?? `${['m7i', 'c7i', 'r7i'][i % 3]}.${i < 30 ? 48 : i}xlarge`);
  const pools = times(100, (i) => make.nodePool(`pool-${i}`, [isIn(make.INSTANCE_TYPE, ...types)]));
  for (const [prefix, extra, cases] of [
    ['', claims, CASES],
    ['100 NodePools of 300 types, ', [...claims, ...pools], POOL_CASES],
  ]) {
    const stowage = await startFromFile(NODES, { edit, extra });
    for (const [name, object] of Object.entries(cases)) {
      const runs = [];
      for (let round = 0; round < rounds; round++) runs.push(await admit(stowage, object));
      const waits = runs.map(({ longest }) => longest);
      const figures = [median(waits), Math.max(...waits)].map((ms) => ms.toFixed(0));
      print(`${prefix}${name}: ms`, `${figures[0]}, at most ${figures[1]}; ${runs.at(-1).result}`);
    }
    await stowage.stop();
  }
}

async function admit(stowage, object) {
  const agent = agentFor(stowage);
  const deep = `${'['.repeat(100_000)}${']'.repeat(100_000)}`;
  const send = (path, each) => {
    const body = JSON.stringify(reviewOf(each)).replace('"DEEP"', deep);
    return whileAsking(stowage, () => postJson(agent, stowage.url + path, body));
  };
  const responseOf = ({ result }) => JSON.parse(result.text).response;
  const mutated = await send('/mutate', object);
  const validated = await send('/validate', applyPatch(object, patchOf(responseOf(mutated))));
  agent.destroy();
  const ids = [mutated, validated].flatMap((each) => Object.keys(responseOf(each).auditAnnotations ?? {}));
  return { longest: Math.max(mutated.longest, validated.longest), result: [...new Set(ids)].join(' ') || 'allowed' };
}

/** Each would take more than the container's memory if it were held at once. */
export async function large() {
  const stowage = await startLive(50, { podPadding: 900_000 });
  print('1,500 pods of 900 KB: first sync, s', stowage.syncSeconds.toFixed(1));
  print('Peak memory, MiB', stowage.peakMiB());

  const env = times(75_000, (i) => ({ name: `VARIABLE_${i}`, value: 'value' }));
  const big = pod('p', { containers: [{ name: 'app', env }], volumes: ephemerals(1) });
  const input = JSON.stringify(reviewOf(big, { oldObject: big }));
  // From another process, so that sending does not hold up the ordinary reviews of this one.
  const curl = ['curl', '-skZ', '--parallel-immediate', '--parallel-max', '80', '-w', '\n%{http_code}\n'];
  const post = ['-H', 'Content-Type: application/json', '-H', 'Expect:', '--data-binary', '@-'];
  const burst = () => outputOf(run([...curl, ...post, ...times(80, () => `${stowage.url}/mutate`)], { input }));
  const { result, longest } = await whileAsking(stowage, burst);
  const counts = ['200', '503'].map((code) => result.split('\n').filter((line) => line === code).length);
  print(`80 reviews of ${(input.length / 1e6).toFixed(1)} MB at once: answered, refused`, counts.join(', '));
  print('The longest that an ordinary review waited, ms', longest.toFixed(0));
  print('Peak memory, MiB', stowage.peakMiB());
  await stowage.stop();
}
