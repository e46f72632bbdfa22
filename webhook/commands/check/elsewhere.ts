// A repository often keeps classes, volumes and claims in one root, and the workloads that use them in another.
import { typeOf } from '../../kube/index.js';
import { isEntry, keyOf, type Entry } from '../../sources/index.js';
import { findKind, NAMESPACES } from '../../view/index.js';
import { JudgedRoot, withFindings, type RootContext } from './manifests.js';
import type { Checked } from './run.js';

/** Overlays of one base, or two roots that define one object, go to different clusters or namespaces. */
function areAlternatives(one: JudgedRoot, other: JudgedRoot): boolean {
  const files = new Set(Array.from(one.objects.values(), ({ place }) => place.file));
  return [...other.objects].some(
    ([key, { place, identity }]) =>
      identity.kind !== NAMESPACES.kind && (one.objects.has(key) || files.has(place.file)),
  );
}

function storageBeside(root: JudgedRoot, all: readonly JudgedRoot[], { stored }: RootContext): Entry[] {
  const found = new Map<string, Entry>();
  for (const other of all.filter((each) => each !== root && !areAlternatives(root, each))) {
    for (const [key, { place, object, identity }] of other.objects) {
      if (!findKind(typeOf(object))?.isApplied || identity.kind === NAMESPACES.kind || stored.has(key)) continue;
      const metadata = { ...(object.metadata as object), namespace: identity.namespace };
      found.set(key, { place, object: { ...object, metadata } });
    }
  }
  return [...found.values()];
}

/** Drops the findings that a missing object causes, if another root has that object. It never adds one. */
export async function withoutFoundElsewhere(
  results: Checked[],
  root: JudgedRoot,
  all: readonly JudgedRoot[],
  context: RootContext,
): Promise<Checked[]> {
  const hasAny = ({ verdict }: Checked): boolean => verdict.findings.some(({ isOfAbsence }) => isOfAbsence);
  const storage = results.some(hasAny) ? storageBeside(root, all, context) : [];
  if (storage.length === 0) return results;
  const together = new JudgedRoot(
    { ...root.root, manifests: [...root.root.manifests.filter(isEntry), ...storage] },
    context,
  );
  await together.judge();
  return results.map((checked) => {
    if (!hasAny(checked) || !checked.identity) return checked;
    const still = together.results.get(keyOf(checked.identity))?.verdict.findings;
    const findings = checked.verdict.findings.filter(
      (each) => !each.isOfAbsence || !still || still.some(({ id }) => id === each.id),
    );
    return withFindings(checked, findings);
  });
}
