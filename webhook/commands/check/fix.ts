// Applies the findings' edits to the files that they were read from.
import type { AppliedFinding } from '../../engine/index.js';
import { unreadable } from '../../sources/index.js';
import type { EditableFile, Fix } from '../../sources/files/editable.js';
import { groupBy } from '../../util.js';
import type { Checked, Fixed, InManifest } from './run.js';

/** The API server lets nobody change the pods of these. */
const IMMUTABLE = ['Pod', 'Job'];

interface Candidate extends Fix {
  checked: Checked;
  finding: AppliedFinding;
  inManifest: InManifest;
}

/** Why no edit of this object is applied, as a clause. */
function obstacleTo({ origin, identity, wasApplied }: Checked): string | undefined {
  if (origin?.index === undefined) return 'the object is rendered text';
  const isImmutable = wasApplied && IMMUTABLE.includes(identity?.kind ?? '') && !identity?.apiVersion.includes('.');
  return isImmutable
    ? `a ${identity?.kind ?? ''} that exists cannot be changed, and has to be created again`
    : undefined;
}

/** Calls `use` for each file with edits that can be applied. Notes on the others why they cannot. */
async function forEachFile(
  results: readonly Checked[],
  use: (file: EditableFile, candidates: Candidate[]) => unknown,
): Promise<void> {
  const all = results.flatMap((checked) =>
    Array.from(checked.inManifest ?? [], ([finding, inManifest]): Candidate | [] => {
      if (!inManifest.edits) return [];
      inManifest.whyNotFixed = obstacleTo(checked);
      return inManifest.whyNotFixed
        ? []
        : { checked, finding, inManifest, edits: inManifest.edits, index: checked.origin?.index ?? 0 };
    }).flat(),
  );
  if (all.length === 0) return;
  // Only these few runs need a second YAML parser, which knows where each value is.
  const { CannotEdit, EditableFile } = await import('../../sources/files/editable.js');
  const reasonOf = (error: unknown): string => {
    if (error instanceof CannotEdit) return error.message;
    if ((error as NodeJS.ErrnoException).errno === undefined) throw error;
    return unreadable('', error).reason.replace(/^cannot be read(.*)\.$/, 'the file cannot be written$1');
  };
  for (const candidates of groupBy(all, ({ checked }) => checked.place.file)) {
    try {
      const file = await EditableFile.open(candidates[0].checked.place.file);
      const possible = candidates.filter((each) => {
        try {
          return file.splicesFor(each);
        } catch (error) {
          each.inManifest.whyNotFixed = reasonOf(error);
          return false;
        }
      });
      if (possible.length > 0) await use(file, possible);
    } catch (error) {
      for (const { inManifest } of candidates) inManifest.whyNotFixed ??= reasonOf(error);
    }
  }
}

export async function fixFiles(results: readonly Checked[]): Promise<Fixed[]> {
  const fixed: Fixed[] = [];
  await forEachFile(results, async (file, candidates) => {
    await file.write(candidates);
    for (const { checked, finding, inManifest, edits } of candidates)
      fixed.push({
        place: { ...checked.place, line: inManifest.line ?? checked.place.line },
        identity: checked.identity,
        id: finding.id,
        edits,
      });
  });
  return fixed;
}

/** Notes on each finding how its file would change. */
export function locateFixes(results: readonly Checked[]): Promise<void> {
  return forEachFile(results, (file, candidates) => {
    for (const each of candidates) each.inManifest.replacements = file.replacementsFor(each);
  });
}
