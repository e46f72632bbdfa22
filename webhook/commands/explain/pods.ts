// Judges pods that exist, each with its owners.
import { judge, type AppliedFinding, type Engine, type Verdict } from '../../engine/index.js';
import { hasFinished, isWaitingToStart, parseWorkloadKey, workloadOf, type StoredPod } from '../../kube/index.js';
import { objectKey, referenceOf, typeOf, type ObjectReference } from '../../kube/resource.js';
import { clip } from '../../rules/index.js';
import type { Inventory, Trimmed } from '../../sources/index.js';
import { groupBy, remember } from '../../util.js';
import { PODS, resolveVolumes, toPodRecord, type View } from '../../view/index.js';
import { findAdapter, ownerChain, ownerOf, type FindObject } from '../../workloads/index.js';
import { accountOf, causeKey, needsSearch, type Account } from './account.js';
import { changesTo, describeContainers, describeNode, describeVolumes, otherReason } from './evidence.js';
import { conditionOfPod } from './health.js';
import { searchOfPod } from './search.js';

/** A kind and the longest name that an object can have. */
const MAX_OWNER_LENGTH = 63 + 1 + 253;

export class PodExplainer {
  private readonly chains = new Map<string, Promise<ObjectReference[]>>();
  private readonly ownerVerdicts = new Map<object, Promise<Verdict>>();
  private readonly view: View;

  constructor(
    private readonly engine: Engine,
    private readonly inventory: Inventory,
  ) {
    this.view = engine.cluster.view;
  }

  /** A cheap test that rules out most healthy pods. */
  mayBeStuck(pod: StoredPod): boolean {
    if (isWaitingToStart(pod)) return true;
    const object = referenceOf(PODS, pod.metadata?.name, pod.metadata?.namespace);
    const subject = { type: 'stored pod', isStored: true, object, pod, wantsOnlyCause: true } as const;
    const { cause, isUnchecked } = judge(subject, this.view, this.engine.settings);
    return cause !== undefined || isUnchecked === true;
  }

  async judge(pod: StoredPod): Promise<JudgedPod> {
    const [owners, { name, namespace }] = [await this.ownersOf(pod), toPodRecord(pod)];
    const ofOwners: AppliedFinding[] = [];
    for (const each of hasFinished(pod) ? [] : owners) ofOwners.unshift(...(await this.judgeOwner(each)).findings);
    const [object, owner] = [referenceOf(PODS, name, namespace), owners.at(-1)];
    return {
      pod,
      owner,
      verdict: await this.engine.judge({ type: 'stored pod', isStored: true, object, pod, owner, ofOwners }),
    };
  }

  async judgeAll(pods: readonly StoredPod[]): Promise<JudgedPod[]> {
    const judged: JudgedPod[] = [];
    for (const pod of pods) judged.push(await this.judge(pod));
    return judged;
  }

  /** Pods that get the same answer share an account. */
  accountsOf(judged: readonly JudgedPod[]): Account[] {
    const keyOf = ({ pod }: JudgedPod): string => objectKey(toPodRecord(pod));
    const sorted = judged.toSorted((a, b) => keyOf(a).localeCompare(keyOf(b), 'en', { numeric: true }));
    return groupBy(sorted, (each) => this.answerKey(each)).map((group) => ({
      ...this.accountOf(group[0]),
      pods: group.map(keyOf),
    }));
  }

  private answerKey({ pod, verdict: { cause, findings } }: JudgedPod): unknown {
    // A step that changes something helps only the objects that it names.
    const repairs = cause?.steps.flatMap(({ changes, command }) => (changes ? command : [])) ?? [];
    if (cause) return repairs.length > 0 ? [cause.id, repairs] : causeKey(cause, pod, this.view);
    const text = `${conditionOfPod(pod, this.view.now()).state} ${otherReason(pod) ?? ''}`;
    return [causeKey({ id: '', text }, pod, this.view), findings.map(({ id }) => id)];
  }

  private accountOf({ pod, owner, verdict }: JudgedPod): Account {
    const [{ view }, { namespace, nodeName }] = [this, toPodRecord(pod)];
    const volumes = resolveVolumes(view, namespace, pod);
    const evidence = [
      ...describeContainers(pod, view.now()),
      ...describeVolumes(volumes, view, verdict.cause?.evidence?.claims),
    ];
    if (nodeName && volumes.length > 0) evidence.push(describeNode(nodeName, this.engine));
    const account = accountOf(conditionOfPod(pod, view.now()), verdict, evidence);
    return {
      ...account,
      ...(needsSearch(account) && searchOfPod(pod, volumes, view)),
      owner: describeOwner(owner),
      otherwise: verdict.cause ? undefined : otherReason(pod),
      changes: changesTo(pod),
    };
  }

  /** From the object's controller up to its top-level owner. */
  ownersOf(object: StoredPod | Trimmed): Promise<ObjectReference[]> {
    const first = ownerOf(object, object.metadata?.namespace ?? 'default');
    if (!first) return Promise.resolve([]);
    const find: FindObject = (_, reference) => Promise.resolve(this.inventory.get(reference));
    return remember(this.chains, JSON.stringify(first), async () => {
      const chain = await ownerChain(first, find);
      // A snapshot leaves out a Deployment's ReplicaSets, but their pods' names tell whose they are.
      const { kind, name, group = 'apps' } = parseWorkloadKey(workloadOf(object, first.namespace ?? ''));
      if (chain.length > 1 || kind === first.kind || !kind) return chain;
      return [first, ...(await ownerChain({ apiVersion: `${group}/`, kind, name, namespace: first.namespace }, find))];
    });
  }

  private judgeOwner(object: ObjectReference): Promise<Verdict> {
    const manifest = this.inventory.get(object);
    const adapter = manifest && findAdapter(typeOf(manifest), this.engine.config);
    if (!manifest || !adapter) return Promise.resolve({ findings: [] });
    const subject = { type: 'workload', isStored: true, object, adapter, manifest, hasPods: true } as const;
    return remember(this.ownerVerdicts, manifest, () => this.engine.judge(subject));
  }
}

export interface JudgedPod {
  pod: StoredPod;
  /** Its top-level owner. */
  owner?: ObjectReference;
  verdict: Verdict;
}

export function describeOwner(owner?: ObjectReference): string | undefined {
  return owner && clip(`${owner.kind}/${owner.name}`, MAX_OWNER_LENGTH);
}
