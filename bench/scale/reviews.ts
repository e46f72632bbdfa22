// The load: distinct pods with varied selectors and claims, each sent to /mutate and then, patched, to /validate.
import fc from 'fast-check';
import { agentFor, postJson } from '../../test/support/https.js';
import {
  ephemerals,
  INSTANCE_TYPE,
  isIn,
  notIn,
  pod,
  requiring,
  term,
  times,
  ZONE,
} from '../../test/support/objects.js';
import { applyPatch, patchOf, reviewOf } from '../../test/support/webhook.js';
import {
  CLAIMS_PER_NODE,
  claimVolume,
  isHugeClaim,
  isLocalClaim,
  namespaceOf,
  newPod,
  TYPES,
  ZONES,
} from './cluster.js';

const PODS = 2000;

const anyPlacement = fc.record(
  {
    nodeSelector: fc.oneof(
      fc.constant({ 'kubernetes.io/os': 'linux' }),
      fc.nat(4).map((n) => ({ pool: `pool-${n}` })),
    ),
    affinity: fc
      .array(
        fc.oneof(
          fc
            .subarray(TYPES, { minLength: 8 })
            .map((types) => term(isIn(INSTANCE_TYPE, ...types), isIn(ZONE, ...ZONES))),
          fc.nat(19).map((n) => term(notIn('eks.amazonaws.com/nodegroup', `group-${n}`))),
          fc.constant(term(isIn('eks.amazonaws.com/capacityType', 'ON_DEMAND'))),
        ),
        { minLength: 1, maxLength: 2 },
      )
      .map((terms) => requiring(...terms)),
    tolerations: fc.constant([{ key: 'dedicated', operator: 'Exists' }]),
  },
  { requiredKeys: [] },
);

function podFor(i, placement, nodes) {
  const claimWhere = (test) => {
    let claim = (i * 7919) % (nodes * CLAIMS_PER_NODE - 100);
    while (!test(claim)) claim++;
    return claim;
  };
  // It replaces the running pod that has the claim. As a stranger to that pod it would be warned of sharing.
  const using = (claim, extra, spec) => {
    const own = newPod(1e6 + i, namespaceOf(claim, nodes), [claimVolume(claim), ...extra], spec);
    const { labels, ownerReferences } = newPod(claim, '', []).metadata;
    return { ...own, metadata: { ...own.metadata, labels, ownerReferences } };
  };
  const ordinary = claimWhere((claim) => !isLocalClaim(claim) && !isHugeClaim(claim));
  const withGroup = { ...placement, securityContext: { fsGroup: 2000 } };
  switch (i % 10) {
    case 0:
      return using(ordinary, ephemerals(29), placement);
    case 1:
      return using(ordinary, ephemerals(16), placement);
    case 2:
      return using(claimWhere(isLocalClaim), [], { tolerations: placement.tolerations });
    case 3:
      return using(
        claimWhere((claim) => isHugeClaim(claim) && !isLocalClaim(claim)),
        [],
        withGroup,
      );
    default:
      return using(ordinary, ephemerals(i % 3), withGroup);
  }
}

/** About 1 KB. Every other one is pinned to its local volume, and the rest get OnRootMismatch. */
export function smallPod(i, _placement, nodes) {
  let claim = (i * 7919) % (nodes * CLAIMS_PER_NODE - 100);
  while (!isLocalClaim(claim)) claim++;
  const { name, labels, ownerReferences } = newPod(claim, '', []).metadata;
  const spec =
    i % 2
      ? { volumes: [claimVolume(claim)] }
      : { volumes: ephemerals(1, { size: '2Ti' }), securityContext: { fsGroup: 2000 } };
  const metadata = {
    name: `${name}-${i}`,
    namespace: namespaceOf(claim, nodes),
    uid: `small-${i}`,
    labels,
    ownerReferences,
  };
  return { ...pod(name, spec), metadata };
}

/** The usual load, but each third pod lists a claim twice, which is a warning. */
export function warnedPod(i, placement, nodes) {
  const usual = podFor(i, placement, nodes);
  if (i % 3 > 0) return usual;
  const { volumes, containers } = usual.spec;
  const [container] = containers;
  const volumeMounts = [...container.volumeMounts, { name: 'again', mountPath: '/again' }];
  return {
    ...usual,
    spec: {
      ...usual.spec,
      volumes: [...volumes, { ...volumes[0], name: 'again' }],
      containers: [{ ...container, volumeMounts }],
    },
  };
}

/** Asks a running Stowage once about each pod, to learn its patch. `mix` counts the outcomes. */
export async function makeLoad(stowage, nodes, podOf = podFor) {
  const agent = agentFor(stowage);
  const placements = fc.sample(fc.noBias(anyPlacement), { seed: 7, numRuns: PODS });
  const mix = { allowed: 0, warned: 0, patched: 0, denied: 0 };
  const requests = [];
  const ask = async (path, object) => {
    const body = JSON.stringify(reviewOf(object, { uid: object.metadata.uid }));
    requests.push({ path, body });
    const { response } = JSON.parse((await postJson(agent, stowage.url + path, body)).text);
    if (Object.values(response.auditAnnotations ?? {}).includes('unchecked')) throw new Error(response.warnings[0]);
    return response;
  };
  for (const each of times(PODS, (i) => podOf(i, placements[i], nodes))) {
    const patch = patchOf(await ask('/mutate', each));
    const { allowed, warnings } = await ask('/validate', applyPatch(each, patch));
    mix[!allowed ? 'denied' : patch.length > 0 ? 'patched' : warnings ? 'warned' : 'allowed']++;
  }
  agent.destroy();
  return { requests, mix };
}
