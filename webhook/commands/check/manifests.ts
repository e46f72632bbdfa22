import * as z from 'zod';
import {
  Engine,
  isJudgedKind,
  notAlreadyIn,
  overallEffect,
  selectedLabels,
  whyNotCovered,
} from '../../engine/index.js';
import type { AppliedFinding, Config, Verdict } from '../../engine/index.js';
import { isSameType, labels, objectKey, referenceOf, ShapeError, typeOf, workloadKey } from '../../kube/index.js';
import type { KubeObject, ObjectReference } from '../../kube/index.js';
import { allPools, followsOtherPods } from '../../placement/index.js';
import { step as countStep } from '../../progress.js';
import type { Change } from '../../rules/index.js';
import {
  Applier,
  asClaimUpdate,
  asStored,
  asSubmitted,
  asUpdateOf,
  formatPlace,
  InputError,
  isEntry,
  nameOf,
} from '../../sources/index.js';
import type { Manifest, Place, Root } from '../../sources/index.js';
import { appliedIdentity, keyOf, statedIdentity, type Namespaces } from '../../sources/trim.js';
import { isMap } from '../../util.js';
import { APPLIED_WORKLOADS, CLAIMS, findKind, SKIP, type WritableView } from '../../view/index.js';
import { findAdapter, readWorkloads, TEMPLATE_HOLDERS } from '../../workloads/index.js';
import { claimPrefixesOf, presumeOldClaims, type Applied, type Deletions, type Earlier } from './deletions.js';
import { findInManifest, type Checked, type Status } from './run.js';
import { hidesWorkloads, Unknowns } from './unknowns.js';

/** What all the roots of a run share. */
export interface RootContext {
  config: Config;
  namespaces: Namespaces;
  /** The cluster, with no manifest applied. */
  before: WritableView;
  stored: ReadonlyMap<string, KubeObject>;
  clusterFile?: string;
}

interface Comparison {
  /** The root's objects before the change, by key. */
  objects: ReadonlyMap<string, Earlier>;
  deletions: Deletions;
}

const NO_VERDICT = { findings: [] };

/** A root's manifests as if they were applied together: some change the view, and the others are subjects. */
export class JudgedRoot {
  readonly view: WritableView;
  /** The objects of the kinds that Stowage reads, by key. */
  readonly objects = new Map<string, Applied>();
  /** Whether every manifest could be read, so that an object which is not among them is really absent. */
  readonly isWhole: boolean;
  /** By key, once the root is judged. */
  readonly results = new Map<string, Checked>();
  /** Each is judged only after every manifest has been applied to the view. */
  private readonly steps: (Checked | Applied)[];
  private readonly unknowns: Unknowns;

  constructor(
    readonly root: Root,
    private readonly context: RootContext,
  ) {
    this.view = context.before.fork();
    this.view.shares.onGap = context.before.shares.onGap;
    this.unknowns = new Unknowns(root.manifests.filter(isEntry));
    const applier = new Applier(this.view, new Map(context.stored));
    this.steps = root.manifests.map((manifest) => this.prepare(manifest, applier));
    this.isWhole = this.steps.every((step) => !('status' in step) || step.status !== 'error');
    applier.bindReserved();
    for (const each of this.objects.values()) this.noteWorkloads(each);
  }

  async judge(comparison?: Comparison): Promise<Checked[]> {
    const [{ view, root }, { config }] = [this, this.context];
    const made = new Set(
      [...this.objects.values()].flatMap(({ object, identity }) => claimPrefixesOf(object, identity.namespace)),
    );
    presumeOldClaims(comparison?.objects.values() ?? [], made, view);
    const engine = new Engine({ view, find: this.find }, config);
    const results: Checked[] = [];
    for (const step of this.steps)
      results.push(
        'status' in step ? step : (this.unlessCovered(step) ?? (await this.admit(step, engine, comparison))),
      );
    // Skip a claim's own finding if a pod's finding, which is more specific, already covers it.
    const isNew = notAlreadyIn(results.flatMap(({ verdict }) => verdict.findings));
    for (const [index, step] of this.steps.entries()) {
      if (!('status' in step) && results[index]?.status === 'used' && step.identity.kind === CLAIMS.kind)
        results[index] = await this.judgeClaim(step, engine, isNew, comparison);
    }
    for (const each of results) {
      each.origin = { ...each.origin, root: root.folder };
      if (each.identity && !this.results.has(keyOf(each.identity))) this.results.set(keyOf(each.identity), each);
    }
    return results;
  }

