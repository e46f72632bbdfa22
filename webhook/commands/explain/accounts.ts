// Why a pod, a workload, a claim or a node is stuck. It only reads.
import { isUnchecked, judge, notAlreadyIn } from '../../engine/index.js';
import type { AppliedFinding, Engine, Verdict } from '../../engine/index.js';
import { hasFinished, isWaitingToStart, parseWorkloadKey, type StoredPod } from '../../kube/index.js';
import { isSameType, objectKey, referenceOf, typeOf, type ObjectReference } from '../../kube/resource.js';
import { clip, count, type Finding } from '../../rules/index.js';
import type { Inventory } from '../../sources/index.js';
import { groupBy, remember } from '../../util.js';
import { ATTACHMENTS, CLAIMS, followClaim, NODES, resolveVolumes, VOLUMES } from '../../view/index.js';
import type { Kind, View } from '../../view/index.js';
import { claimKeysOf, PODS, toPodRecord } from '../../view/kinds/pods.js';
import { findAdapter, ownerChain, ownerOf, type FindObject } from '../../workloads/index.js';
import { changesTo, describeLeftovers, describeNode, describeVolumes, otherReason, stageOf } from './evidence.js';
import { stateOf, stateOfClaim } from './evidence.js';

/** A kind and the longest name that an object can have. */
const MAX_OWNER_LENGTH = 63 + 1 + 253;

export type Message = Pick<Finding, 'id' | 'text' | 'remedy'>;

/** `command` is the first command of its steps. */
export type Cause = Message & Pick<AppliedFinding, 'title' | 'certainty' | 'clears' | 'risk' | 'command' | 'steps'>;

/** The explanation of one object, or of several pods that have the same diagnosis. */
export interface Account {
  /** As `namespace/name`. The other fields describe the first pod. Empty if they describe the subject itself. */
  pods: string[];
  /** Such as "has waited 14m" or "is running". */
  state: string;
  /** As `Kind/name`: the pod's top-level owner, if it has one. */
  owner?: string;
  /** Absent if storage holds nothing back, or if that could not be checked. */
  cause?: Cause;
  notChecked?: Message;
  /** Why it waits if storage is not the cause, in the scheduler's or the kubelet's words. */
  otherwise?: string;
  evidence: string[];
  /** What Stowage itself changed in the pod. */
  changes: string[];
  /** Findings that do not hold it back. */
  also: Message[];
}

export interface Explanation {
  subject: ObjectReference;
  /** Those with a cause come first. */
  accounts: Account[];
}

/** Chooses the subjects that are relevant to an object, and turns their verdicts into accounts. */
export class Explainer {
  private readonly chains = new Map<string, Promise<ObjectReference[]>>();
  private readonly ownerVerdicts = new Map<object, Promise<Verdict>>();
  private readonly view: View;

  constructor(
    private readonly engine: Engine,
    private readonly inventory: Inventory,
  ) {
    this.view = engine.cluster.view;
  }

  /** Undefined if there is no such object. */
  async explain(subject: ObjectReference): Promise<Explanation | undefined> {
    const is = (kind: Kind): boolean => isSameType(typeOf(subject), kind);
    const pod = is(PODS) ? (this.inventory.get(subject) as StoredPod | undefined) : undefined;
    const found = is(PODS)
      ? pod && [await this.ofPod(pod)]
      : await (is(NODES) ? this.ofNode(subject) : is(CLAIMS) ? this.ofClaim(subject) : this.ofWorkload(subject));
    return found && { subject, accounts: found.toSorted((a, b) => Number(!a.cause) - Number(!b.cause)) };
  }

  /** A cheap test that rules out most healthy pods. */
  mayBeStuck(pod: StoredPod): boolean {
    if (isWaitingToStart(pod)) return true;
    const object = referenceOf(PODS, pod.metadata?.name, pod.metadata?.namespace);
    const subject = { type: 'stored pod', isStored: true, object, pod, wantsOnlyCause: true } as const;
    const { cause, isUnchecked } = judge(subject, this.view, this.engine.settings);
    return cause !== undefined || isUnchecked === true;
  }

