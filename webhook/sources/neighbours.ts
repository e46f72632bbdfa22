// A pod without volumes matters to a plan if a pod with volumes has to join it, avoid it or spread with it.
import { neighbourSchema, readShape, type Pod } from '../kube/index.js';
import { crowdsIn, Neighbours } from '../placement/index.js';
import { cutLongStrings } from '../view/index.js';

/** A snapshot has such pods under this kind, so that no command takes one for a whole pod. */
export const NEIGHBOUR = { apiVersion: 'stowage.dev/v2', kind: 'NeighbourPod' };

/** Throws a ShapeError. */
export function toNeighbour(object: unknown): Pod {
  const pod = readShape(neighbourSchema, object);
  cutLongStrings(pod);
  return pod;
}

/** Those of `others` that can decide where one of `pods` goes. */
export function relevantNeighbours(pods: readonly Pod[], others: readonly Pod[]): Pod[] {
  const neighbours = new Neighbours([...pods, ...others]);
  const crowds = new Set(pods.flatMap((pod) => crowdsIn(neighbours.companyOf(pod)).map((each) => each.pods)));
  const relevant = new Set([...crowds].flatMap((each) => [...each]));
  return others.filter((pod) => relevant.has(pod));
}
