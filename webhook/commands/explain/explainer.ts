// Chooses the objects that bear on the one that is asked about, and gives an account of each.
import { isUnchecked, judge, notAlreadyIn, type Engine, type Verdict } from '../../engine/index.js';
import { controllerOf, hasFinished, isSameType, referenceOf, typeOf } from '../../kube/index.js';
import type { ObjectReference, StoredPod } from '../../kube/index.js';
import { count, quoteMessage } from '../../rules/index.js';
import { hasStorage, isRelevant, type Inventory, type Trimmed } from '../../sources/index.js';
import { byName, compareText } from '../../util.js';
import { followClaim, resolveVolumes } from '../../view/backings.js';
import { ATTACHMENTS, CLAIMS, eventsAboutWorkload, isUnknown, NAMESPACES, NODES, VOLUMES } from '../../view/index.js';
import type { Claim, Kind, View, Volume } from '../../view/index.js';
import { claimKeysOf, PODS, toPodRecord } from '../../view/kinds/pods.js';
import { findAdapter, readWorkloads, type Adapter } from '../../workloads/index.js';
import { accountOf, explanationOf, needsSearch, type Account, type Explanation } from './account.js';
import { describeLeftovers, describeNode, describeNodeState, describeVolumes } from './evidence.js';
import { conditionOfClaim, conditionOfPod, conditionOfVolume, isSound, wasJustEvicted } from './health.js';
import { PodExplainer, type JudgedPod } from './pods.js';
import { searchOfClaim, searchOfNamespace, searchOfNode, searchOfVolume, searchOfWorkload } from './search.js';

export class Explainer {
  readonly pods: PodExplainer;
  private readonly view: View;

  constructor(
    private readonly engine: Engine,
    private readonly inventory: Inventory,
    private readonly lacksWorkloads = false,
  ) {
    this.view = engine.cluster.view;
    this.pods = new PodExplainer(engine, inventory);
  }

  /** Undefined if there is no such object. */
  async explain(subject: ObjectReference): Promise<Explanation | undefined> {
    const accounts = await this.accountsOf(subject);
    return accounts && explanationOf(subject, accounts);
  }

  private accountsOf(subject: ObjectReference): Promise<Account[] | undefined> {
    const is = (kind: Kind): boolean => isSameType(typeOf(subject), kind);
    if (is(PODS)) return this.ofPod(subject);
    if (is(CLAIMS)) return this.ofClaim(subject);
    if (is(VOLUMES)) return this.ofVolume(subject);
    if (is(NODES)) return this.ofNode(subject);
    return is(NAMESPACES) ? this.ofNamespace(subject) : this.ofWorkload(subject);
  }

  private async ofPod(object: ObjectReference): Promise<Account[] | undefined> {
    const pod = this.inventory.get(object) as StoredPod | undefined;
    return pod && this.withClaims([await this.pods.judge(pod)]);
  }

  /** A pod can run while its claim is in trouble, as in a resize that fails. */
  private withClaims(judged: JudgedPod[]): Account[] {
    const blamed = new Set(judged.flatMap(({ verdict }) => verdict.cause?.evidence?.claims ?? []));
    const ofClaims = judged.flatMap(({ pod, owner }) =>
      resolveVolumes(this.view, pod.metadata?.namespace ?? 'default', pod).flatMap(({ claim, isPlanned }) => {
        if (
          !claim ||
          isPlanned ||
          blamed.has(claim.name) ||
          claim.volumeName === undefined ||
          isSound(claim, this.view)
        )
          return [];
        blamed.add(claim.name);
        return this.accountOfClaim(claim, owner);
      }),
    );
    return [...this.pods.accountsOf(judged), ...ofClaims];
  }

  accountOfClaim(claim: Claim, owner?: ObjectReference): Account {
    const [{ view }, object] = [this, referenceOf(CLAIMS, claim.name, claim.namespace)];
    const verdict = judge({ type: 'claim', isStored: true, object, owner }, view, this.engine.settings);
    const findings = verdict.findings.filter(({ holdsBack }) => !holdsBack);
    const condition = conditionOfClaim(claim, view);
    const state = verdict.cause && condition.health === 'idle' ? 'is not bound' : condition.state;
    const account = accountOf(
      { ...condition, state },
      { ...verdict, findings },
      describeVolumes([followClaim(view, claim)], view),
    );
    return { ...account, object, ...(needsSearch(account) && searchOfClaim(claim, view)) };
  }

