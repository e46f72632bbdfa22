import { z } from 'zod';
import { objectKey, viewKind } from '../../cluster/kinds.js';
import { text } from '../../cluster/schema/common.js';
import { isJudgedKind } from '../../engine/engine.js';
import { isMap, readShape, ShapeError } from '../../shape.js';
import type { KubeObject } from '../input/objects.js';
import { typeOf } from '../trim.js';

export interface Identity {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name?: string;
}

export interface Namespaces {
  /** From `-n`. */
  requested?: string;
  /** From the kubeconfig's context. */
  fallback?: string;
}

const namedSchema = z.object({ metadata: z.object({ name: text, generateName: text, namespace: text }) });

/** As the object states it, however broken it is otherwise. */
export function statedIdentity({ apiVersion, kind, metadata }: KubeObject): Identity {
  const { namespace, name, generateName } = isMap(metadata) ? metadata : {};
  const asText = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);
  return { apiVersion, kind, namespace: asText(namespace), name: asText(name) ?? asText(generateName) };
}

/** The identity that `kubectl apply` would give an object of a kind that Stowage reads. Throws a ShapeError. */
export function appliedIdentity(object: KubeObject, { requested, fallback }: Namespaces): Identity {
  const { namespace } = readShape(namedSchema, object).metadata;
  const identity = statedIdentity(object);
  if (identity.name === undefined) throw new ShapeError('metadata.name: is missing.');
  if (!isNamespaced(object)) return { ...identity, namespace: undefined };
  if (namespace && requested && namespace !== requested) {
    throw new ShapeError(`its namespace is ${namespace}, but -n says ${requested}; kubectl refuses that too.`);
  }
  return { ...identity, namespace: namespace || requested || fallback || 'default' };
}

/** Tells apart the objects of the kinds that Stowage reads. */
export function keyOf(identity: Omit<Identity, 'apiVersion'>): string {
  return `${identity.kind} ${objectKey(identity)}`;
}

/** The key of an object of the cluster. A file that was written by hand may leave out `default`. */
export function storedKeyOf(object: KubeObject): string {
  const identity = statedIdentity(object);
  return keyOf({ ...identity, namespace: isNamespaced(object) ? (identity.namespace ?? 'default') : undefined });
}

function isNamespaced(object: KubeObject): boolean {
  return isJudgedKind(typeOf(object)) || viewKind(object.apiVersion, object.kind) === 'PersistentVolumeClaim';
}
