// Serves the synthetic cluster over list, watch and get, since a real etcd would need the whole machine for it.
// It runs as a process of its own, and its parent sends it commands.
import { createServer } from 'node:https';
import { times } from '../../test/support/objects.js';
import { KINDS } from '../../webhook/view/index.js';
import { ADAPTERS } from '../../webhook/workloads/index.js';
import { CLAIMS_PER_NODE, resourcesOf, runningPod } from './cluster.js';

const TICK_MS = 20;
const SHORT_LIVED = 500;

const { nodes, claims, podPadding } = JSON.parse(process.argv[2]);
const resources = resourcesOf(nodes, claims);
// Rendered once, so that a list costs this process next to nothing and the benchmark measures Stowage.
const EMPTY = [
  'finished pods',
  'validatingwebhookconfigurations',
  ...[...KINDS, ...ADAPTERS].flatMap(({ plural, isCustom }) => (isCustom ? [] : plural)),
];
const rendered = new Map(EMPTY.map((plural) => [plural, []]));
const byName = new Map();
for (const [plural, [count, make]] of Object.entries(resources)) {
  const items = times(count, (i) => {
    const object = make(i);
    if (plural === 'pods' && podPadding) object.spec.containers[0].args = ['x'.repeat(podPadding)];
    const item = Buffer.from(`,${JSON.stringify(object)}`);
    if (plural !== 'pods') byName.set(`${plural}/${object.metadata.name}`, item.subarray(1));
    return item;
  });
  rendered.set(plural, items);
}

const watches = new Map();
const expired = new Set();
let [version, oldestVersion] = [1, 1];

function list(plural, query, res) {
  const items = rendered.get(plural);
  const from = Number(query.get('continue') ?? 0);
  const to = from + Number(query.get('limit'));
  const metadata = { resourceVersion: String(version), continue: to < items.length ? String(to) : undefined };
  const page = Buffer.concat(items.slice(from, to)).subarray(1);
  res.end(Buffer.concat([Buffer.from(`{"metadata":${JSON.stringify(metadata)},"items":[`), page, Buffer.from(']}')]));
  if (!metadata.continue && expired.delete(plural) && expired.size === 0) process.send('relisted');
}

function watch(plural, query, res) {
  if (Number(query.get('resourceVersion')) < oldestVersion) return res.writeHead(410).end();
  res.flushHeaders();
  watches.set(plural, res);
  setTimeout(() => res.end(), Number(query.get('timeoutSeconds')) * 1000);
}

function answer(req, res) {
  const { pathname, searchParams: query } = new URL(req.url, 'https://bench');
  const path = pathname.split('/');
  const plural = query.get('fieldSelector')?.includes('status.phase!=Running') ? 'finished pods' : path.at(-1);
  const found = byName.get(path.slice(-2).join('/'));
  if (req.method === 'POST') req.resume().on('end', () => res.writeHead(201).end('{}'));
  else if (found) res.end(found);
  else if (pathname === '/apis') res.end('{"groups":[]}');
  else if (!rendered.has(plural)) res.writeHead(404).end();
  else (query.has('watch') ? watch : list)(plural, query, res);
}

function emit(plural, type, object) {
  object.metadata.resourceVersion = String(++version);
  const res = watches.get(plural);
  if (res && !res.writableEnded) res.write(`${JSON.stringify({ type, object })}\n`);
  else backlog.push([plural, type, object]);
}

let backlog = [];
let step = 0;

/** Ten events: a pod with its storage comes and an older one goes, a node reports, and now and then one is replaced. */
function churn() {
  const born = nodes * CLAIMS_PER_NODE * 10 + step++;
  const lifecycle = (type, i) => {
    for (const plural of ['persistentvolumeclaims', 'persistentvolumes', 'volumeattachments']) {
      emit(plural, type, resources[plural][1](i));
    }
    emit('pods', type, runningPod(i, nodes, true));
  };
  lifecycle('ADDED', born);
  lifecycle('DELETED', born - SHORT_LIVED);
  emit('pods', 'MODIFIED', runningPod((step * 31) % resources.pods[0], nodes));
  const extraNode = nodes + Math.floor(step / 10);
  if (step % 10 === 0) emit('nodes', 'ADDED', resources.nodes[1](extraNode));
  else if (step % 10 === 1) emit('nodes', 'DELETED', resources.nodes[1](extraNode - 3));
  else emit('nodes', 'MODIFIED', resources.nodes[1](step % nodes));
}

let timer;
const commands = {
  listen(keyPair) {
    const server = createServer({ ...keyPair, keepAliveTimeout: 0 }, answer);
    server.listen(0, '127.0.0.1', () => process.send(server.address().port));
  },
  relist() {
    oldestVersion = ++version;
    for (const plural of watches.keys()) expired.add(plural);
    for (const res of watches.values()) res.end(`${JSON.stringify({ type: 'ERROR', object: { code: 410 } })}\n`);
  },
  /** Answers with the number of events so far. */
  churn(eventsPerSecond) {
    clearInterval(timer);
    const [started, firstStep] = [performance.now(), step];
    timer = setInterval(() => {
      const waiting = backlog;
      backlog = [];
      for (const event of waiting) emit(...event);
      while ((step - firstStep) * 10 < ((performance.now() - started) / 1000) * eventsPerSecond) churn();
    }, TICK_MS);
    process.send(step * 10);
  },
};
process.on('message', ([command, argument]) => commands[command](argument)).once('disconnect', () => process.exit());
process.send('rendered');
