import jsonPatch from 'fast-json-patch';
import supertest from 'supertest';
import { groupOf, viewKind } from '../../webhook/cluster/kinds.js';
import { ClusterStore } from '../../webhook/cluster/store.js';
import { parseConfig } from '../../webhook/config.js';
import { Engine } from '../../webhook/engine/engine.js';
import { createApp } from '../../webhook/server/app.js';
import { namespace } from './objects.js';

/** As it would arrive over the wire: no undefined fields, and nothing shared. */
export const asJson = (value) => JSON.parse(JSON.stringify(value));

export function fill(store, objects) {
  for (const object of asJson(objects).flat(Infinity))
    store.tables[viewKind(object.apiVersion, object.kind)].put(object);
  return store;
}

export const storeOf = (objects) => fill(new ClusterStore(), [namespace('default'), objects]);

/** A CREATE, or an UPDATE if `oldObject` is given. */
export function reviewOf(object, overrides = {}) {
  const request = {
    uid: 'review-1',
    operation: overrides.oldObject ? 'UPDATE' : 'CREATE',
    kind: { group: groupOf(object.apiVersion), version: 'v1', kind: object.kind },
    namespace: object.metadata?.namespace,
    object,
    ...overrides,
  };
  return asJson({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request });
}

export const patchOf = (response) => (response.patch ? JSON.parse(Buffer.from(response.patch, 'base64')) : []);

/** As in the API server, a patch that does not fit throws, and `__proto__` is a key like any other. */
export function applyPatch(object, patch) {
  const [validate, inPlace, banProtoKey] = [true, true, false];
  return jsonPatch.applyPatch(asJson(object), patch, validate, inPlace, banProtoKey).newDocument;
}

export const idsOf = (messages) => [...new Set(messages.map((message) => /\[([^\]]+)\]$/.exec(message)[1]))];

export const engineOver = (objects, config?, env?) => new Engine({ store: storeOf(objects) }, parseConfig(config, env));

/** The app over a cluster of these objects, driven with supertest. `source` replaces or adds to that cluster. */
export function webhookOver(objects, config = {}, { env, source, ...appOptions } = {}) {
  const cluster = source?.store ? source : { store: storeOf(objects), ...source };
  const engine = new Engine(cluster, parseConfig(config, env));
  const app = createApp({ engine, ...appOptions });
  const call = async (hook, object, overrides) =>
    (await supertest(app).post(`/${hook}`).send(reviewOf(object, overrides)).expect(200)).body.response;

  return {
    app,
    engine,
    store: cluster.store,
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
