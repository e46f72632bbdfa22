import { createHash } from 'node:crypto';

/** Draws that depend on nothing but the seed. */
export function seeded(seed) {
  let draws = 0;
  const fraction = () => createHash('sha256').update(`${seed} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
  const between = (low, high) => low + Math.floor(fraction() * (high - low + 1));
  return {
    between,
    chance: (probability) => fraction() < probability,
    pick: (items) => items[between(0, items.length - 1)],
    /** At most `n` different items. */
    some(items, n) {
      const rest = [...items];
      return Array.from({ length: Math.min(n, items.length) }, () => rest.splice(between(0, rest.length - 1), 1)[0]);
    },
  };
}
