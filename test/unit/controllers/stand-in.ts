import { onTestFinished, vi } from 'vitest';
import { ApiClient } from '../../../webhook/client/client.js';
import { ApiError } from '../../../webhook/client/index.js';
import { parseConfig } from '../../../webhook/engine/index.js';
import { LiveReader } from '../../../webhook/sources/live-reader.js';
import { EBS, namespace, pluralOf } from '../../support/objects.js';
import { asJson, viewOf } from '../../support/webhook.js';

export const withMetadata = (object, fields) => ({ ...object, metadata: { ...object.metadata, ...fields } });

function pathTo({ apiVersion, kind, metadata: { namespace, name } }) {
  const scope = namespace ? `/namespaces/${namespace}` : '';
  return `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}${scope}/${pluralOf(kind)}/${name}`;
}

/** `pods/a` in the default namespace, and `team/pods/a` in another. */
const shorten = (path) =>
  path.replace(/^\/(api|apis\/[^/]+)\/[^/]+\//, '').replace(/^namespaces\/(default\/|(?=.+\/))/, '');

/** An API server in memory, with resource versions and preconditions. It is its own client. */
export class StandInApi extends ApiClient {
  objects = new Map();
  /** Every request, even a refused one. */
  requests = [];
  /** The changes that were made, as `PUT csinodes/a`. */
  writes = [];
  hasImmutableCounts = false;
  private version = 0;
  private scripts = [];

  constructor(...objects) {
    super({ getCurrentCluster: () => undefined });
    this.put(objects);
  }

  put(...objects) {
    for (const object of asJson(objects).flat(Infinity)) {
      const { uid = `uid-${object.metadata.name}` } = object.metadata;
      this.objects.set(pathTo(object), withMetadata(object, { uid, resourceVersion: String(++this.version) }));
    }
  }

  get = (end) => [...this.objects].find(([path]) => path.endsWith(`/${end}`))?.[1];
  remove = (end) => this.objects.delete(pathTo(this.get(end)));
  sent = (line) => this.requests.filter((each) => each.line === line);
  countOn = (name) => this.get(`csinodes/${name}`).spec.drivers.find((each) => each.name === EBS).allocatable.count;

  /** Runs just before the next such requests are served. */
  before(line, happen, times = 1) {
    this.scripts.push({ line, happen, times });
  }

  fail(line, status, { times = 1, message = 'refused' } = {}) {
    this.before(line, () => refuse(status, message), times);
  }

  async request(method, path, { body, query, contentType } = {}) {
    // Lets concurrent callers take turns.
    await Promise.resolve();
    const line = `${method} ${shorten(path)}`;
    this.requests.push({ line, body, query, contentType });
    this.scripts.find((each) => each.line === line && each.times-- > 0)?.happen();
    if (method === 'GET') return asJson(this.objects.get(path) ?? this.collection(path, query));
    const write = this.prepare(method, path, body && asJson(body));
    if (query?.dryRun) return body;
    write();
    this.writes.push(line);
    return asJson(this.objects.get(path) ?? {});
  }

  async list(path, options, visit) {
    (await this.request('GET', path, options)).items.forEach((item) => visit(item));
    return { resourceVersion: String(this.version) };
  }

  private collection(path, { labelSelector, fieldSelector } = {}) {
    if (!/\/(csinodes|resourcequotas|\w*reports)$/.test(path)) refuse(404);
    const has = (selector, fields) => (selector?.split(',') ?? []).every((each) => fields.includes(each));
    const items = [...this.objects].flatMap(([key, object]) => {
      const { name, labels = {} } = object.metadata;
      const isInside = [key, key.replace(/\/namespaces\/[^/]+/, '')].includes(`${path}/${name}`);
      const pairs = Object.entries(labels).map((pair) => pair.join('='));
      return isInside && has(labelSelector, pairs) && has(fieldSelector, [`metadata.name=${name}`]) ? object : [];
    });
    return { items };
  }

  private prepare(method, path, body) {
    const isEviction = path.endsWith('/eviction');
    if (method === 'POST' && !isEviction) return this.objects.has(pathTo(body)) ? refuse(409) : () => this.put(body);
    const key = path.replace(/\/(eviction|status)$/, '');
    const stored = this.objects.get(key) ?? refuse(404);
    const expected = (isEviction ? body.deleteOptions?.preconditions : body?.metadata) ?? {};
    if (['uid', 'resourceVersion'].some((field) => expected[field] && expected[field] !== stored.metadata[field]))
      refuse(409);
    if (isEviction || method === 'DELETE') return () => this.objects.delete(key);
    if (method === 'PATCH') {
      const annotations = { ...stored.metadata.annotations, ...body.metadata.annotations };
      return () => this.put(withMetadata(stored, { annotations }));
    }
    const countsOf = ({ spec }) => String(spec?.drivers?.map((each) => each.allocatable?.count));
    if (this.hasImmutableCounts && countsOf(body) !== countsOf(stored)) refuse(422);
    return () => this.put(body);
  }
}

function refuse(status, message = 'refused') {
  throw new ApiError(status, message);
}

export const START = Date.parse('2026-01-01T12:00:00Z');
export const secondsAfterStart = (seconds) => new Date(START + seconds * 1000).toISOString();

/** What a controller runs on. Its clocks move only with `pass`, and its view only with `watch`. */
export function standInCluster(objects, settings = {}, env = {}) {
  const config = parseConfig(settings, env);
  const api = new StandInApi(namespace('default'), objects);
  const view = viewOf([], config);
  view.takenAt = START;
  // lru-cache keeps its own reference to `performance`, and its last reading until a timer fires.
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => view.takenAt - START + 1);
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  onTestFinished(() => (clock.mockRestore(), void vi.useRealTimers()));

  const [events, problems, seen] = [[], [], new WeakSet()];
  const note = (_, message) => problems.push(message);
  const cluster = {
    view,
    client: api,
    staleness: () => undefined,
    reader: () => new LiveReader(api, (read) => read(), 60_000, new Map()),
  };
  const onFinding = (about, { id, text }) => events.push({ on: `${about.kind}/${about.name}`, about, id, text });
  function watch(...changed) {
    api.put(changed);
    for (const object of api.objects.values()) if (!seen.has(object)) view.put((seen.add(object), object));
  }
  function pass(seconds) {
    view.takenAt += seconds * 1000;
    vi.advanceTimersByTime(seconds * 1000);
  }
  watch();
  const options = { cluster, config, log: { info() {}, warn: note, error: note }, onFinding };
  return { api, view, cluster, options, events, problems, watch, pass };
}
