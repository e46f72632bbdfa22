import type { Config } from '../engine/index.js';
import { hasFinished, isSameType, typeOf } from '../kube/index.js';
import type { KubeObject, ObjectReference, Pod, StoredPod } from '../kube/index.js';
import { namespaceOf } from '../placement/index.js';
import { findKind, PODS, Shares, sizeOf } from '../view/index.js';
import { describeGap, type Warn } from './listing.js';
import { NEIGHBOUR, toNeighbour } from './neighbours.js';
import { keyOf, namespaceIfTooLarge, storedKeyOf, trim, type Trimmed } from './trim.js';

/** Pods and their owners, with all the fields that are judged. The view keeps far less of a pod, and no workload. */
export class Inventory {
  private readonly objects = new Map<string, Trimmed>();
  readonly pods: StoredPod[] = [];
  /** What a plan needs of the pods that are not kept. */
  readonly neighbours: Pod[] = [];
  readonly shares = new Shares<string>();

  constructor(
    private readonly config: Config,
    warn?: Warn,
    private readonly keeps: (object: Trimmed) => boolean = () => true,
    private readonly keepsNeighbours = false,
  ) {
    this.shares.onGap = (namespace) => warn?.(describeGap(namespace));
  }

  /** Throws a ShapeError. */
  readonly add = (object: KubeObject): void => {
    if (object.kind === NEIGHBOUR.kind && object.apiVersion === NEIGHBOUR.apiVersion) this.addNeighbour(object);
    const isPod = isSameType(typeOf(object), PODS);
    if (!isPod && findKind(typeOf(object))) return;
    const overfull = namespaceIfTooLarge(object);
    if (overfull !== undefined) this.shares.leaveOut(overfull, object.kind);
    const trimmed = overfull === undefined ? trim(object, this.config) : undefined;
    if (!trimmed || this.objects.has(storedKeyOf(trimmed))) return;
    if (!this.keeps(trimmed)) {
      if (isPod) this.addNeighbour(trimmed);
      return;
    }
    if (!this.shares.take(trimmed.metadata.namespace ?? 'default', sizeOf(trimmed), trimmed.kind)) return;
    this.objects.set(storedKeyOf(trimmed), trimmed);
    if (isPod) this.pods.push(trimmed as Trimmed & StoredPod);
  };

  readonly get = ({ apiVersion = 'v1', kind, name, namespace = 'default' }: ObjectReference): Trimmed | undefined =>
    this.objects.get(keyOf({ apiVersion, kind, name, namespace }));

  all(): Iterable<Trimmed> {
    return this.objects.values();
  }

  private addNeighbour(object: KubeObject): void {
    const pod = this.keepsNeighbours ? toNeighbour(object) : undefined;
    if (pod && !hasFinished(pod) && this.shares.take(namespaceOf(pod), sizeOf(pod), NEIGHBOUR.kind))
      this.neighbours.push(pod);
  }
}
