// The ways to run an input through Stowage. Each gives an example: the objects, and a function that returns the findings.
import supertest from 'supertest';
import { judgeDrain, populationOf } from '../../webhook/commands/plan.js';
import { WaitingPodEvictor } from '../../webhook/controllers/waiting-pods.js';
import { applyMode, Engine, parseConfig, podSubject } from '../../webhook/engine/index.js';
import { referenceOf, typeOf } from '../../webhook/kube/index.js';
import { formatFinding } from '../../webhook/outputs/messages.js';
import { createLearner, planMoves } from '../../webhook/rules/index.js';
import { createApp } from '../../webhook/server/app.js';
import { AcceptedPaths } from '../../webhook/server/paths.js';
import { Inventory } from '../../webhook/sources/index.js';
import { ATTACHMENTS, NODES } from '../../webhook/view/index.js';
import { findAdapter } from '../../webhook/workloads/index.js';
import { laggingSource } from '../support/lagging.js';
import { binding, namespace } from '../support/objects.js';
import { applyPatch, asJson, evictionOf, fill, idsOf, reviewOf, viewOf } from '../support/webhook.js';
import { NOW } from './inputs.js';

const ENV = { STOWAGE_IMAGE: 'example.test/stowage:1' };

const flat = (...objects) => asJson(objects).flat(Infinity);
const referenceTo = (object) => referenceOf(typeOf(object), object.metadata.name, object.metadata.namespace);
const atFixedTime = (view) => Object.assign(view, { takenAt: NOW });

function engineOver(objects, { config, faults } = {}) {
  const settings = parseConfig(config, ENV);
  return new Engine({ view: atFixedTime(viewOf(objects, settings)), ...faults }, settings);
}

/** `label` is for the page, where the finding's severity does not say how a user meets it. */
function example(subject, cluster, find, label?) {
  const run = async () => (await find()).map((finding) => ({ ...finding, message: formatFinding(finding) }));
  return { subject: asJson(subject), cluster: flat(namespace('default'), cluster), label, run };
}

/** The object is created. `faults` replace parts of the engine's source. */
export const admitted = (object, cluster, options?) =>
  example(object, cluster, async () => (await engineOver(cluster, options).admit(reviewOf(object).request)).findings);

/** Someone deletes the claim. */
export function deleted(claim, cluster) {
  const { request } = reviewOf(claim, { operation: 'DELETE', object: null, oldObject: claim });
  return example(claim, cluster, async () => (await engineOver([cluster, claim]).validate(request)).findings);
}

/** `check` compares the manifest with the stored object. */
export const changed = (applied, stored, cluster) =>
  example(
    applied,
    cluster,
    async () => {
      const change = { stored: asJson(stored), applied: asJson(applied), annotations: {} };
      return (await engineOver(cluster).judge({ type: 'change', object: referenceTo(applied), ...change })).findings;
    },
    'fails check',
  );

/** The object as the mutating webhook left it, for the examples in which the cluster changes afterwards. */
export async function patched(object, cluster, options?) {
  const { patch } = await engineOver(cluster, options).mutate(reviewOf(object).request);
  return applyPatch(object, patch);
}

/** The scheduler binds the pod to the node. */
export function bound(pod, nodeName, cluster, options?) {
  const { request } = reviewOf(binding(pod.metadata.name, nodeName), { subResource: 'binding' });
  const find = async () => (await engineOver([cluster, pod], options).validate(request)).findings;
  return example(pod, cluster, find, 'refused binding');
}

/** The cause that `explain` names for a pod that exists. */
export const explained = (pod, cluster, options?) =>
  example(pod, cluster, async () => {
    const subject = { type: 'stored pod', isStored: true, object: referenceTo(pod), pod: asJson(pod) };
    const { cause } = await engineOver([cluster, pod], options).judge(subject);
    return cause ? [cause] : [];
  });

