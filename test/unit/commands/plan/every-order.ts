// An oracle that shares no code with Stowage: it plays every order of evictions and placements, with every choice of node.
import { HOSTNAME } from '../../../support/objects.js';
import { canStart } from '../../../support/random-drains.js';

const domainOf = (node, key) => (key === HOSTNAME ? node.name : node.zone);

/** The scheduler's filters. `at` gives each pod's node by its name, and `closed` has the cordoned nodes. */
function admits({ apps }, nodes, closed, at, app, pod, node) {
  const isOpen = (each) => !each.isTainted && !each.isCordoned && !closed.includes(each);
  const isSelected = (each) => !app.tier || each.tier === app.tier;
  const reaches = (disk) => (disk.zone ?? node.zone) === node.zone && (disk.node ?? node.name) === node.name;
  if (!isOpen(node) || !isSelected(node) || !pod.disks.every(reaches)) return false;

  const placed = apps.flatMap((each) =>
    each.pods.flatMap((one) => (at[one.name] ? { app: each, ...one, node: at[one.name] } : [])),
  );
  const attached = (pods) =>
    new Set(pods.flatMap(({ disks }) => disks.flatMap((disk) => (disk.node ? [] : disk.name)))).size;
  const here = placed.filter((other) => other.node === node);
  if (node.hasDriver && attached([...here, pod]) > Math.max(node.limit, attached(here))) return false;

  const isNear = (other, key) => domainOf(other.node, key) === domainOf(node, key);
  const repels = (one, other, near) =>
    one.rules.some(({ kind, key, app }) => kind === 'anti-affinity' && app === other.name && isNear(near, key));
  if (placed.some((other) => repels(app, other.app, other) || repels(other.app, app, other))) return false;

  const joins = app.rules.filter(({ kind }) => kind === 'affinity');
  const partners = placed.filter((other) => joins.every((rule) => rule.app === other.app.name));
  const isFirst = partners.length === 0 && joins.every((rule) => rule.app === app.name);
  if (!isFirst && !joins.every(({ key }) => partners.some((other) => isNear(other, key)))) return false;

  return app.rules.every(({ kind, key, maxSkew, honoursTaints }) => {
    if (kind !== 'spread') return true;
    const counted = nodes.filter((each) => isSelected(each) && (!honoursTaints || isOpen(each)));
    const countAround = (each) =>
      placed.filter(
        (other) =>
          other.app === app && counted.includes(other.node) && domainOf(other.node, key) === domainOf(each, key),
      ).length;
    return countAround(node) + 1 - Math.min(...counted.map(countAround)) <= maxSkew;
  });
}

/** Each pod's node before the drain. A pod that finds none has no entry. */
export function placeAtRandom(random, drain) {
  const at = {};
  for (const app of drain.apps) {
    for (const pod of app.pods) {
      const nodes = drain.nodes.filter((node) => admits(drain, drain.nodes, [], at, app, pod, node));
      const good = nodes.filter((node) => canStart(pod, app, (name) => (name === pod.name ? node : at[name])));
      if (good.length > 0) at[pod.name] = random.pick(good);
    }
  }
  return at;
}

/** For each state in which the drain can end, the evicted pods with volumes that do not run. */
export function endings(drain, before) {
  const { leaving, action, added } = drain;
  const pods = drain.apps.flatMap((app) => app.pods.map((pod) => ({ app, pod })));
  const evicted = pods.filter(({ pod }) => pod.disks.length > 0 && leaving.includes(before[pod.name]));
  const [seen, found] = [new Set(), []];
  (function play(at, nodes) {
    const state = `${nodes.length} ${pods.map(({ pod }) => at[pod.name]?.name)}`;
    if (seen.has(state)) return;
    seen.add(state);
    const moves = pods.flatMap(({ app, pod }) => {
      if (at[pod.name]) return leaving.includes(at[pod.name]) ? [[pod.name, undefined]] : [];
      return nodes.filter((node) => admits(drain, nodes, leaving, at, app, pod, node)).map((node) => [pod.name, node]);
    });
    for (const [name, node] of moves) play({ ...at, [name]: node }, nodes);
    const toDelete = action === 'remove' && nodes.includes(leaving[0]);
    if (toDelete && moves.every(([, node]) => node))
      play(
        at,
        nodes.filter((node) => !leaving.includes(node)),
      );
    if (!toDelete && moves.length === 0)
      found.push(evicted.filter(({ app, pod }) => !canStart(pod, app, (name) => at[name])).map(({ pod }) => pod.name));
  })(before, [...drain.nodes, ...added]);
  return found;
}
