import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { PAGE_SIZE, servedAmong, type ApiClient, type Reflector } from '../client/index.js';
import type { Evidence, LiveRecords, Reader } from '../engine/index.js';
import { objectKey, pathOf, type Resource } from '../kube/index.js';
import { CLAIMS, isLocal, NAMESPACES, PODS, readRecord, VOLUMES } from '../view/index.js';
import type { Claim, Kind, PodRecord, View, Volume } from '../view/index.js';
import type { RecentReads } from './recent-reads.js';

const MAX_REQUESTS_PER_REVIEW = 160;
// Many claims are cheaper to list than to get one by one, unless their namespace is large.
const MAX_READS_WITHOUT_A_LIST = 8;
const MAX_READS_AFTER_A_PAGE = 64;
/** About how many claims the API server lists for the cost of getting one. */
const LISTED_FOR_ONE_READ = 8;
const POLL_MS = 10;
const OBJECT_NAME = /^[a-z0-9][-a-z0-9.]{0,252}$/;

/** By key. Undefined says that the object does not exist. */
type Found<R> = Map<string, R | undefined>;

export type InTurn = <T>(read: () => Promise<T>, namespace?: string) => Promise<T>;

/** All reads of one reader share a deadline and a budget of requests. */
export class LiveReader implements Reader {
  private readonly signal: AbortSignal;
  private requestsLeft = MAX_REQUESTS_PER_REVIEW;

  constructor(
    private readonly client: ApiClient,
    /** Shared by all readers. Reads ahead in the queue have earlier deadlines, so none waits past its own. */
    private readonly inTurn: InTurn,
    private readonly deadlineMs: number,
    private readonly reflectors: ReadonlyMap<Kind, Reflector>,
    private readonly recentReads: RecentReads,
  ) {
    this.signal = AbortSignal.timeout(deadlineMs);
    setMaxListeners(0, this.signal);
  }

  /** Reads the claims, and those of their volumes that are local or that the view lacks. */
  async evidence(
    { namespace, claimNames, withNamespace, kinds = new Set() }: Evidence,
    view: View,
  ): Promise<LiveRecords> {
    const [claims, namespaces] = await Promise.all([
      this.claims(namespace, claimNames, view),
      this.getEach(NAMESPACES, withNamespace ? [namespace] : []),
      this.awaitNewKinds(kinds),
    ]);
    // A disk's driver and handle never change, but a local volume is often recreated under its name for another node.
    const needsLiveRead = (known?: Volume): boolean => !known || isLocal(known, view.nodes);
    const bound = [...claims.values()].flatMap((claim) => claim?.volumeName ?? []);
    const toRead = bound.filter((name) => needsLiveRead(view.get(VOLUMES, name)));
    const volumes = await this.getEach(VOLUMES, toRead);
    return new Map<Kind, Found<unknown>>().set(NAMESPACES, namespaces).set(CLAIMS, claims).set(VOLUMES, volumes);
  }

  async get<R>(kind: Kind<R>, name: string, namespace?: string): Promise<R | undefined> {
    const object = await this.find(kind, name, namespace);
    return object === undefined ? undefined : readRecord(kind, object);
  }

  async find(type: Resource, name: string, namespace?: string, version?: string): Promise<object | undefined> {
    // A pod is not validated yet when it is mutated, and a claim name such as ".." would change the path.
    if (!OBJECT_NAME.test(name)) return undefined;
    const path = pathOf(type, name, namespace, version);
    return (await this.send((signal) => this.client.find(path, { signal }), namespace)) as object | undefined;
  }

  async podsOn(nodeName: string): Promise<PodRecord[]> {
    // This version lets the API server answer from its index by node, where older ones would scan etcd.
    const resourceVersion = this.reflectors.get(PODS)?.changedVersion;
    const fieldSelector = `spec.nodeName=${nodeName},${PODS.fieldSelector ?? ''}`;
    const query = { fieldSelector, resourceVersion, resourceVersionMatch: resourceVersion && 'NotOlderThan' };
    const pods: (PodRecord | undefined)[] = [];
    await this.send((signal) =>
      this.client.list(pathOf(PODS), { query, signal }, (pod) => pods.push(readRecord(PODS, pod))),
    );
    return pods.filter((pod) => pod !== undefined);
  }

  private async awaitNewKinds(kinds: ReadonlySet<Kind>): Promise<void> {
    const absent = [...kinds].filter((kind) => this.reflectors.get(kind)?.isAbsent);
    if (absent.length === 0) return;
    await this.send(async (signal) => {
      for (const kind of await this.recentReads.served(absent, () => servedAmong(this.client, absent, { signal }))) {
        const reflector = this.reflectors.get(kind);
        while (reflector?.isAbsent) {
          if (reflector.problem !== undefined) throw new Error(reflector.problem);
          reflector.lookNow();
          await sleep(POLL_MS, undefined, { signal });
        }
      }
    });
  }

  private async claims(namespace: string, names: readonly string[], view: View): Promise<Found<Claim>> {
    const found: Found<Claim> = new Map(names.map((name) => [objectKey({ namespace, name }), undefined]));
    const unlisted = new Set(names);
    let next: string | undefined;
    const isLarge = view.where(CLAIMS, 'namespace', namespace).size > names.length * LISTED_FOR_ONE_READ;
    while (unlisted.size > (next || isLarge ? MAX_READS_AFTER_A_PAGE : MAX_READS_WITHOUT_A_LIST)) {
      const query = { limit: PAGE_SIZE, continue: next };
      const page = await this.send(
        (signal) =>
          this.client.list(pathOf(CLAIMS, undefined, namespace), { query, signal }, (item) => {
            if (unlisted.delete(item.metadata.name)) found.set(objectKey(item.metadata), readRecord(CLAIMS, item));
          }),
        namespace,
      );
      next = page.continue;
      if (!next) return found;
    }
    return new Map([...found, ...(await this.getEach(CLAIMS, [...unlisted], namespace))]);
  }

  private async getEach<R>(kind: Kind<R>, names: readonly string[], namespace?: string): Promise<Found<R>> {
    const distinct = [...new Set(names)];
    this.requireBudget(distinct.length);
    const records = await Promise.all(distinct.map((name) => this.get(kind, name, namespace)));
    return new Map(distinct.map((name, index) => [objectKey({ namespace, name }), records[index]]));
  }

  private async send<T>(request: (signal: AbortSignal) => Promise<T>, namespace?: string): Promise<T> {
    this.requireBudget(1);
    this.requestsLeft--;
    const { signal } = this;
    try {
      return await this.inTurn(() => {
        signal.throwIfAborted();
        return request(signal);
      }, namespace);
    } catch (cause) {
      if (!signal.aborted) throw cause;
      this.client.dropIdleConnections();
      throw new Error(`no answer within ${this.deadlineMs / 1000} s`, { cause });
    }
  }

  private requireBudget(requests: number): void {
    if (requests > this.requestsLeft) throw new Error(`it would take more than ${MAX_REQUESTS_PER_REVIEW} requests`);
  }
}
