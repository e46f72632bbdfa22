// Why a pod, a workload, a claim or a node is stuck. It only reads.
import { isNewBeside, isUnchecked, type AppliedFinding, type Engine, type Verdict } from '../../engine/index.js';
import { hasFinished, hasItsVolumes, isWaitingToStart, parseWorkloadKey, type StoredPod } from '../../kube/index.js';
import { isSameType, objectKey, referenceOf, typeOf, type ObjectReference } from '../../kube/resource.js';
import { clip, count, isUnreachable, type Finding } from '../../rules/index.js';
import type { Inventory } from '../../sources/index.js';
import { groupBy, remember, type Group } from '../../util.js';
import { ATTACHMENTS, CLAIMS, followClaim, NODES, resolveVolumes, VOLUMES } from '../../view/index.js';
import type { Kind, View } from '../../view/index.js';
import { claimKeysOf, PODS, toPodRecord, type PodRecord } from '../../view/kinds/pods.js';
import { findAdapter, ownerChain, ownerOf, type FindObject } from '../../workloads/index.js';
import { changesTo, describeLeftovers, describeNode, describeVolumes, otherReason, stageOf } from './evidence.js';
import { stateOf, stateOfClaim } from './evidence.js';

/** A kind and the longest name that an object can have. */
const MAX_OWNER_LENGTH = 63 + 1 + 253;

export type Message = Pick<Finding, 'id' | 'text' | 'remedy'>;

/** `command` is the first command of its steps. */
export type Cause = Message &
  Pick<AppliedFinding, 'command'> &
  Required<Pick<AppliedFinding, 'title' | 'certainty' | 'clears' | 'risk' | 'steps'>>;

