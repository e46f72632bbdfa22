import { Engine, isDenial, isUnchecked, judge, Scope, whyNotCovered, withoutHidden } from '../engine/index.js';
import type { AppliedFinding, Verdict } from '../engine/index.js';
import { hasFinished, objectKey, referenceOf, typeOf, type ObjectReference, type StoredPod } from '../kube/index.js';
import { step } from '../progress.js';
import { clip, findingOfError, RULES, staleView, type Section } from '../rules/index.js';
import { Inventory, isRelevant, type Basis, type Source, type Trimmed } from '../sources/index.js';
import { byName, compareText, groupBy } from '../util.js';
import { hasVolumes, isUnknown, KINDS, NAMESPACES, NODES, PODS, toPodRecord, VOLUMES } from '../view/index.js';
import type { Doubt, Kind, PodRecord, View } from '../view/index.js';
import { allAdapters, CUSTOM_INTERMEDIATE_OWNERS, findAdapter, ownerOf } from '../workloads/index.js';
import { auditDrains, type DrainAudit } from './drain-audit.js';
import { causeKey, causeOf, messageOfFinding, type Cause, type Message } from './explain/account.js';
import { Explainer } from './explain/explainer.js';
import { conditionOfPod } from './explain/health.js';
import { describeOwner, type PodExplainer } from './explain/pods.js';
import { populationOf } from './plan.js';
import { auditStorage, type StorageAudit } from './storage-audit.js';

/** In order of urgency. A pod that can never run may be admitted all the same, with a warning. */
export const POD_OUTCOMES = ['denied', 'never-runs', 'patched', 'not-checked'] as const;
export type PodOutcome = (typeof POD_OUTCOMES)[number];

/** What Stowage would do to an existing pod if it were created again. */
export interface PodFinding extends Message {
  /** As `namespace/name`. */
  pod: string;
  /** As `namespace/Kind/name`. */
  workload?: string;
  outcome: PodOutcome;
}

/** A pod that storage holds back now. `owner` is its top-level owner, as `Kind/name`. */
export type StuckPod = Cause & { pod: string; owner?: string; state: string; causeKey: string };

/** A workload that storage keeps from creating its pods. */
export type StuckWorkload = Cause & { object: ObjectReference; state: string };

export type ObjectFinding = Message & { object: ObjectReference };

export interface Audit {
  basis?: Basis;
  nodeCount: number;
  podsWithVolumes: number;
  stuck: StuckPod[];
  stuckWorkloads: StuckWorkload[];
  storage: StorageAudit;
  /** Absent if only one namespace is judged. */
  drains?: DrainAudit;
  /** From each rule's `audit`. */
  parts: { data: object; sections: Section[] }[];
  pods: PodFinding[];
  /** The warnings that an existing workload or bare pod would get if it were applied again. */
  warnings: ObjectFinding[];
  ofNodesAndVolumes: ObjectFinding[];
  /** Why some part other than a pod is missing. */
  notChecked: Message[];
}

