// The pools that could bring a node in place of those that go.
import { canAllHold, canonicalKey, ownConstraints, type Requirement } from '../../kube/index.js';
import { findPlacement, mayMatch, volumeConstraints, type Pool } from '../../placement/index.js';
import { assessFit } from '../attach-limit/fit.js';
import type { Scene, Subject } from './declarations.js';

const OPPOSITES = { In: 'NotIn', NotIn: 'In', Exists: 'DoesNotExist', DoesNotExist: 'Exists' } as const;

/** A group that is retired, or a zone that is lost, gets no new nodes. So a pool has to bring one that fails the selector. */
export function outsideRemoved(pools: readonly Pool[], { isRemoval, selector }: Scene): Pool[] {
  if (!isRemoval || !selector) return [...pools];
  return selector.flatMap((requirement) => {
    const { key, operator } = requirement;
    if (operator === 'Gt' || operator === 'Lt') return [];
    const opposite: Requirement = { ...requirement, operator: OPPOSITES[operator] };
    return pools.flatMap((pool) => {
      const requirements = [...pool.requirements, opposite];
      const onKey = requirements.filter((each) => canonicalKey(each.key) === canonicalKey(key));
      return canAllHold(onKey) ? { ...pool, requirements } : [];
    });
  });
}

/** The pools that suit the pod and take its volumes. */
export function poolsFor(subject: Subject, scene: Scene): Pool[] {
  const copy = { ...subject };
  const { pools } = findPlacement(copy);
  if (pools.length === 0) return pools;
  const large = assessFit(copy)?.possible.pools ?? pools;
  if (!scene.isRemoval || !scene.selector) return large;
  const constraints = [...ownConstraints(subject.pod), ...volumeConstraints(subject).keys()];
  return outsideRemoved(large, scene).filter((pool) => constraints.every((terms) => mayMatch(pool, terms)));
}