/** The same for a claim or a volume, which is the last of the objects. */
export function explainedStorage(objects, cluster = []) {
  const object = flat(objects).at(-1);
  return example(object, [cluster, objects], async () => {
    const type = object.kind === 'PersistentVolume' ? 'volume' : 'claim';
    const { cause } = await engineOver([cluster, objects]).judge({ type, isStored: true, object: referenceTo(object) });
    return cause ? [cause] : [];
  });
}

/** The same for a workload whose one pod is missing. */
export const explainedWorkload = (manifest, cluster) =>
  example(manifest, cluster, async () => {
    const [object, adapter] = [referenceTo(manifest), findAdapter(typeOf(manifest), parseConfig())];
    const subject = { type: 'workload', isStored: true, object, adapter, manifest: asJson(manifest), missingPods: 1 };
    const { cause } = await engineOver(cluster).judge(subject);
    return cause ? [cause] : [];
  });

/** `plan` for node a, which has this pod. */
export function planned(action, pod, cluster) {
  function find() {
    const {
      cluster: { view },
      config,
      settings,
    } = engineOver([cluster, pod]);
    const inventory = new Inventory(config);
    flat(cluster, pod).forEach(inventory.add);
    const drain = { nodeNames: ['a'], isRemoval: action === 'remove', population: populationOf(inventory, view, {}) };
    return judgeDrain(drain, view, settings).findings;
  }
  return example(pod, cluster, find, 'named by plan');
}

/** A person evicts the pod. */
export function evicted(pod, cluster) {
  const faults = { find: ({ kind }) => (kind === 'Pod' ? asJson(pod) : undefined) };
  const { request } = evictionOf(pod.metadata.name);
  return example(pod, cluster, async () => (await engineOver([cluster, pod], { faults }).validate(request)).findings);
}

/** One sweep over the waiting pods, against an API server that has the pod and its controller, if it has one. */
export function swept(pod, cluster, controller?) {
  async function find() {
    const [source, findings] = [laggingSource([cluster, pod], [cluster, pod]), []];
    const client = { request: async () => asJson(pod), find: async () => asJson(controller) };
    await new WaitingPodEvictor({
      cluster: { ...source, view: atFixedTime(source.view), client, staleness: () => undefined },
      config: parseConfig(),
      log: console,
      onFinding: (_, finding) => findings.push(finding),
    }).sweep();
    return findings;
  }
  return example(pod, [cluster, controller ?? []], find, controller ? undefined : 'Event');
}

/** A pod whose attach was refused is given another place. The Event goes on its controller. */
export const moved = (pod, cluster, controller) =>
  example(pod, [cluster, controller], () => {
    const view = atFixedTime(viewOf([cluster, pod]));
    const finding = planMoves(view)(podSubject({ namespace: 'default', view, config: parseConfig() }, asJson(pod)));
    return finding ? [applyMode(finding, 'enforce', referenceTo(controller))] : [];
  });

/** The attachment changes to this, and a minute passes. */
export const watched = (attachment, cluster) =>
  example(attachment, cluster, () => {
    const view = atFixedTime(viewOf(cluster));
    const learner = createLearner(view, parseConfig(), true);
    view.table(ATTACHMENTS).listeners.push(learner.observe);
    fill(view, [attachment]);
    learner.updates();
    view.takenAt += 60_000;
    return learner
      .updates()
      .map(({ nodeName, finding }) => applyMode(finding, 'enforce', referenceOf(NODES, nodeName)));
  });

/** The review is sent without the secret path. Such a caller gets a message, and the engine makes no finding. */
export function sentByStranger(object) {
  async function run() {
    const app = createApp(engineOver([]), undefined, { paths: new AcceptedPaths(), countUnknown() {} });
    const { body } = await supertest(app).post('/').send(reviewOf(object));
    return body.response.warnings.map((message) => ({ id: idsOf([message])[0], message }));
  }
  return { subject: object, cluster: [], run };
}