/** With a namespace, its pods and workloads alone are judged. The nodes' slots still count every pod. */
export async function auditSource({ config, basis, ...source }: Source, namespace?: string): Promise<Audit> {
  const isWanted = (object: Trimmed): boolean =>
    (namespace === undefined || namespace === (object.metadata.namespace ?? 'default')) &&
    isRelevant(object, config) &&
    (object.kind !== 'Pod' || (object as Trimmed & StoredPod).status?.phase !== 'Succeeded');
  const inventory = new Inventory(config, source.warn, isWanted, namespace === undefined);
  const workloads = [...allAdapters(config), ...CUSTOM_INTERMEDIATE_OWNERS].map((kind) => ({ ...kind, namespace }));
  const view = await source.read(inventory.add, workloads);
  if (namespace !== undefined && !view.get(NAMESPACES, namespace) && !isUnknown(view, NAMESPACES))
    source.warn?.(`the cluster has no namespace ${clip(namespace)}.`);
  // Clear `ignore`: in warn mode a denial is a warning, which it would hide, and the report counts it as a denial.
  const engine = new Engine({ view, find: inventory.get }, { ...config, ignore: [] });
  const explainer = new Explainer(engine, inventory);
  const seesAllUsers =
    !source.lacksWorkloads() && !isUnknown(view, PODS) && view.shares.gaps.size + inventory.shares.gaps.size === 0;
  const failing = await explainer.failingWorkloads(inventory.all());
  const audit: Audit = {
    basis,
    nodeCount: view.nodes.size,
    podsWithVolumes: inventory.pods.filter((pod) => !hasFinished(pod)).length,
    stuck: [],
    stuckWorkloads: failing.flatMap(({ object, state, cause }) => (object && cause ? { object, state, ...cause } : [])),
    storage: auditStorage(engine, { explainer, inventory }, { namespace, seesAllUsers }),
    parts: [],
    pods: [],
    warnings: [],
    ofNodesAndVolumes: [],
    notChecked: [...lackedKinds(view), ...(seesAllUsers ? [] : [USERS_UNSEEN])].map((doubt) =>
      findingOfError(staleView(doubt)),
    ),
  };
  await auditPods(audit, engine, inventory, explainer.pods);
  await auditWorkloads(audit, engine, inventory);
  auditNodesAndVolumes(audit, engine);
  if (namespace === undefined) {
    const onFailure = (finding: Message): unknown => audit.notChecked.push(finding);
    audit.drains = auditDrains(populationOf(inventory, view, basis), view, engine.settings, onFailure);
  }
  for (const list of [audit.stuck, audit.pods]) list.sort((a, b) => compareText(a.pod, b.pod));
  audit.warnings = audit.warnings
    .filter(({ id }) => !config.ignore.includes(id))
    .sort((a, b) => compareText(objectKey(a.object), objectKey(b.object)));
  audit.notChecked = groupBy(audit.notChecked, ({ text }) => text).map(([first]) => messageOfFinding(first));
  return audit;
}

const USERS_UNSEEN = {
  reason: 'claims that nothing uses, since some pods or workloads could not be read',
  remedy: 'Use a whole snapshot, or the rights of the reader role.',
};

/** Without the kinds that few files have, and that no section lists. */
function lackedKinds(view: View): Doubt[] {
  return KINDS.flatMap((kind) => (!kind.isAdvisory && view.doubtAbout([kind])) || []);
}

async function auditPods(audit: Audit, engine: Engine, inventory: Inventory, explainer: PodExplainer): Promise<void> {
  const { config, cluster } = engine;
  for (const pod of inventory.pods) {
    step('Judging pods', inventory.pods.length);
    const record = toPodRecord(pod);
    const { verdict, owner } = explainer.mayBeStuck(pod) ? await explainer.judge(pod) : {};
    const [cause, notChecked] = [verdict?.cause, verdict?.findings.find(isUnchecked)];
    if (cause) {
      const [{ state }, key] = [conditionOfPod(pod, cluster.view.now()), causeKey(cause, pod, cluster.view)];
      audit.stuck.push({
        pod: objectKey(record),
        owner: describeOwner(owner),
        state,
        ...causeOf(cause),
        causeKey: key,
      });
    }
    if (hasFinished(pod) || !hasVolumes(record)) continue;
    const isCovered =
      !record.isTerminating && !whyNotCovered(record.namespace, pod.metadata?.labels, cluster.view, config);
    const findings = isCovered ? await judgeAgain(pod, record, engine) : [];
    const workload = record.workload?.split('/', 3).join('/');
    const add = (finding: Message, outcome?: PodOutcome): unknown =>
      outcome && audit.pods.push({ pod: objectKey(record), workload, outcome, ...messageOfFinding(finding) });
    // Skip a stuck pod's patches and warnings: its diagnosis is already listed.
    for (const finding of findings) if (!cause || finding.severity !== 'patch') add(finding, outcomeOf(finding));
    if (notChecked && !findings.some(({ id }) => id === notChecked.id)) add(notChecked, 'not-checked');
    // Skip pods with ephemeral volumes too: judged as new pods, they would need those volumes a second time.
    if (cause || pod.spec.volumes?.some(({ ephemeral }) => ephemeral)) continue;
    const owners = await explainer.ownersOf(pod);
    if (owners.some((each) => inventory.get(each) && findAdapter(typeOf(each), config))) continue;
    const warnings = findings.filter((each) => !isDenial(each));
    audit.warnings.push(...warningsOn(referenceOf(PODS, record.name, record.namespace), warnings));
  }
}

