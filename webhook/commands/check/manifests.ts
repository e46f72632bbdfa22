import { z } from 'zod';
import { isJudgedKind, notAlreadyIn, overallEffect, selectedLabels, whyNotCovered } from '../../engine/index.js';
import type { AppliedFinding, Config, Engine, Verdict } from '../../engine/index.js';
import { isSameType, labels, objectKey, referenceOf, ShapeError, typeOf, workloadKey } from '../../kube/index.js';
import type { KubeObject, ObjectReference, Resource } from '../../kube/index.js';
import { followsOtherPods } from '../../placement/index.js';
import type { Change } from '../../rules/index.js';
import { Applier, asClaimUpdate, asSubmitted, asUpdateOf, formatPlace, InputError } from '../../sources/index.js';
import { withAppliedFields, type Entry, type Place, type Visitor } from '../../sources/index.js';
import { appliedIdentity, isRelevant, keyOf, statedIdentity, storedKeyOf, trim } from '../../sources/trim.js';
import type { Identity, Namespaces } from '../../sources/trim.js';
import { isMap } from '../../util.js';
import { APPLIED_WORKLOADS, CLAIMS, findKind, SKIP, type View, type WritableView } from '../../view/index.js';
import { allAdapters, findAdapter, readWorkloads, TEMPLATE_HOLDERS } from '../../workloads/index.js';
import { findInManifest, type Checked, type Status } from './run.js';

/** An object that is judged only after every manifest has been applied to the view. */
interface Pending extends Entry {
  identity: Identity;
  object: KubeObject;
}

type Step = Checked | Pending;

export function isPending(step: Step): step is Pending {
  return !('status' in step);
}

function isClaimToReview({ status, identity }: Checked): boolean {
  return status === 'used' && identity?.kind === CLAIMS.kind;
}

const NO_VERDICT = { findings: [] };

/** Manifests as if they were applied together: some change the view, and the others are subjects. */
export class Manifests {
  /** The cluster's objects that a manifest may update, by key. */
  private readonly stored = new Map<string, KubeObject>();
  private readonly namesByKind = new Map<string, Set<unknown>>();

  /** The manifests that a workload could take its template from, by key. */
  private readonly templateHolders = new Map<string, KubeObject>();

  constructor(
    private readonly manifests: readonly (Entry | InputError)[],
    private readonly config: Config,
  ) {
    for (const manifest of manifests) {
      if (manifest instanceof InputError || !manifest.object) continue;
      const { kind, metadata, spec } = manifest.object;
      this.expect(kind, metadata);
      if (isMap(spec) && isMap(spec.workloadRef)) this.expect(String(spec.workloadRef.kind), spec.workloadRef);
      if (kind === 'PersistentVolume' && isMap(spec)) this.expect('PersistentVolumeClaim', spec.claimRef);
    }
  }

  /** The workload kinds that a manifest may update, or refer to. */
  workloadKinds(): Resource[] {
    return allAdapters(this.config).filter(({ kind }) => this.namesByKind.has(kind));
  }

  readonly find = ({ apiVersion = 'v1', ...reference }: ObjectReference): KubeObject | undefined => {
    const key = keyOf({ apiVersion, ...reference });
    return this.templateHolders.get(key) ?? this.stored.get(key);
  };

  /** Must be called for the cluster's objects before `applyTo` runs. */
  readonly visit: Visitor = (object) => {
    if (!isMap(object.metadata) || !this.namesByKind.get(object.kind)?.has(object.metadata.name)) return;
    const trimmed = trim(object, this.config);
    if (trimmed && isRelevant(trimmed, this.config))
      this.stored.set(storedKeyOf(trimmed), withAppliedFields(trimmed, object));
  };

