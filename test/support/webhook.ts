import jsonPatch from 'fast-json-patch';
import supertest from 'supertest';
import { Engine, parseConfig } from '../../webhook/engine/index.js';
import { typeOf } from '../../webhook/kube/index.js';
import { createApp } from '../../webhook/server/app.js';
import { WritableView } from '../../webhook/view/index.js';
import { namespace } from './objects.js';

/** As it would arrive over the wire: no undefined fields, and nothing shared. */
export const asJson = (value) => JSON.parse(JSON.stringify(value));

export function fill(view, objects) {
  for (const object of asJson(objects).flat(Infinity))
    if (!view.put(object)) throw new Error(`the view keeps no ${object.kind}`);
  return view;
}

export const viewOf = (objects, config = parseConfig()) =>
  fill(new WritableView(config), [namespace('default'), objects]);

/** A CREATE, or an UPDATE if `oldObject` is given. */
export function reviewOf(object, overrides = {}) {
  const request = {
    uid: 'review-1',
    operation: overrides.oldObject ? 'UPDATE' : 'CREATE',
    kind: { ...typeOf(object), version: 'v1' },
    namespace: object.metadata?.namespace,
    object,
    ...overrides,
  };
  return asJson({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request });
}

export const evictionOf = (name, deleteOptions?) =>
  reviewOf(
    { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace: 'default' }, deleteOptions },
    { name, subResource: 'eviction', dryRun: false },
  );

export const patchOf = (response) => (response.patch ? JSON.parse(Buffer.from(response.patch, 'base64')) : []);

/** As in the API server, a patch that does not fit throws, and `__proto__` is a key like any other. */
export function applyPatch(object, patch) {
  const [validate, inPlace, banProtoKey] = [true, true, false];
  return jsonPatch.applyPatch(asJson(object), patch, validate, inPlace, banProtoKey).newDocument;
}

export const idsOf = (messages) => [...new Set(messages.map((message) => /\[([^\]]+)\]$/.exec(message)[1]))];

export const engineOver = (objects, config?, env?) => new Engine({ view: viewOf(objects) }, parseConfig(config, env));

/** The app over a cluster of these objects, driven with supertest. `source` replaces or adds to that cluster. */
export function webhookOver(objects, config = {}, { env, source, observe } = {}) {
  const settings = parseConfig(config, env);
  const cluster = source?.view ? source : { view: viewOf(objects, settings), ...source };
  const engine = new Engine(cluster, settings);
  const app = createApp(engine, observe);
  const call = async (hook, object, overrides) =>
    (await supertest(app).post(`/${hook}`).send(reviewOf(object, overrides)).expect(200)).body.response;

  return {
    app,
    engine,
    view: cluster.view,
    mutate: (object, overrides?) => call('mutate', object, overrides),
    validate: (object, overrides?) => call('validate', object, overrides),
    /** Both hooks, as the API server calls them. */
    async admit(object, overrides?) {
      const mutated = await call('mutate', object, overrides);
      const patch = patchOf(mutated);
      const patched = applyPatch(object, patch);
      const { allowed, status, warnings = [] } = await call('validate', patched, overrides);
      const all = [...new Set([...(mutated.warnings ?? []), ...warnings])];
      return { allowed, denial: status?.message, warnings: all, ids: idsOf(all), patch, object: patched };
    },
  };
}

export const recordOf = (object) => JSON.parse(object.metadata.annotations['stowage.dev/patched']);

/** What the rules say of an object, without HTTP: the IDs of its denials and warnings, and their messages. */
export async function judge(objects, object, config?, overrides?) {
  const { findings, isUnchecked } = await engineOver(objects, config).admit(reviewOf(object, overrides).request);
  if (isUnchecked) throw new Error(findings.map(({ text }) => text).join());
  const said = findings.filter(({ severity }) => severity !== 'patch');
  return {
    ids: said.map(({ id, effect }) => (effect === 'denied' ? `${id}!` : id)),
    messages: said.map(({ text, remedy }) => `${text} ${remedy}`),
  };
}
