// Follows owner references from a pod up to its top-level owner.
import * as z from 'zod';
import {
  isSameType,
  ownerReferences,
  text,
  typeOf,
  tryShape,
  type ObjectReference,
  type Resource,
} from '../kube/index.js';
import { PODS } from '../view/index.js';
import { ADAPTERS } from './adapters.js';
import { INSTANCES } from './kubevirt.js';
import { POD_SETS } from './strimzi.js';

/** Custom kinds that operators put between their resource and its pods. Only their owners are read. */
export const CUSTOM_INTERMEDIATE_OWNERS: readonly Resource[] = [POD_SETS, INSTANCES].map((kind) => ({
  ...kind,
  isCustom: true,
}));

/** A LeaderWorkerSet's workers belong to their leader's pod. */
export const INTERMEDIATE_OWNERS: readonly Resource[] = [
  ...ADAPTERS.filter(({ isIntermediateOwner }) => isIntermediateOwner),
  ...CUSTOM_INTERMEDIATE_OWNERS,
  PODS,
];

const MAX_DEPTH = 6;

export const owned = z.object({
  metadata: z.object({ name: text, generateName: text, uid: text, ownerReferences }).optional(),
});

/** The object's controller or, since Strimzi sets none, the KafkaNodePool that owns it. */
export function ownerOf(object: unknown, namespace?: string): ObjectReference | undefined {
  const references = tryShape(owned, object)?.metadata?.ownerReferences ?? [];
  const owner =
    references.find(({ controller }) => controller) ?? references.find(({ kind }) => kind === 'KafkaNodePool');
  return owner && { apiVersion: owner.apiVersion, kind: owner.kind, name: owner.name, uid: owner.uid, namespace };
}

/** Resolves to undefined for an object that cannot be found. */
export type FindObject = (type: Resource, reference: ObjectReference) => Promise<unknown>;

/** The object itself, and then its owners, for as far as they can be read. */
export async function ownerChain(first: ObjectReference, find: FindObject): Promise<ObjectReference[]> {
  const chain = [first];
  for (let last = first; chain.length <= MAX_DEPTH;) {
    const type = typeOf(last);
    const resource = INTERMEDIATE_OWNERS.find((each) => isSameType(each, type));
    const owner = resource && ownerOf(await find(resource, last), last.namespace);
    if (!owner) break;
    chain.push((last = owner));
  }
  return chain;
}