  applyTo(view: WritableView, namespaces: Namespaces): Step[] {
    const applier = new Applier(view, new Map(this.stored));
    const context = { applier, namespaces, config: this.config, places: new Map<string, Place>() };
    const steps = this.manifests.map((manifest) => prepare(manifest, context));
    for (const { object } of this.manifests.filter((each): each is Entry => !(each instanceof InputError))) {
      if (!object || !TEMPLATE_HOLDERS.some((kind) => isSameType(kind, typeOf(object)))) continue;
      const identity = statedIdentity(object);
      const namespace = identity.namespace ?? namespaces.requested ?? namespaces.fallback ?? 'default';
      this.templateHolders.set(keyOf({ ...identity, namespace }), object);
    }
    applier.bindReserved();
    for (const step of steps.filter(isPending)) this.noteWorkloads(step, view);
    // Last, since the manifests may label their namespace.
    return steps.map((step) => this.unlessLeftOut(step, view));
  }

  /** Lets the rules see which other workloads are applied. One that cannot be read gets its error when it is judged. */
  private noteWorkloads({ object, identity: { namespace = '' } }: Pending, view: WritableView): void {
    const adapter = findAdapter(typeOf(object), this.config);
    for (const { pod, owner, replicas } of adapter?.schema.safeParse(object).success
      ? readWorkloads(adapter, object)
      : []) {
      const workload = workloadKey(namespace, owner);
      const claimNames =
        replicas === 0 ? [] : (pod.spec.volumes ?? []).flatMap((each) => each.persistentVolumeClaim?.claimName ?? []);
      view
        .table(APPLIED_WORKLOADS)
        .set(workload, { namespace, workload, claimNames, followsOtherPods: followsOtherPods({ pod }) });
    }
  }

  /** The API server sends an update when the object matches the selector before it, or after it. */
  private unlessLeftOut(step: Step, view: WritableView): Step {
    const { place, identity } = step;
    if (identity?.namespace === undefined || !(isPending(step) || isClaimToReview(step))) return step;
    const objects = isPending(step) ? [step.object, this.stored.get(keyOf(identity))].filter((each) => !!each) : [];
    const labelsOfEach = objects.map((each) => selectedLabels(each, this.config.objectSelector));
    const reasons = (objects.length > 0 ? labelsOfEach : [undefined]).map((labels) =>
      whyNotCovered(identity.namespace ?? '', labels, view, this.config),
    );
    if (reasons.includes(undefined)) return step;
    return { place, identity, status: 'not-checked', verdict: NO_VERDICT, reason: reasons[0] };
  }

  async judge(steps: Step[], engine: Engine, before: View): Promise<Checked[]> {
    const results: Checked[] = [];
    for (const step of steps) results.push(isPending(step) ? await this.admit(step, engine) : step);
    // Skip a claim's own finding if a pod's finding, which is more specific, already covers it.
    const isNew = notAlreadyIn(results.flatMap(({ verdict }) => verdict.findings));
    for (const [index, result] of results.entries()) {
      const { identity, manifest } = result;
      if (!identity || !manifest || !isClaimToReview(result)) continue;
      const object = referenceOf(CLAIMS, identity.name, identity.namespace);
      const stored = this.stored.get(keyOf(identity));
      const applied = stored && asClaimUpdate(stored, asSubmitted(manifest.object, identity));
      const refusals = await judgeChange(object, { stored, applied }, engine);
      const { findings } = await engine.judge({ type: 'claim', object, old: before.get(CLAIMS, objectKey(object)) });
      const verdict = { findings: [...refusals, ...findings.filter(isNew)] };
      if (verdict.findings.length === 0) continue;
      const inManifest = findInManifest(verdict, manifest.object, manifest.lineOf);
      results[index] = {
        ...result,
        status: statusOf(verdict),
        operation: stored ? 'UPDATE' : 'CREATE',
        verdict,
        inManifest,
      };
    }
    return results;
  }

  private expect(kind: string, reference: unknown): void {
    if (!isMap(reference) || reference.name === undefined) return;
    this.namesByKind.set(kind, (this.namesByKind.get(kind) ?? new Set()).add(reference.name));
  }