  /** A workload may take its template from another manifest. */
  private readonly find = ({ apiVersion = 'v1', ...reference }: ObjectReference): KubeObject | undefined => {
    const key = keyOf({ apiVersion, ...reference });
    const isHolder = TEMPLATE_HOLDERS.some((kind) => isSameType(kind, typeOf({ apiVersion, ...reference })));
    return (isHolder ? this.objects.get(key)?.object : undefined) ?? this.context.stored.get(key);
  };

  private prepare(manifest: Manifest, applier: Applier): Checked | Applied {
    const [{ place }, { config, namespaces }] = [manifest, this.context];
    if (manifest instanceof InputError) return { place, status: 'error', verdict: NO_VERDICT, reason: manifest.reason };
    const { object, passedOver } = manifest;
    const unread = { place, status: 'not-checked', verdict: NO_VERDICT } as const;
    if (!object)
      return { ...unread, passedOver, reason: passedOver ? `one of the ${passedOver}.` : 'not a Kubernetes object.' };

    const stated = { ...unread, identity: statedIdentity(object) };
    const watched = findKind(typeOf(object));
    if (!watched?.isApplied && !isJudgedKind(typeOf(object), config))
      return { ...stated, hidesWorkloads: hidesWorkloads(object) };
    try {
      // Helm and Kustomize apply an object in the namespace that it names, whatever -n says.
      const { requested, fallback } = namespaces;
      const identity = appliedIdentity(
        object,
        this.root.folder === undefined ? namespaces : { fallback: requested ?? fallback },
      );
      const first = this.objects.get(keyOf(identity));
      if (first) return { ...stated, identity, status: 'error', reason: describeDuplicate(first.place, place) };
      if (watched?.isApplied) applier.apply(watched, object, identity);
      const applied = { ...manifest, identity, object };
      // Each document with only a `generateName` makes an object of its own.
      if (isMap(object.metadata) && object.metadata.name) this.objects.set(keyOf(identity), applied);
      return applied;
    } catch (error) {
      if (!(error instanceof ShapeError)) throw error;
      return { ...stated, status: 'error', reason: error.message };
    }
  }

  /** Lets the rules see which other workloads are applied. One that cannot be read gets its error when it is judged. */
  private noteWorkloads({ object, identity: { namespace = '' } }: Applied): void {
    const adapter = findAdapter(typeOf(object), this.context.config);
    for (const { pod, owner, replicas } of adapter?.schema.safeParse(object).success
      ? readWorkloads(adapter, object)
      : []) {
      const workload = workloadKey(namespace, owner);
      const claimNames =
        replicas === 0 ? [] : (pod.spec.volumes ?? []).flatMap((each) => each.persistentVolumeClaim?.claimName ?? []);
      this.view
        .table(APPLIED_WORKLOADS)
        .set(workload, { namespace, workload, claimNames, followsOtherPods: followsOtherPods({ pod }) });
    }
  }

  /** The API server sends an update when the object matches the selector before it, or after it. */
  private unlessCovered({ place, identity, object }: Applied): Checked | undefined {
    const { config, stored } = this.context;
    const isSubject = isJudgedKind(typeOf(object), config);
    if (identity.namespace === undefined || !(isSubject || identity.kind === CLAIMS.kind)) return undefined;
    const versions = isSubject ? [object, stored.get(keyOf(identity))].filter((each) => !!each) : [undefined];
    const reasons = versions.map((each) =>
      whyNotCovered(identity.namespace ?? '', each && selectedLabels(each, config.objectSelector), this.view, config),
    );
    return reasons.includes(undefined)
      ? undefined
      : { place, identity, status: 'not-checked', verdict: NO_VERDICT, reason: reasons[0] };
  }

  private async admit(applied: Applied, engine: Engine, comparison?: Comparison): Promise<Checked> {
    const { place, identity, object } = applied;
    if (!isJudgedKind(typeOf(object), this.context.config))
      return { place, identity, status: 'used', verdict: NO_VERDICT, unknown: this.unknowns.of(applied) };
    countStep('Judging workloads');
    this.requireTargets();
    const [oldObject, earlier] = [this.context.stored.get(keyOf(identity)), comparison?.objects.get(keyOf(identity))];
    const submitted = asSubmitted(object, identity);
    const update = (stored: KubeObject): KubeObject => asUpdateOf(stored, submitted);
    const [operation, { namespace, name }] = [oldObject ? 'UPDATE' : 'CREATE', identity] as const;
    const admitted = await engine.admit({
      operation,
      kind: typeOf(object),
      namespace,
      object: oldObject ? update(oldObject) : submitted,
      oldObject,
    });
    const stored = admitted.isUnchecked ? undefined : this.versionBefore(applied, earlier);
    const refusals = await judgeChange(
      referenceOf(typeOf(object), name, namespace),
      stored && { stored, applied: update(stored), manifest: submitted },
      engine,
    );
    const erased = earlier ? (comparison?.deletions.ofScaledDown(earlier, object) ?? []) : [];
    const verdict = { ...admitted, findings: [...refusals, ...erased, ...admitted.findings] };
    return { ...this.resultOf(applied, verdict), operation, wasApplied: (oldObject ?? earlier) !== undefined };
  }