  private async ofClaim({ name, namespace }: ObjectReference): Promise<Account[] | undefined> {
    const users = this.podsIn(namespace).filter(
      (pod) => !hasFinished(pod) && toPodRecord(pod).claimNames.includes(name),
    );
    const judged = await this.pods.judgeAll(users);
    const [accounts, claim] = [this.pods.accountsOf(judged), this.view.get(CLAIMS, name, namespace)];
    const isBlamed = judged.some(
      ({ verdict }) => verdict.cause?.evidence?.claims?.includes(name) && !claim?.progress?.grantedBytes,
    );
    if (!claim || isBlamed) return accounts.length > 0 ? accounts : undefined;
    const own = this.accountOfClaim(claim, judged[0]?.owner);
    if (own.cause && accounts.some(({ cause }) => cause?.text === own.cause?.text)) return accounts;
    const isWanted = own.health === 'idle' && users.length > 0;
    return [isWanted ? { ...own, state: 'waits for its pod to get a node' } : own, ...accounts];
  }

  private async ofVolume(object: ObjectReference): Promise<Account[] | undefined> {
    const [{ view }, { name }] = [this, object];
    const volume = view.get(VOLUMES, name);
    if (!volume) return undefined;
    const claims = [...view.all(CLAIMS)].filter(({ volumeName }) => volumeName === name).sort(byName);
    const ofClaims: Account[] = [];
    for (const claim of claims)
      ofClaims.push(...((await this.ofClaim(referenceOf(CLAIMS, claim.name, claim.namespace))) ?? []));
    return ofClaims.some(({ cause }) => cause) ? ofClaims : [this.accountOfVolume(volume), ...ofClaims];
  }

  accountOfVolume(volume: Volume): Account {
    const [{ view }, object] = [this, referenceOf(VOLUMES, volume.name)];
    const verdict = judge({ type: 'volume', isStored: true, object }, view, this.engine.settings);
    const condition = conditionOfVolume(volume, view);
    const health = verdict.findings.length > 0 ? 'unwell' : condition.health;
    const account = accountOf({ ...condition, health }, verdict, describeVolumes([{ volume }], view));
    return { ...account, object, ...(needsSearch(account) && searchOfVolume(volume, view)) };
  }

  private async ofWorkload(subject: ObjectReference): Promise<Account[] | undefined> {
    const owned = await this.ownedBy(subject, this.podsIn(subject.namespace));
    if (owned.length === 0 && !this.inventory.get(subject)) return undefined;
    const current = owned.filter((pod) => this.isCurrent(pod));
    // A pod that has failed is history, unless nothing has run since.
    const latest = owned
      .toSorted((a, b) => compareText(a.metadata?.creationTimestamp ?? '', b.metadata?.creationTimestamp ?? ''))
      .slice(-1);
    const judged = await this.pods.judgeAll(current.length > 0 ? current : latest);
    const accounts = this.withClaims(judged);

    const children = await this.ownedBy(subject, this.workloadsIn(subject.namespace));
    const own: Account[] = [];
    for (const each of [subject, ...children.map(referenceToStored)])
      own.push(await this.accountOfWorkload(each, judged));
    const [ofSubject] = own;
    const found = own.filter(({ cause }) => cause);
    if (found.length > 0 || !ofSubject) return [...accounts, ...found.slice(0, 1)];
    const hasNews = needsSearch(ofSubject) || ofSubject.also.length > 0 || ofSubject.notChecked !== undefined;
    return accounts.length === 0 || (hasNews && !accounts.some(({ cause }) => cause))
      ? [...accounts, ofSubject]
      : accounts;
  }