  private async admit({ place, identity, object, lineOf }: Pending, engine: Engine): Promise<Checked> {
    const oldObject = this.stored.get(keyOf(identity));
    const operation = oldObject ? 'UPDATE' : 'CREATE';
    const submitted = asSubmitted(object, identity);
    const applied = oldObject ? asUpdateOf(oldObject, submitted) : submitted;
    const { namespace, name } = identity;
    const admitted = await engine.admit({ operation, kind: typeOf(object), namespace, object: applied, oldObject });
    const change = { stored: admitted.isUnchecked ? undefined : oldObject, applied, manifest: submitted };
    const refusals = await judgeChange(referenceOf(typeOf(object), name, namespace), change, engine);
    const verdict = { ...admitted, findings: [...refusals, ...admitted.findings] };
    return {
      place,
      identity,
      status: statusOf(verdict),
      operation,
      verdict,
      inManifest: findInManifest(verdict, object, lineOf),
    };
  }
}

const annotated = z.object({ metadata: z.object({ annotations: labels.optional().catch(undefined) }).optional() });
const changedObject = annotated.extend({ spec: z.object({ template: annotated.optional() }).optional() });

/** What the API server itself will refuse, before it calls any webhook. */
async function judgeChange(
  object: ObjectReference,
  { stored, applied, manifest }: Partial<Change>,
  engine: Engine,
): Promise<AppliedFinding[]> {
  if (!stored || !applied) return [];
  const { metadata: { annotations = {} } = {}, spec } = changedObject.safeParse(applied).data ?? {};
  const skip = (spec?.template?.metadata?.annotations ?? annotations)[SKIP];
  return (await engine.judge({ type: 'change', object, stored, applied, manifest, annotations, skip })).findings;
}

function statusOf(verdict: Verdict): Status {
  const effect = overallEffect(verdict);
  return effect === 'denied' ? effect : effect === 'unchecked' ? 'error' : 'admitted';
}

interface ApplyContext {
  applier: Applier;
  namespaces: Namespaces;
  config: Config;
  /** Where each object so far is defined, by key. */
  places: Map<string, Place>;
}

function prepare(manifest: Entry | InputError, { applier, namespaces, config, places }: ApplyContext): Step {
  const { place } = manifest;
  if (manifest instanceof InputError) return { place, status: 'error', verdict: NO_VERDICT, reason: manifest.reason };
  const { object } = manifest;
  if (!object) return { place, status: 'not-checked', verdict: NO_VERDICT, reason: 'not a Kubernetes object.' };

  const stated = { place, identity: statedIdentity(object), verdict: NO_VERDICT };
  const watched = findKind(typeOf(object));
  const kind = watched?.isApplied ? watched : undefined;
  if (!kind && !isJudgedKind(typeOf(object), config)) return { ...stated, status: 'not-checked' };
  try {
    const identity = appliedIdentity(object, namespaces);
    const first = places.get(keyOf(identity));
    if (first) return { ...stated, identity, status: 'error', reason: describeDuplicate(first, place) };
    // Each document with only a `generateName` makes an object of its own.
    if (isMap(object.metadata) && object.metadata.name) places.set(keyOf(identity), place);
    if (!kind) return { ...manifest, identity, object };
    applier.apply(kind, object, identity);
    return {
      ...stated,
      identity,
      status: 'used',
      manifest: kind === CLAIMS ? { object, lineOf: manifest.lineOf } : undefined,
    };
  } catch (error) {
    if (!(error instanceof ShapeError)) throw error;
    return { ...stated, status: 'error', reason: error.message };
  }
}

function describeDuplicate(first: Place, second: Place): string {
  return `is defined twice, at ${formatPlace(first)} and at ${formatPlace(second)}, so the result depends on which is applied last. Remove one, or check them in separate runs.`;
}
