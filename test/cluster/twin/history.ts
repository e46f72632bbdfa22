import { seeded } from '../../support/random.js';
import { ATTACH_PLOTS } from './attach-plots.js';
import { DRIVERS } from './drivers.js';
import { PLOTS, TIERS, ZONES } from './plots.js';
import { firstWorld, worldAfter } from './world.js';

const PLOTS_PER_HISTORY = 7;
/** Two histories in a row of this many have an attacher: one for each kind of counts. */
const CYCLE = 8;

function randomNodes(random) {
  const counts = { small: random.between(1, 2), large: random.between(5, 7) };
  const types = ['small', 'large', 'small', ...(random.chance(0.5) ? [random.pick(['small', 'large'])] : [])];
  const nodes = types.map((type, i) => ({ type, count: counts[type], zone: ZONES[i] ?? random.pick(ZONES) }));
  if (random.chance(0.6)) {
    // Nodes of one type can differ in their counts, as when their drivers have different settings.
    const type = random.pick(['large', 'large', 'small']);
    nodes.push({ type, count: counts.large, zone: random.pick(ZONES), reserved: random.chance(0.7) });
  }
  return Object.fromEntries(nodes.map((node, i) => [`n${i}`, { ...node, tier: random.pick(TIERS) }]));
}

/** Another plot may have deleted the node that a step is about, or brought it back. */
function isPossible({ nodes }, step) {
  if (step.do === 'addNode') return !nodes[step.node];
  if (step.do === 'deleteNode' && Object.keys(nodes).length <= 2) return false;
  return !step.node || step.node in nodes;
}

function interleavedPlots(random, world) {
  const stage = { random, world };
  const plots = random.some(PLOTS, PLOTS_PER_HISTORY).map((plot, i) => plot(stage, `w${i}`));
  const steps = [];
  while (plots.length > 0) {
    const index = random.between(0, Math.min(1, plots.length - 1));
    const { done, value: step } = plots[index].next();
    if (done) plots.splice(index, 1);
    if (done || !isPossible(stage.world, step)) continue;
    // A hurried step is followed by the next before the twins have settled.
    steps.push(random.chance(0.2) ? { ...step, hurried: true } : step);
    stage.world = worldAfter(stage.world, step);
  }
  return steps;
}

function placementHistory(random, common) {
  const start = {
    ...common,
    nodes: randomNodes(random),
    // Where counts are immutable, CSINodes that are older than Stowage have no cap, which leaves the limit to the binding guard.
    declared: random.chance(0.4) ? { type: 'large', max: 3, nodesAreOlder: random.chance(0.5) } : undefined,
  };
  const steps = interleavedPlots(random, firstWorld(start));
  const outage = Math.floor(steps.length / 2) + random.between(-1, 1);
  steps.splice(outage + random.between(0, 2), 0, { do: 'startStowage' });
  steps.splice(outage, 0, { do: 'killStowage' });
  return { ...start, steps };
}

/** These are few, so their plots come in turn and not by chance. The outage falls between the two. */
function attachHistory(random, common) {
  const turn = Math.floor(common.seed / CYCLE);
  const inTurn = (items, offset) => items[(turn + offset) % items.length];
  const [first, second] = [0, ATTACH_PLOTS.length / 2].map((offset) => {
    const plot = inTurn(ATTACH_PLOTS, offset);
    return plot({ random }, plot.name);
  });
  const steps = [...first, { do: 'killStowage' }, { do: 'startStowage' }, ...second];
  return { ...common, nodes: {}, driver: inTurn(Object.keys(DRIVERS), (common.seed % 2) * 2), steps };
}

/** Nodes, perhaps a declared limit, and steps, which all depend on nothing but the seed. */
export function historyOf(seed) {
  const random = seeded(`twin ${seed}`);
  const common = { seed, id: `h${seed}`, hasMutableCounts: seed % 2 === 0, firstReplica: random.between(0, 1) };
  return seed % CYCLE < 2 ? attachHistory(random, common) : placementHistory(random, common);
}

export function describeHistory({ nodes, declared, driver, hasMutableCounts, steps }, stepsPlayed) {
  const brief = (value) => JSON.stringify(value).replaceAll('"', '').replaceAll(',', ', ');
  return [
    `${hasMutableCounts ? 'mutable' : 'immutable'} counts${driver ? `, and an attacher for ${driver}` : ''}`,
    ...Object.entries(nodes).map(([name, node]) => `node ${name} ${brief(node)}`),
    ...(declared ? [`declared ${brief(declared)}`] : []),
    ...steps.slice(0, stepsPlayed).map(({ do: action, ...rest }, i) => `${i + 1}. ${action} ${brief(rest)}`),
  ].join('\n');
}