  /** Its pods may never have been created. `judged` are those that are explained beside it. */
  async accountOfWorkload(object: ObjectReference, judged: readonly JudgedPod[] = []): Promise<Account> {
    const manifest = this.inventory.get(object);
    const adapter = manifest && findAdapter(typeOf(manifest), this.engine.config);
    const owned = await this.ownedBy(object, this.podsIn(object.namespace));
    const present = owned.filter((pod) => !hasFinished(pod)).length;
    const wanted = adapter ? wantedPods(adapter, manifest, owned.length > present) : 0;
    // How many a DaemonSet or a CronJob wants is not known, so its latest failure to create one has to tell.
    const missingPods = wanted === undefined ? Number(present === 0) : Math.max(wanted - present, 0);
    const subject = {
      type: 'workload',
      isStored: true,
      object,
      hasPods: present > 0 || wanted === 0,
      missingPods,
    } as const;
    const verdict: Verdict = adapter ? await this.engine.judge({ ...subject, adapter, manifest }) : { findings: [] };
    const isNew = notAlreadyIn(
      judged.flatMap(({ verdict: { findings, cause } }) => [...findings, ...(cause ? [cause] : [])]),
    );
    const findings = verdict.findings.filter((each) => each.severity !== 'patch' && isNew(each));
    const hasStuckPod = judged.some((each) => each.verdict.cause);
    const cause = verdict.cause && (verdict.cause.severity === 'cause' || !hasStuckPod) ? verdict.cause : undefined;
    const state =
      wanted && missingPods > 0 && present > 0
        ? `has ${present} of its ${wanted} pods`
        : `has ${present > 0 ? spelled(present, 'pod') : 'no pod'}`;
    // Without the object, nothing says how many pods it should have. A snapshot leaves out what a controller made.
    const isUnseen = !manifest && (this.lacksWorkloads || object.kind === 'StatefulSet');
    const isFailing =
      wanted === undefined ? missingPods > 0 && eventsAboutWorkload(this.view, object).length > 0 : missingPods > 0;
    const account = accountOf(
      { state, health: isFailing ? 'unwell' : present === 0 ? 'idle' : isUnseen ? 'unclear' : 'healthy' },
      { ...verdict, cause, findings },
      [],
    );
    return { ...account, object, ...(needsSearch(account) && searchOfWorkload(object, this.view, !isUnseen)) };
  }

  private async ofNode(object: ObjectReference): Promise<Account[] | undefined> {
    const [{ view }, { name }] = [this, object];
    const [node, attachments] = [view.nodes.get(name), [...view.where(ATTACHMENTS, 'node', name)]];
    const held = new Set(attachments.map(({ volumeName = '' }) => view.get(VOLUMES, volumeName)?.claimKey));
    const isThere = (pod: StoredPod): boolean =>
      pod.spec.nodeName === name || claimKeysOf(toPodRecord(pod)).some((key) => held.has(key));
    const candidates = this.inventory.pods.filter(
      (pod) =>
        !hasFinished(pod) && hasStorage(pod) && (isThere(pod) || !pod.spec.nodeName) && this.pods.mayBeStuck(pod),
    );
    const judged = (await this.pods.judgeAll(candidates)).filter(
      ({ pod, verdict }) => isThere(pod) || verdict.cause?.awaitedNodes?.includes(name),
    );
    if (!node && attachments.length === 0 && judged.length === 0) return undefined;

    // A pod's cause about this node says more than the node's own, and `report` lists the node's limits.
    const { cause, findings } = judge({ type: 'node', isStored: true, object }, view, this.engine.settings);
    const verdict = {
      cause: judged.some((each) => each.verdict.cause?.evidence?.node === name) ? undefined : cause,
      findings: findings.filter(isUnchecked),
    };
    const trouble = describeNodeState(name, view);
    const state = `${trouble ? `is ${trouble}, and ` : ''}has ${spelled(attachments.length, 'VolumeAttachment')}`;
    const health = trouble === undefined ? 'healthy' : trouble === 'cordoned' ? 'idle' : 'unwell';
    const account = accountOf({ state, health }, verdict, [
      describeNode(name, this.engine),
      ...describeLeftovers(name, view),
    ]);
    const isExplained = judged.some((each) => each.verdict.cause);
    return [
      ...this.pods.accountsOf(judged),
      { ...account, object, ...(needsSearch(account) && !isExplained && searchOfNode(name, view)) },
    ];
  }