  /** Adds the pod's findings to `reported`. */
  async ofPod(pod: StoredPod, reported: AppliedFinding[] = []): Promise<Account> {
    const [{ view }, owners, { name, namespace, nodeName }] = [this, await this.ownersOf(pod), toPodRecord(pod)];
    const ofOwners: AppliedFinding[] = [];
    for (const each of isWaitingToStart(pod) ? owners : []) ofOwners.unshift(...(await this.judgeOwner(each)).findings);
    const [object, owner] = [referenceOf(PODS, name, namespace), owners.at(-1)];
    const verdict = await this.engine.judge({ type: 'stored pod', isStored: true, object, pod, owner, ofOwners });
    reported.push(...verdict.findings);
    const volumes = resolveVolumes(view, namespace, pod);
    const evidence = describeVolumes(volumes, view, verdict.cause?.evidence?.claims);
    if (nodeName && volumes.length > 0) evidence.push(describeNode(nodeName, this.engine));
    return {
      ...accountOf(stateOf(pod, view.now()), verdict, evidence),
      pods: [objectKey(object)],
      owner: owner && clip(`${owner.kind}/${owner.name}`, MAX_OWNER_LENGTH),
      otherwise: verdict.cause ? undefined : otherReason(pod),
      changes: changesTo(pod),
    };
  }

  /** From the pod's controller up to its top-level owner. */
  ownersOf(pod: StoredPod): Promise<ObjectReference[]> {
    const first = ownerOf(pod, pod.metadata?.namespace ?? 'default');
    if (!first) return Promise.resolve([]);
    const find: FindObject = (_, reference) => Promise.resolve(this.inventory.get(reference));
    return remember(this.chains, JSON.stringify(first), async () => {
      const chain = await ownerChain(first, find);
      // A snapshot leaves out a Deployment's ReplicaSets, but the pod's workload key names the Deployment.
      const { kind, name, group = 'apps' } = parseWorkloadKey(toPodRecord(pod).workload);
      if (chain.length > 1 || kind === first.kind || !kind) return chain;
      return [first, ...(await ownerChain({ apiVersion: `${group}/`, kind, name, namespace: first.namespace }, find))];
    });
  }

  private judgeOwner(object: ObjectReference, hasPods = true): Promise<Verdict> {
    const manifest = this.inventory.get(object);
    const adapter = manifest && findAdapter(typeOf(manifest), this.engine.config);
    if (!manifest || !adapter) return Promise.resolve({ findings: [] });
    const subject = { type: 'workload', isStored: true, object, adapter, manifest, hasPods } as const;
    return remember(this.ownerVerdicts, manifest, () => this.engine.judge(subject));
  }

  /** Pods that get the same answer share an account. */
  private async ofPods(pods: StoredPod[], reported?: AppliedFinding[]): Promise<Account[]> {
    const all: [Account, string][] = [];
    for (const pod of pods) all.push([await this.ofPod(pod, reported), stageOf(pod)]);
    all.sort(([a], [b]) => String(a.pods).localeCompare(String(b.pods), 'en', { numeric: true }));
    // Steps fix only the objects that they name, so pods with several steps are grouped only if those are the same.
    const answerOf = ([{ cause, otherwise, notChecked }, stage]: [Account, string]): unknown =>
      cause ? [cause.id, cause.steps.length > 1 && cause.steps] : [stage, otherwise, notChecked];
    return groupBy(all, answerOf).map((group) => ({ ...group[0][0], pods: group.flatMap(([each]) => each.pods) }));
  }

