import type { Config } from '../engine/index.js';
import { isSameType, typeOf, type KubeObject, type ObjectReference, type StoredPod } from '../kube/index.js';
import { findKind, PODS, Shares, sizeOf } from '../view/index.js';
import { describeGap, type Warn } from './listing.js';
import { keyOf, namespaceIfTooLarge, storedKeyOf, trim, type Trimmed } from './trim.js';

/** Pods and their owners, with all the fields that are judged. The view keeps far less of a pod, and no workload. */
export class Inventory {
  private readonly objects = new Map<string, Trimmed>();
  readonly pods: StoredPod[] = [];
  readonly shares = new Shares<string>();

  constructor(
    private readonly config: Config,
    warn?: Warn,
    private readonly keeps: (object: Trimmed) => boolean = () => true,
  ) {
    this.shares.onGap = (namespace) => warn?.(describeGap(namespace));
  }

  /** Throws a ShapeError. */
  readonly add = (object: KubeObject): void => {
    const isPod = isSameType(typeOf(object), PODS);
    if (!isPod && findKind(typeOf(object))) return;
    const overfull = namespaceIfTooLarge(object);
    if (overfull !== undefined) this.shares.leaveOut(overfull, object.kind);
    const trimmed = overfull === undefined ? trim(object, this.config) : undefined;
    if (!trimmed || this.objects.has(storedKeyOf(trimmed)) || !this.keeps(trimmed)) return;
    if (!this.shares.take(trimmed.metadata.namespace ?? 'default', sizeOf(trimmed), trimmed.kind)) return;
    this.objects.set(storedKeyOf(trimmed), trimmed);
    if (isPod) this.pods.push(trimmed as Trimmed & StoredPod);
  };

  readonly get = ({ apiVersion = 'v1', kind, name, namespace = 'default' }: ObjectReference): Trimmed | undefined =>
    this.objects.get(keyOf({ apiVersion, kind, name, namespace }));

  all(): Iterable<Trimmed> {
    return this.objects.values();
  }
}