  private async ofNamespace(object: ObjectReference): Promise<Account[] | undefined> {
    const [{ view }, { name }] = [this, object];
    const [stored, claims] = [view.get(NAMESPACES, name), [...view.where(CLAIMS, 'namespace', name)].sort(byName)];
    const pods = this.podsIn(name).filter((pod) => this.isCurrent(pod) && hasStorage(pod));
    if (!stored && claims.length + pods.length === 0) return undefined;
    const isWell = (pod: StoredPod): boolean =>
      conditionOfPod(pod, view.now()).health === 'healthy' && !this.pods.mayBeStuck(pod);
    const judged = await this.pods.judgeAll(pods.filter((pod) => !isWell(pod)));
    const blamed = new Set(judged.flatMap(({ verdict }) => verdict.cause?.evidence?.claims ?? []));
    const others = claims
      .filter((claim) => !blamed.has(claim.name) && conditionOfClaim(claim, view).health !== 'healthy')
      .map((claim) => this.accountOfClaim(claim));
    const isGoing = stored?.deletionTimestamp !== undefined;
    const owners = (await Promise.all(this.podsIn(name).map((pod) => this.pods.ownersOf(pod)))).flat();
    const withPods = new Set(owners.map((each) => `${each.kind}/${each.name}`));
    const hasNoPod = (each: ObjectReference): boolean => !withPods.has(`${each.kind}/${each.name}`);
    for (const each of isGoing ? [] : await this.failingWorkloads(this.workloadsIn(name), hasNoPod)) others.push(each);
    const accounts = [...this.pods.accountsOf(judged), ...others];

    const state = `${isGoing ? 'is being deleted, and ' : ''}has ${spelled(claims.length, 'claim')} and ${spelled(pods.length, 'pod')} with volumes`;
    const isPartial = !stored || this.lacksWorkloads || [CLAIMS, PODS].some((kind) => isUnknown(view, kind, name));
    const evidence = (stored?.obstacles ?? []).map((each) => `Kubernetes says ${quoteMessage(each)}`);
    const own = accountOf(
      { state, health: isGoing ? 'unwell' : isPartial ? 'unclear' : 'healthy' },
      { findings: [] },
      evidence,
    );
    const isExplained = accounts.some(({ cause }) => cause);
    return [...accounts, { ...own, object, ...(needsSearch(own) && !isExplained && searchOfNamespace(name, view)) }];
  }

  /** Those of the workloads that lack pods, and whose controller has reported a failure or that are otherwise suspect. */
  async failingWorkloads(
    workloads: Iterable<Trimmed>,
    isSuspect?: (object: ObjectReference) => boolean,
  ): Promise<Account[]> {
    const accounts: Account[] = [];
    for (const each of workloads) {
      const object = referenceToStored(each);
      const isFailing =
        each.kind !== PODS.kind &&
        (isSuspect?.(object) || eventsAboutWorkload(this.view, object).some(({ reason }) => reason === 'FailedCreate'));
      const account =
        isFailing && isRelevant(each, this.engine.config) ? await this.accountOfWorkload(object) : undefined;
      if (account?.health === 'unwell') accounts.push(account);
    }
    return accounts;
  }

  private async ownedBy<T extends StoredPod | Trimmed>(owner: ObjectReference, objects: T[]): Promise<T[]> {
    const isOwner = (each: ObjectReference): boolean =>
      each.name === owner.name && isSameType(typeOf(each), typeOf(owner));
    const owned: T[] = [];
    for (const each of objects) if ((await this.pods.ownersOf(each)).some(isOwner)) owned.push(each);
    return owned;
  }

  private isCurrent(pod: StoredPod): boolean {
    return !hasFinished(pod) || wasJustEvicted(pod, this.view.now());
  }

  private podsIn(namespace = 'default'): StoredPod[] {
    return this.inventory.pods.filter((pod) => (pod.metadata?.namespace ?? 'default') === namespace);
  }

  private workloadsIn(namespace = 'default'): Trimmed[] {
    return [...this.inventory.all()].filter(
      (each) =>
        each.kind !== PODS.kind &&
        (each.metadata.namespace ?? 'default') === namespace &&
        isRelevant(each, this.engine.config),
    );
  }
}

function referenceToStored({ apiVersion, kind, metadata: { name, namespace = 'default' } }: Trimmed): ObjectReference {
  return { apiVersion, kind, name, namespace };
}

/** Undefined where the object does not say: for a pod on each node, and for Jobs, whose pods come and go. */
function wantedPods(adapter: Adapter, manifest: unknown, hasFinishedPods: boolean): number | undefined {
  const workloads = readWorkloads(adapter, manifest);
  const isBatch = workloads.some(({ pod }) => controllerOf(pod)?.kind === 'Job');
  if (isBatch && hasFinishedPods && adapter.kind === 'Job') return 0;
  if (isBatch || workloads.some(({ replicas }) => replicas === undefined)) return undefined;
  return workloads.reduce((sum, { replicas = 0, isBeingDeleted }) => sum + (isBeingDeleted ? 0 : replicas), 0);
}

function spelled(n: number, noun: string): string {
  return n === 1 ? `one ${noun}` : count(n, noun);
}