async function auditWorkloads(audit: Audit, engine: Engine, inventory: Inventory): Promise<void> {
  const { config, cluster } = engine;
  for (const manifest of inventory.all()) {
    const { name, namespace = 'default', labels } = manifest.metadata;
    const [adapter, owner] = [findAdapter(typeOf(manifest), config), ownerOf(manifest, namespace)];
    if (!adapter || (owner && inventory.get(owner)) || whyNotCovered(namespace, labels, cluster.view, config)) continue;
    const object = { apiVersion: manifest.apiVersion, kind: manifest.kind, namespace, name };
    const { findings } = await engine.judge({ type: 'workload', object, adapter, manifest, old: manifest });
    audit.warnings.push(...warningsOn(object, findings));
    audit.notChecked.push(...findings.filter(isUnchecked));
  }
}

function auditNodesAndVolumes(audit: Audit, { cluster: { view }, config, settings }: Engine): void {
  for (const type of ['node', 'volume'] as const) {
    const kind: Kind = type === 'node' ? NODES : VOLUMES;
    for (const name of [...view.table(kind).keys()].sort()) {
      const object = referenceOf(kind, name);
      for (const finding of judge({ type, object, isStored: true }, view, settings).findings) {
        if (isUnchecked(finding)) audit.notChecked.push(finding);
        else if (finding.severity !== 'cause') audit.ofNodesAndVolumes.push({ object, ...messageOfFinding(finding) });
      }
    }
  }
  const scope = new Scope({ kind: 'Cluster', name: '' }, view, settings, { isStored: true });
  audit.parts = RULES.toSorted(byName).flatMap((rule) => scope.guarded(() => rule.audit?.(view, config)) ?? []);
  audit.notChecked.push(...scope.conclude<Verdict>({ findings: [] }).findings);
}

function warningsOn(object: ObjectReference, findings: AppliedFinding[]): ObjectFinding[] {
  return findings.flatMap((each) => (each.effect === 'warned' ? { object, ...messageOfFinding(each) } : []));
}

/**
 * Judges the pod without its `nodeName`, or it would never be steered or pinned, and then its current node as a
 * binding. A patch that the pod already has stays, and so is not reported again.
 */
async function judgeAgain(pod: StoredPod, record: PodRecord, engine: Engine): Promise<AppliedFinding[]> {
  const [{ name, namespace, nodeName }, { metadata, spec }] = [record, pod];
  const asNew = { metadata: { ...metadata, uid: undefined }, spec: { ...spec, nodeName: undefined } };
  const { findings } = await engine.admit({ operation: 'CREATE', kind: PODS, namespace, object: asNew });
  if (nodeName === undefined || findings.some(isDenial)) return findings;
  // The node's usage already counts the pod's volumes, so the pod is never blamed for filling the node.
  const object = referenceOf(PODS, name, namespace);
  const onNode = await engine.judge({ type: 'binding', object, pod: record, nodeName });
  return withoutHidden([...onNode.findings, ...findings]).findings;
}

function outcomeOf({ severity, effect, isTemporary }: AppliedFinding): PodOutcome | undefined {
  if (effect === 'unchecked') return 'not-checked';
  if (severity === 'denial') return effect === 'warned' ? 'never-runs' : 'denied';
  return severity === 'patch' && !isTemporary ? 'patched' : undefined;
}
