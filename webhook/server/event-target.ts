import { z } from 'zod';
import { controllerOf } from '../cluster/records/pod.js';
import { ownerReferences, text } from '../cluster/schema/common.js';
import type { AdmissionRequest } from '../engine/request.js';

/** An object as an Event refers to it. `kubectl describe` shows an Event only if the UID is right. */
export interface EventTarget {
  apiVersion?: string;
  kind: string;
  name: string;
  namespace?: string;
  uid?: string;
}

const identified = z.object({
  metadata: z.object({ name: text, generateName: text, uid: text, ownerReferences }).optional(),
});

/** The reviewed object, and the controller that it belongs to, if any. Undefined if it cannot be read. */
export function identify(request: AdmissionRequest): { object: EventTarget; controller?: EventTarget } | undefined {
  const { data } = identified.safeParse(request.object);
  if (!data) return undefined;
  const { group, kind } = request.kind;
  const { name, generateName, uid } = data.metadata ?? {};
  const namespace = request.namespace || undefined;
  const controller = controllerOf(data);
  return {
    object: {
      apiVersion: group ? `${group}/v1` : 'v1',
      kind: kind === 'Binding' ? 'Pod' : kind,
      name: name || request.name || generateName || '',
      namespace,
      uid,
    },
    controller: controller && { ...controller, namespace },
  };
}

export function controllerOfObject(object: unknown, namespace: string | undefined): EventTarget | undefined {
  const controller = controllerOf(identified.safeParse(object).data ?? {});
  return controller && { ...controller, namespace };
}
