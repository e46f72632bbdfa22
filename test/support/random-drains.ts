// Small random clusters with a drain to plan, as a plain model and as Kubernetes objects.
import * as make from './objects.js';

const { EBS, HOSTNAME, ZONE, times } = make;

export const RULES = ['anti-affinity', 'affinity', 'spread'];

function randomRule(random, own, earlier) {
  if (random.chance(0.4)) return [];
  const [kind, key] = [random.pick(RULES), random.pick([HOSTNAME, ZONE])];
  if (kind !== 'spread')
    return { kind, key, app: earlier.length > 0 && random.chance(0.5) ? random.pick(earlier) : own };
  return { kind, key, app: own, maxSkew: random.pick([1, 1, 2]), honoursTaints: random.chance(0.3) };
}

function randomApp(random, name, nodes, earlier) {
  const storage = random.pick([
    'zonal',
    'zonal',
    'zonal',
    'anywhere',
    'anywhere',
    'anywhere',
    'none',
    'shared',
    'local',
  ]);
  const perPod = storage === 'none' ? 0 : storage === 'shared' ? 1 : random.pick([1, 1, 2, 3]);
  const pods = times(random.between(1, 3), (ordinal) => {
    const { zone, name: node } = random.pick(nodes);
    const place = storage === 'zonal' ? { zone } : storage === 'local' ? { node } : {};
    const disks = times(perPod, (i) => ({
      name: storage === 'shared' ? name : `data${i}-${name}-${ordinal}`,
      ...place,
    }));
    return { name: `${name}-${ordinal}`, disks };
  });
  const together = storage === 'shared' && random.chance(0.7) && [{ kind: 'affinity', key: HOSTNAME, app: name }];
  const rules = together || times(random.pick([1, 1, 1, 2]), () => randomRule(random, name, earlier)).flat();
  // The API server refuses two spreads by one key.
  const distinct = [...new Map(rules.map((rule) => [rule.kind + rule.key, rule])).values()];
  return { name, storage, perPod, pods, rules: distinct, tier: random.chance(0.1) ? 'fast' : undefined };
}

export function randomDrain(random, name) {
  const zones = times(random.between(1, 3), (i) => `zone-${i}`);
  const types = times(2, (i) => ({ type: `${name}-type-${i}`, limit: random.between(2, 7) }));
  const nodes = times(random.between(3, 6), (i) => ({
    name: `${name}-node-${i}`,
    zone: random.pick(zones),
    ...random.pick(types),
    hasDriver: !random.chance(0.03),
    isTainted: random.chance(0.06),
    isCordoned: random.chance(0.04),
    tier: random.pick(['fast', 'fast', 'slow']),
  }));
  const apps = [];
  for (let i = random.between(2, 4); i > 0; i--)
    apps.push(
      randomApp(
        random,
        `${name}-app-${i}`,
        nodes,
        apps.map((app) => app.name),
      ),
    );
  const leaving = random.some(nodes, random.pick([1, 1, 2, 2, 3]));
  const like = random.chance(0.3) ? random.pick(nodes) : undefined;
  const added = (like?.hasDriver ? leaving : []).map((old) => ({
    ...old,
    name: `${old.name}-new`,
    type: like.type,
    limit: like.limit,
    isCordoned: false,
  }));
  return { name, nodes, apps, leaving, added, action: random.chance(0.3) ? 'remove' : 'drain' };
}

export function nodeObjects({ name }, nodes) {
  return nodes.map(({ name: nodeName, zone, type, limit, tier, hasDriver, isTainted, isCordoned }) => [
    make.node(nodeName, {
      type,
      labels: { cluster: name, [ZONE]: zone, tier },
      taints: isTainted ? [{ key: 'dedicated', effect: 'NoSchedule' }] : [],
      unschedulable: isCordoned,
    }),
    make.csiNode(nodeName, hasDriver ? { [EBS]: limit } : {}),
  ]);
}

export function volumeObjects({ apps }) {
  const disks = new Map(apps.flatMap(({ pods }) => pods.flatMap((pod) => pod.disks.map((disk) => [disk.name, disk]))));
  return Array.from(disks.values(), ({ name, zone, node }) =>
    node
      ? make.localClaim(name, [make.byHostname(node)])
      : make.boundClaim(name, { terms: zone && [make.term(make.isIn(ZONE, zone))] }),
  );
}

/** The fields of a pod's spec that say where it may go. */
export function placementOf({ name }, { rules, tier }) {
  const termsOf = (kind) =>
    rules
      .filter((rule) => rule.kind === kind)
      .map(({ key, app }) => ({ topologyKey: key, labelSelector: { matchLabels: { app } } }));
  const spreads = rules.filter(({ kind }) => kind === 'spread');
  return {
    nodeSelector: { cluster: name, ...(tier && { tier }) },
    affinity: {
      podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: termsOf('affinity') },
      podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: termsOf('anti-affinity') },
    },
    topologySpreadConstraints: termsOf('spread').map((term, i) => ({
      ...term,
      maxSkew: spreads[i].maxSkew,
      whenUnsatisfiable: 'DoNotSchedule',
      nodeTaintsPolicy: spreads[i].honoursTaints ? 'Honor' : 'Ignore',
    })),
  };
}

/** Whether a pod that has this node can start there. `nodeOf` gives another pod's node. */
export function canStart({ disks, name }, app, nodeOf) {
  const node = nodeOf(name);
  if (!node || (!node.hasDriver && disks.some((disk) => !disk.node))) return false;
  return app.storage !== 'shared' || app.pods.every((other) => (nodeOf(other.name) ?? node) === node);
}

/** The pods of which the plan says that they can run on no node. */
export function strandedIn({ findings }) {
  const isStranded = ({ id, certainty }) =>
    ['plan/no-place', 'plan/tied-to-node'].includes(id) || (id === 'plan/wrong-node' && certainty === 'known');
  return findings.filter(isStranded).map(({ object }) => object.name);
}