  private async ofWorkload(subject: ObjectReference): Promise<Account[] | undefined> {
    const isSubject = (each: ObjectReference): boolean =>
      each.name === subject.name && isSameType(typeOf(each), typeOf(subject));
    const pods: StoredPod[] = [];
    for (const pod of this.podsIn(subject.namespace)) if ((await this.ownersOf(pod)).some(isSubject)) pods.push(pod);
    if (pods.length === 0 && !this.inventory.get(subject)) return undefined;
    const reported: AppliedFinding[] = [];
    const accounts = await this.ofPods(pods, reported);
    if (accounts.some(({ cause }) => cause)) return accounts;
    // Its pods may never have been created.
    const verdict = await this.judgeOwner(subject, pods.length > 0);
    const isNew = notAlreadyIn(reported);
    const findings = verdict.findings.filter((each) => each.severity !== 'patch' && isNew(each));
    if (pods.length > 0 && !verdict.cause && findings.length === 0) return accounts;
    const state = `has ${pods.length > 0 ? formatCount(pods.length, 'pod') : 'no pod'}`;
    return [...accounts, accountOf(state, { ...verdict, findings }, [])];
  }

  private async ofClaim(object: ObjectReference): Promise<Account[] | undefined> {
    const [{ view }, { name, namespace }] = [this, object];
    const users = this.podsIn(namespace).filter((pod) => toPodRecord(pod).claimNames.includes(name));
    const accounts = await this.ofPods(users);
    const claim = view.get(CLAIMS, name, namespace);
    if (!claim || accounts.some(({ cause }) => cause)) return accounts.length > 0 ? accounts : undefined;
    const verdict = await this.engine.judge({ type: 'claim', isStored: true, object });
    const findings = verdict.findings.filter(({ holdsBack }) => !holdsBack);
    const evidence = describeVolumes([followClaim(view, claim)], view);
    return [accountOf(stateOfClaim(claim, verdict, view), { ...verdict, findings }, evidence), ...accounts];
  }

  private async ofNode(object: ObjectReference): Promise<Account[] | undefined> {
    const [{ view }, { name }] = [this, object];
    const attachments = [...view.where(ATTACHMENTS, 'node', name)];
    if (!view.nodes.get(name) && attachments.length === 0) return undefined;
    const held = new Set(attachments.map(({ volumeName = '' }) => view.get(VOLUMES, volumeName)?.claimKey));
    const pods = this.inventory.pods.filter((pod) => {
      const record = toPodRecord(pod);
      const isConcerned = record.nodeName === name || claimKeysOf(record).some((key) => held.has(key));
      return isConcerned && !hasFinished(pod) && this.mayBeStuck(pod);
    });
    const stuck = (await this.ofPods(pods)).filter(({ cause, notChecked }) => cause ?? notChecked);
    // A pod's cause is more specific than the node's. The node's limit warnings are left to `report`.
    const { cause, findings } = await this.engine.judge({ type: 'node', isStored: true, object });
    const verdict = { cause, findings: findings.filter(isUnchecked) };
    if (stuck.some((each) => each.cause)) verdict.cause = undefined;
    const evidence = [describeNode(name, this.engine), ...describeLeftovers(name, view)];
    return [...stuck, accountOf(`has ${formatCount(attachments.length, 'attachment')}`, verdict, evidence)];
  }

  private podsIn(namespace = 'default'): StoredPod[] {
    return this.inventory.pods.filter(
      (pod) => (pod.metadata?.namespace ?? 'default') === namespace && !hasFinished(pod),
    );
  }
}

function accountOf(state: string, { cause, findings }: Verdict, evidence: string[]): Account {
  const [notChecked] = findings.filter(isUnchecked).map(messageOfFinding);
  const also = findings.filter((each) => !isUnchecked(each)).map(messageOfFinding);
  return { pods: [], state, cause: cause && causeOf(cause), notChecked, evidence, changes: [], also };
}

function causeOf({ id, title, text, remedy, certainty, clears, risk, steps }: AppliedFinding): Cause {
  const command = steps.find((step) => step.command)?.command;
  return { id, title, text, remedy, certainty, clears, risk, command, steps };
}

export function messageOfFinding({ id, text, remedy }: Message): Message {
  return { id, text, remedy };
}

function formatCount(n: number, noun: string): string {
  return n === 1 ? `one ${noun}` : count(n, noun);
}