/** What is said of one object, or of several pods that are stuck, or not, for the same reason. */
export interface Account {
  /** As `namespace/name`. The rest of the account is of the first. Empty if the account is of the subject itself. */
  pods: string[];
  /** Such as "has waited 14m" or "is running". */
  state: string;
  /** As `Kind/name`: what its user applied, if that is not the pod. */
  owner?: string;
  /** Absent if storage holds nothing back, or if that could not be checked. */
  cause?: Cause;
  notChecked?: Message;
  /** What else holds it back, in the scheduler's or the kubelet's words. */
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

/** A pod, or several that are alike, and the verdict on the first. */
interface Judged {
  pods: Group<StoredPod>;
  verdict: Verdict;
  owner?: ObjectReference;
}

/** Chooses the subjects that bear on an object, and turns their verdicts into accounts. */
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
    const { view } = this;
    if (!hasItsVolumes(pod) || isUnreachable(pod.spec.nodeName ?? '', view)) return true;
    return claimKeysOf(toPodRecord(pod)).some((key) => view.get(CLAIMS, key)?.isTerminating);
  }

  async ofPod(pod: StoredPod): Promise<Account> {
    return this.describe(await this.judgePod(pod));
  }

  /** From the pod's controller up to what its user applied. */
  ownersOf(pod: StoredPod): Promise<ObjectReference[]> {
    const first = ownerOf(pod, pod.metadata?.namespace ?? 'default');
    if (!first) return Promise.resolve([]);
    const find: FindObject = (_, reference) => Promise.resolve(this.inventory.get(reference));
    return remember(this.chains, JSON.stringify(first), async () => {
      const chain = await ownerChain(first, find);
      // A snapshot leaves out a Deployment's ReplicaSets, but their pods' names tell whose they are.
      const { kind, name, group = 'apps' } = parseWorkloadKey(toPodRecord(pod).workload);
      if (chain.length > 1 || kind === first.kind || !kind) return chain;
      return [first, ...(await ownerChain({ apiVersion: `${group}/`, kind, name, namespace: first.namespace }, find))];
    });
  }

  private async judgePod(pod: StoredPod): Promise<Judged> {
    const [owners, { name, namespace }] = [await this.ownersOf(pod), toPodRecord(pod)];
    const asked = isWaitingToStart(pod) ? owners.toReversed() : [];
    const ofOwners = (await Promise.all(asked.map((each) => this.judgeWorkload(each, true)))).flatMap(
      (each) => each.findings,
    );
    const [object, owner] = [referenceOf(PODS, name, namespace), owners.at(-1)];
    const verdict = await this.engine.judge({ type: 'stored pod', isStored: true, object, pod, owner, ofOwners });
    return { pods: [pod], verdict, owner };
  }

  private judgeWorkload(object: ObjectReference, hasPods: boolean): Promise<Verdict> {
    const manifest = this.inventory.get(object);
    const adapter = manifest && findAdapter(typeOf(manifest), this.engine.config);
    if (!manifest || !adapter) return Promise.resolve({ findings: [] });
    const subject = { type: 'workload', isStored: true, object, adapter, manifest, hasPods } as const;
    return remember(this.ownerVerdicts, manifest, () => this.engine.judge(subject));
  }

  /** Judges the pods, and joins those that get the same answer. */
  private async judgeAlike(pods: StoredPod[]): Promise<Judged[]> {
    const keyOf = (pod: StoredPod): string => objectKey(toPodRecord(pod));
    const judged: Judged[] = [];
    for (const pod of pods.toSorted((a, b) => keyOf(a).localeCompare(keyOf(b), 'en', { numeric: true })))
      judged.push(await this.judgePod(pod));
    // A procedure mends only the objects that it names, so pods share one only if its steps are the same.
    const answerOf = ({ pods: [pod], verdict: { cause, isUnchecked } }: Judged): unknown =>
      cause ? [cause.id, cause.steps.length > 1 && cause.steps] : [stageOf(pod), otherReason(pod), isUnchecked];
    return groupBy(judged, answerOf).map(([first, ...rest]) => ({
      ...first,
      pods: [...first.pods, ...rest.map((each) => each.pods[0])],
    }));
  }

  private describe({ pods, verdict, owner }: Judged): Account {
    const [{ view }, [pod]] = [this, pods];
    const { namespace, nodeName } = toPodRecord(pod);
    const volumes = resolveVolumes(view, namespace, pod);
    const evidence = describeVolumes(volumes, view, verdict.cause?.evidence?.claims);
    if (nodeName && volumes.length > 0) evidence.push(describeNode(nodeName, this.engine));
    return {
      ...accountOf(stateOf(pod, view.now()), verdict, evidence),
      pods: pods.map((each) => objectKey(toPodRecord(each))),
      owner: owner && clip(`${owner.kind}/${owner.name}`, MAX_OWNER_LENGTH),
      otherwise: verdict.cause ? undefined : otherReason(pod),
      changes: changesTo(pod),
    };
  }

  private async ofWorkload(subject: ObjectReference): Promise<Account[] | undefined> {
    const isSubject = (each: ObjectReference): boolean =>
      each.name === subject.name && isSameType(typeOf(each), typeOf(subject));
    const pods: StoredPod[] = [];
    for (const pod of this.podsIn(subject.namespace)) if ((await this.ownersOf(pod)).some(isSubject)) pods.push(pod);
    if (pods.length === 0 && !this.inventory.get(subject)) return undefined;
    const judged = await this.judgeAlike(pods);
    const accounts = judged.map((each) => this.describe(each));
    if (accounts.some(({ cause }) => cause)) return accounts;
    // Its pods may never have been created.
    const verdict = await this.judgeWorkload(subject, pods.length > 0);
    const isNew = isNewBeside(judged.flatMap((each) => each.verdict.findings));
    const findings = verdict.findings.filter((each) => each.severity !== 'patch' && isNew(each));
    if (pods.length > 0 && !verdict.cause && findings.length === 0) return accounts;
    return [
      ...accounts,
      accountOf(`has ${pods.length > 0 ? spelled(pods.length, 'pod') : 'no pod'}`, { ...verdict, findings }, []),
    ];
  }

  private async ofClaim(object: ObjectReference): Promise<Account[] | undefined> {
    const [{ view }, { name, namespace }] = [this, object];
    const users = this.podsIn(namespace).filter((pod) => toPodRecord(pod).claimNames.includes(name));
    const judged = await this.judgeAlike(users);
    const accounts = judged.map((each) => this.describe(each));
    const claim = view.get(CLAIMS, name, namespace);
    if (!claim || accounts.some(({ cause }) => cause)) return accounts.length > 0 ? accounts : undefined;
    const [backing, verdict] = [
      followClaim(view, claim),
      await this.engine.judge({ type: 'claim', isStored: true, object }),
    ];
    const findings = verdict.findings.filter(({ holdsBack }) => !holdsBack);
    return [
      accountOf(stateOfClaim(claim, backing, verdict), { ...verdict, findings }, describeVolumes([backing], view)),
      ...accounts,
    ];
  }

  private async ofNode(object: ObjectReference): Promise<Account[] | undefined> {
    const [{ view }, { name }] = [this, object];
    const attachments = [...view.where(ATTACHMENTS, 'node', name)];
    if (!view.nodes.get(name) && attachments.length === 0) return undefined;
    const held = new Set(attachments.map(({ volumeName = '' }) => view.get(VOLUMES, volumeName)?.claimKey));
    const isConcerned = (pod: PodRecord): boolean =>
      pod.nodeName === name || claimKeysOf(pod).some((key) => held.has(key));
    const pods = this.inventory.pods.filter(
      (pod) => isConcerned(toPodRecord(pod)) && !hasFinished(pod) && this.mayBeStuck(pod),
    );
    const accounts = (await this.judgeAlike(pods)).map((each) => this.describe(each));
    const stuck = accounts.filter(({ cause, notChecked }) => cause ?? notChecked);
    // A pod's cause says more than the node's, and `report` lists the node's limits.
    const { cause, findings } = await this.engine.judge({ type: 'node', isStored: true, object });
    const verdict = {
      cause: stuck.some((each) => each.cause) ? undefined : cause,
      findings: findings.filter(isUnchecked),
    };
    const evidence = [describeNode(name, this.engine), ...describeLeftovers(name, view)];
    return [...stuck, accountOf(`has ${spelled(attachments.length, 'attachment')}`, verdict, evidence)];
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

function causeOf({ id, title, text, remedy, certainty, clears = '', risk = '', steps }: AppliedFinding): Cause {
  return {
    id,
    title,
    text,
    remedy,
    certainty,
    clears,
    risk,
    command: steps.find((step) => step.command)?.command,
    steps,
  };
}

export function messageOfFinding({ id, text, remedy }: Message): Message {
  return { id, text, remedy };
}

function spelled(n: number, noun: string): string {
  return n === 1 ? `one ${noun}` : count(n, noun);
}
