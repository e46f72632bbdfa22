import { setMaxListeners } from 'node:events';
import type { z } from 'zod';
import { readShape } from '../../shape.js';
import { UNFINISHED_PODS, type Kind } from '../kinds.js';
import { isLocal } from '../local-volumes.js';
import type { Evidence, LiveReader } from '../reader.js';
import { toNode, type Node } from '../records/node.js';
import { hasFinished, toPlacedPod, type PlacedPod } from '../records/pod.js';
import { toAttachment, toClaim, type Attachment, type Claim } from '../records/storage.js';
import { toVolume } from '../records/volume.js';
import { namespaceSchema, nodeSchema } from '../schema/nodes.js';
import { placedPodSchema } from '../schema/pod.js';
import { attachmentSchema, claimSchema, volumeSchema } from '../schema/storage.js';
import type { ClusterView, Overlay } from '../view.js';
import type { ApiClient, RequestOptions } from './client.js';
import { kindPath, PAGE_SIZE, type Page } from './list.js';

const MAX_REQUESTS_PER_REVIEW = 160;
const MAX_REQUESTS_IN_FLIGHT = 32;
// Many claims are cheaper to list than to get one by one, unless their namespace turns out to be large.
const MAX_READS_WITHOUT_A_LIST = 8;
const MAX_READS_AFTER_A_PAGE = 64;
const OBJECT_NAME = /^[a-z0-9][-a-z0-9.]{0,252}$/;

/** Bounds the live reads of all reviews together, so that a slow API server is not met with more load. */
export class RequestSlots {
  private free = MAX_REQUESTS_IN_FLIGHT;
  private readonly waiting: (() => void)[] = [];

  /** Every holder has a deadline no later than the waiter's, which therefore never waits past its own. */
  async run<T>(request: () => Promise<T>): Promise<T> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    try {
      return await request();
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.free++;
    }
  }
}

export class ApiReader implements LiveReader {
  private readonly signal: AbortSignal;
  private requestsLeft = MAX_REQUESTS_PER_REVIEW;

  constructor(
    private readonly client: ApiClient,
    private readonly slots: RequestSlots,
    private readonly deadlineMs: number,
    private readonly podsVersion: () => string | undefined,
  ) {
    this.signal = AbortSignal.timeout(deadlineMs);
    setMaxListeners(0, this.signal);
  }

  async evidence({ namespace, claimNames, withNamespace }: Evidence, view: ClusterView): Promise<Overlay> {
    const [claims, namespaces] = await Promise.all([
      this.claims(namespace, claimNames),
      this.getEach(withNamespace ? [namespace] : [], (name) => this.get('Namespace', namespaceSchema, name)),
    ]);
    // A disk's driver and handle never change, but a local volume is often recreated under its name for another node.
    const doubtful = [...claims.values()]
      .flatMap((claim) => claim?.volumeName ?? [])
      .filter((name) => {
        const known = view.volume(name);
        return !known || isLocal(known, view.nodes);
      });
    const volumes = await this.getEach(doubtful, async (name) => {
      const volume = await this.get('PersistentVolume', volumeSchema, name);
      return volume && toVolume(volume);
    });
    return { namespaces, claims: new Map([[namespace, claims]]), volumes };
  }

  async node(name: string): Promise<Node | undefined> {
    const node = await this.get('Node', nodeSchema, name);
    return node && toNode(node);
  }

  async pod(namespace: string, name: string): Promise<PlacedPod | undefined> {
    const pod = await this.get('Pod', placedPodSchema, name, namespace);
    return pod && !hasFinished(pod) ? toPlacedPod(pod) : undefined;
  }

  async podsOn(nodeName: string): Promise<PlacedPod[]> {
    // This version lets the API server answer from its index by node, where older ones would scan etcd.
    const resourceVersion = this.podsVersion();
    const { items } = (await this.send(kindPath('Pod'), {
      fieldSelector: `spec.nodeName=${nodeName},${UNFINISHED_PODS}`,
      resourceVersion,
      resourceVersionMatch: resourceVersion && 'NotOlderThan',
    })) as Page;
    return (items ?? []).map((pod) => toPlacedPod(readShape(placedPodSchema, pod)));
  }

  async attachment(name: string): Promise<Attachment | undefined> {
    const attachment = await this.get('VolumeAttachment', attachmentSchema, name);
    return attachment && toAttachment(attachment);
  }

  private async claims(namespace: string, names: readonly string[]): Promise<Map<string, Claim | undefined>> {
    const found = new Map<string, Claim | undefined>();
    const unlisted = new Set(names);
    let next: string | undefined;
    while (unlisted.size > (next ? MAX_READS_AFTER_A_PAGE : MAX_READS_WITHOUT_A_LIST)) {
      const query = { limit: PAGE_SIZE, continue: next };
      const page = (await this.send(kindPath('PersistentVolumeClaim', namespace), query)) as Page;
      for (const item of page.items ?? []) {
        if (unlisted.delete(item.metadata.name)) found.set(item.metadata.name, toClaim(readShape(claimSchema, item)));
      }
      next = page.metadata.continue;
      if (!next) return new Map(names.map((name) => [name, found.get(name)]));
    }
    const rest = await this.getEach([...unlisted], async (name) => {
      const claim = await this.get('PersistentVolumeClaim', claimSchema, name, namespace);
      return claim && toClaim(claim);
    });
    return new Map([...found, ...rest]);
  }

  private async getEach<T>(names: readonly string[], get: (name: string) => Promise<T>): Promise<Map<string, T>> {
    const distinct = [...new Set(names)];
    this.requireBudget(distinct.length);
    return new Map(await Promise.all(distinct.map(async (name) => [name, await get(name)] as const)));
  }

  private async get<T>(kind: Kind, schema: z.ZodType<T>, name: string, namespace?: string): Promise<T | undefined> {
    // A pod is not validated yet when it is mutated, and a claim name such as ".." would change the path.
    if (!OBJECT_NAME.test(name)) return undefined;
    const object = await this.send(kindPath(kind, namespace, name));
    return object === undefined ? undefined : readShape(schema, object);
  }

  private async send(path: string, query?: RequestOptions['query']): Promise<unknown> {
    this.requireBudget(1);
    this.requestsLeft--;
    const { signal } = this;
    try {
      return await this.slots.run(() => {
        signal.throwIfAborted();
        return this.client.find(path, { query, signal });
      });
    } catch (cause) {
      throw signal.aborted ? new Error(`no answer within ${this.deadlineMs / 1000} s`, { cause }) : cause;
    }
  }

  private requireBudget(requests: number): void {
    if (requests > this.requestsLeft) throw new Error(`it would take more than ${MAX_REQUESTS_PER_REVIEW} requests`);
  }
}
