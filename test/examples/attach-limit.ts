import { EBS_IS_FULL } from '../support/attach-errors.js';
import { autoscalerStatus, karpenterPool } from '../support/autoscalers.js';
import {
  boundClaim,
  claimTemplates,
  csiDriver,
  csiNode,
  EBS,
  ephemerals,
  node,
  nodeTaking,
  pod,
  times,
  workload,
} from '../support/objects.js';
import { data, dataOn, db, filling, fullNode, gp3, m5, OF_STATEFUL_SET, secondsAgo, startingOnA } from './inputs.js';
import { unplaced } from './inputs.js';
import { admitted, bound, explained, moved, patched, swept, watched } from './ways.js';

const needing = (count, options?) => pod('db-0', { volumes: ephemerals(count), ...options });
const limitOf = (max) => ({ config: { limits: [{ driver: EBS, max }] } });

const d3 = (name, count = 2) => nodeTaking(name, count, { type: 'd3.8xlarge' });
const cappedAt3 = [node('a'), await patched(csiNode('a', { [EBS]: 25 }), [node('a')], limitOf(3))];
const refused = (seconds) =>
  dataOn('a', { attached: false, attachError: { message: EBS_IS_FULL, time: secondsAgo(seconds) } });

export const ATTACH_LIMIT = {
  'attach-limit/exceeded': admitted(needing(30), [gp3, m5('a')]),
  'attach-limit/steered': admitted(needing(4), [gp3, m5('a'), d3('b')]),
  'attach-limit/avoided': admitted(db(OF_STATEFUL_SET), [data, fullNode, m5('b')]),
  'attach-limit/some-too-small': admitted(workload('DaemonSet', 'cache', { pod: { volumes: ephemerals(4) } }), [
    gp3,
    m5('a'),
    d3('b'),
  ]),
  'attach-limit/unknown-limit': admitted(needing(30), [gp3, node('a', { type: 'm5.large' })]),
  'attach-limit/above-catalog': admitted(needing(4), [gp3, d3('a', 25)]),
  'attach-limit/open-pool': admitted(needing(30), [gp3, karpenterPool('default', [])]),
  'attach-limit/unseen-pool': admitted(needing(30), [gp3, m5('a'), autoscalerStatus({ small: [1, 5], big: [0, 2] })]),
  'attach-limit/no-target': admitted(needing(1), [
    gp3,
    csiDriver(EBS, { preventPodSchedulingIfMissing: true }),
    m5('a', { taints: [{ key: 'gpu', effect: 'NoSchedule' }] }),
    node('b'),
    csiNode('b', {}),
  ]),
  'attach-limit/no-room': admitted(needing(1), [gp3, m5('a'), filling('a', 24), data, dataOn('a')]),
  'attach-limit/replicas': admitted(workload('StatefulSet', 'db', { replicas: 40, templates: claimTemplates(1) }), [
    gp3,
    m5('a'),
  ]),
  'attach-limit/missing-claims': admitted(db(), [gp3, m5('a')]),
  'attach-limit/missing-claims-exceed': admitted(db({ claims: times(30, (i) => `data-${i}`) }), [gp3, m5('a')]),
  'attach-limit/outdated-cap': admitted(needing(4), [gp3, cappedAt3]),
  'attach-limit/capped': admitted(csiNode('a', { [EBS]: 25 }), [node('a')], limitOf(3)),
  'attach-limit/learned': watched(refused(0), [
    nodeTaking('a', 39),
    filling('a', 26),
    data,
    startingOnA,
    dataOn('a', { attached: false }),
  ]),
  'attach-limit/attach-refused': explained(startingOnA, [data, fullNode, m5('b'), refused(40)]),
  'attach-limit/behind-cap': explained(
    unplaced(db(), '0/1 nodes are available: 1 node(s) exceed max volume count.'),
    [data, cappedAt3, filling('a', 3)],
    limitOf(3),
  ),
  'attach-limit/evicted': moved(startingOnA, [data, fullNode, m5('b'), refused(40)], workload('StatefulSet', 'db')),
  'attach-limit/stale-exclusion': swept(
    await patched(needing(4), [gp3, m5('a'), nodeTaking('b', 2, { type: 'm6i.large' })]),
    [gp3, m5('a'), nodeTaking('c', 25, { type: 'm6i.large' }), times(4, (i) => boundClaim(`db-0-scratch${i}`))],
  ),
  'attach-limit/node-full': bound(db(), 'a', [data, m5('a'), filling('a', 20)], limitOf(20)),
};
