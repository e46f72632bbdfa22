import { objectKey } from '../../kube/index.js';
import { interned, remember } from '../../util.js';
import { EVENTS, NAMESPACES, PODS, SLOW_WALK, type ObjectEvent, type WritableView } from '../../view/index.js';
import { WRITER } from './writer.js';

const WALKED_VOLUME = /\/volumes\/kubernetes\.io~[\w-]+\/([-.a-z0-9]{1,253})/;
const MAX_PER_NAMESPACE = 1000;

export interface SlowWalk {
  /** The pod had OnRootMismatch. Undefined if it was gone by the time that its Event was seen. */
  hadPolicy?: boolean;
}

/** For an Event about a slow walk, its namespace and the name of the PersistentVolume. */
export function walkedVolumeOf({ namespace, reason, message }: ObjectEvent): string | undefined {
  const name = reason === SLOW_WALK ? WALKED_VOLUME.exec(message)?.[1] : undefined;
  return name && objectKey({ namespace, name });
}

/** The volumes for which a kubelet has reported a slow walk. This outlives the Events, which last an hour. */
export class SlowWalks {
  /** Oldest first. An Event counts only within its own namespace. */
  private readonly byNamespace = new Map<string, Map<string, SlowWalk>>();

  constructor(private readonly view: WritableView) {
    for (const event of view.all(EVENTS)) this.note(event);
    view.table(EVENTS).listeners.push((_, event) => event && this.note(event));
    view.table(NAMESPACES).listeners.push((_, after, name) => after ?? this.byNamespace.delete(name));
  }

  of(namespace: string, name: string): SlowWalk | undefined {
    return this.byNamespace.get(namespace)?.get(objectKey({ namespace, name }));
  }

  private note(event: ObjectEvent): void {
    const key = walkedVolumeOf(event);
    if (key === undefined) return;
    const pod = this.view.get(PODS, event.name, event.namespace);
    const writer = pod?.nodeName && pod.uid === event.uid ? WRITER.of(pod) : undefined;
    const walks = remember(this.byNamespace, event.namespace, () => new Map<string, SlowWalk>());
    walks.set(interned(key), { hadPolicy: writer ? !writer.walksAll : walks.get(key)?.hadPolicy });
    const [oldest = ''] = walks.keys();
    if (walks.size > MAX_PER_NAMESPACE) walks.delete(oldest);
  }
}
