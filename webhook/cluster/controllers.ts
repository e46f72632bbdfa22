import { groupOf } from './kinds.js';
import type { OwnerReference } from './schema/common.js';

/** How a controller takes what Stowage may do to its pods. */
export interface Conduct {
  /** After a refused pod it tries again, and loses no healthy sibling. */
  carriesOnAfterRefusal: boolean;
  /** It replaces an evicted pod at no cost. A Job would count the eviction against its `backoffLimit`. */
  replacesEvicted: boolean;
}

const KNOWN_CONTROLLERS = new Map<string, Conduct>([
  ['apps ReplicaSet', { carriesOnAfterRefusal: true, replacesEvicted: true }],
  [' ReplicationController', { carriesOnAfterRefusal: true, replacesEvicted: true }],
  ['apps StatefulSet', { carriesOnAfterRefusal: false, replacesEvicted: true }],
  ['batch Job', { carriesOnAfterRefusal: true, replacesEvicted: false }],
]);

const UNKNOWN: Conduct = { carriesOnAfterRefusal: false, replacesEvicted: false };

export function conductOf({ apiVersion = '', kind }: OwnerReference): Conduct {
  return KNOWN_CONTROLLERS.get(`${groupOf(apiVersion)} ${kind}`) ?? UNKNOWN;
}