  private async judgeClaim(
    applied: Applied,
    engine: Engine,
    isNew: (finding: AppliedFinding) => boolean,
    comparison?: Comparison,
  ): Promise<Checked> {
    const [{ identity }, { before }] = [applied, this.context];
    const object = referenceOf(CLAIMS, identity.name, identity.namespace);
    const stored = this.versionBefore(applied, comparison?.objects.get(keyOf(identity)));
    const change = stored && { stored, applied: asClaimUpdate(stored, asSubmitted(applied.object, identity)) };
    const refusals = await judgeChange(object, change, engine);
    const old = before.get(CLAIMS, objectKey(object));
    const { findings } = await engine.judge({ type: 'claim', object, old });
    const result = this.resultOf(applied, { findings: [...refusals, ...findings.filter(isNew)] });
    return withFindings({ ...result, operation: old ? 'UPDATE' : 'CREATE' }, result.verdict.findings);
  }

  /** The object as the cluster has it or, failing that, as the base would have left it there. */
  private versionBefore({ identity }: Applied, earlier?: Earlier): KubeObject | undefined {
    const isComparable =
      earlier &&
      this.unknowns.of(earlier).length === 0 &&
      earlier.root.results.get(keyOf(identity))?.status !== 'error';
    return (
      this.context.stored.get(keyOf(identity)) ??
      (isComparable ? asStored(earlier.object, identity, this.context.config) : undefined)
    );
  }

  private resultOf(applied: Applied, all: Verdict): Checked {
    const { place, identity, object, lineOf, index, isRendered } = applied;
    const verdict = { ...all, findings: all.findings.filter((each) => !this.unknowns.affect(each, applied)) };
    const [inManifest, origin] = [findInManifest(verdict, object, lineOf), { index: isRendered ? undefined : index }];
    return {
      place,
      identity,
      status: statusOf(verdict),
      verdict,
      inManifest,
      origin,
      unknown: this.unknowns.of(applied),
    };
  }

  /** With no nodes or pools no pod could be denied, so a cluster file that lost its nodes would pass every change. */
  private requireTargets(): void {
    const { clusterFile, config } = this.context;
    if (clusterFile === undefined || this.view.nodes.size > 0 || allPools(this.view, config).length > 0) return;
    const remedy =
      'Take it with `stowage snapshot`, list the node groups under `pools` in the config, or use --no-cluster.';
    throw new InputError(
      { file: nameOf(clusterFile) },
      `has no nodes and no pools to judge the pods against. ${remedy}`,
    );
  }
}

const annotated = z.object({ metadata: z.object({ annotations: labels.optional().catch(undefined) }).optional() });
const changedObject = annotated.extend({ spec: z.object({ template: annotated.optional() }).optional() });

/** What the API server itself will refuse, before it calls any webhook. */
async function judgeChange(
  object: ObjectReference,
  change: Omit<Change, 'annotations'> | undefined,
  engine: Engine,
): Promise<AppliedFinding[]> {
  if (!change) return [];
  const { metadata: { annotations = {} } = {}, spec } = changedObject.safeParse(change.applied).data ?? {};
  const skip = (spec?.template?.metadata?.annotations ?? annotations)[SKIP];
  return (await engine.judge({ type: 'change', object, ...change, annotations, skip })).findings;
}

/** A claim with nothing to say about it is only used. */
export function withFindings(checked: Checked, findings: AppliedFinding[]): Checked {
  const verdict = { ...checked.verdict, findings };
  const isQuietClaim = findings.length === 0 && checked.identity?.kind === CLAIMS.kind;
  return {
    ...checked,
    verdict,
    status: isQuietClaim ? 'used' : statusOf(verdict),
    ...(isQuietClaim && { operation: undefined }),
  };
}

function statusOf(verdict: Verdict): Status {
  const effect = overallEffect(verdict);
  return effect === 'denied' ? effect : effect === 'unchecked' ? 'error' : 'admitted';
}

function describeDuplicate(first: Place, second: Place): string {
  return `is defined twice, at ${formatPlace(first)} and at ${formatPlace(second)}, so the result depends on which is applied last. Remove one, or check them in separate runs.`;
}
