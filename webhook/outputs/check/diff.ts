import { isDeepStrictEqual } from 'node:util';
import type { Operation } from 'fast-json-patch';
import { dump } from 'js-yaml';
import type { Verdict } from '../../engine/index.js';
import { formatPath, type Pod } from '../../kube/index.js';
import { UNAMBIGUOUS_YAML } from '../../kube/yaml.js';
import { sentenceList } from '../../rules/index.js';
import { getOwn, isMap } from '../../util.js';
import { PATCHED } from '../../view/index.js';

/** `text` is a line of YAML. */
interface Line {
  sign: ' ' | '+' | '-';
  text: string;
}

/**
 * A pod's patch as lines of YAML that start with `+` or `-`, under the keys that lead to them. The rest of the pod is
 * left out, which keeps its environment out of CI logs. So is Stowage's record, which repeats the findings.
 */
export function diffOf({ change }: Verdict): string[] {
  if (!change) return [];
  const lines = diffValues(withoutRecord(change.before), withoutRecord(change.after));
  return lines.map(({ sign, text }) => `${sign} ${text}`);
}

function withoutRecord(pod: Pod): unknown {
  const { [PATCHED]: record, ...annotations } = pod.metadata?.annotations ?? {};
  return { ...pod, metadata: { ...pod.metadata, annotations } };
}

function diffValues(before: unknown, after: unknown): Line[] {
  if (Array.isArray(before) && Array.isArray(after)) return diffLists(before, after);
  if (!isMap(before) || !isMap(after)) return [];
  return [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((key) => {
    const [old, now] = [getOwn(before, key), getOwn(after, key)];
    if (old === now) return [];
    if (areAlike(old, now)) return nestUnder(`${scalar(key)}:`, diffValues(old, now));
    return [
      ...(old === undefined ? [] : signed('-', { [key]: old })),
      ...(now === undefined ? [] : signed('+', { [key]: now })),
    ];
  });
}

function diffLists(before: unknown[], after: unknown[]): Line[] {
  if (before.length === after.length && before.every(isMap) && after.every(isMap)) {
    return after.flatMap((item, index) => {
      const heading = typeof item.name === 'string' ? `- name: ${scalar(item.name)}` : `- # item ${index + 1}`;
      return nestUnder(heading, diffValues(before[index], item));
    });
  }
  const onlyIn = (sign: Line['sign'], list: unknown[], other: unknown[]): Line[] =>
    list.flatMap((item) => (other.some((each) => isDeepStrictEqual(item, each)) ? [] : signed(sign, [item])));
  return [...onlyIn('-', before, after), ...onlyIn('+', after, before)];
}

function areAlike(a: unknown, b: unknown): boolean {
  return (isMap(a) && isMap(b)) || (Array.isArray(a) && Array.isArray(b));
}

function nestUnder(heading: string, lines: Line[]): Line[] {
  if (lines.length === 0) return [];
  return [{ sign: ' ', text: heading }, ...lines.map(({ sign, text }) => ({ sign, text: `  ${text}` }))];
}

function signed(sign: Line['sign'], value: object): Line[] {
  const yaml = dump(value, { schema: UNAMBIGUOUS_YAML, lineWidth: -1, noRefs: true }).trimEnd();
  return yaml.split('\n').map((text) => ({ sign, text }));
}

function scalar(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : JSON.stringify(text);
}

/** "set spec.strategy to {...}, and remove spec.volumes[1]" */
export function describeEdits(edits: readonly Operation[]): string {
  return sentenceList(
    edits.map((edit) => {
      const field = formatPath(
        edit.path
          .split('/')
          .slice(1)
          .map((part) => (/^\d+$/.test(part) ? Number(part) : part)),
      );
      return 'value' in edit ? `set ${field} to ${JSON.stringify(edit.value)}` : `remove ${field}`;
    }),
  );
}
