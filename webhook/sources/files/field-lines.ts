import { loadAll, YAMLException, type State } from 'js-yaml';
import { MAX_DEPTH, tidy } from '../../kube/tidy.js';
import { KUBERNETES_YAML } from '../../kube/yaml.js';

/** The line of the deepest part of a path that the text has. */
export type LineFinder = (path: readonly PropertyKey[]) => number | undefined;

interface Node {
  value?: unknown;
  line: number;
  children: Node[];
}

interface Outline {
  root: unknown;
  /** By map or list, the line of each of its keys or items. */
  members: Map<unknown, Map<PropertyKey, number>>;
}

/** Parses the document again when it is first asked, so one with no finding costs nothing. JSON is YAML too. */
export function lineFinder(document: string, firstLine: number): LineFinder {
  let outline: Outline | undefined;
  return (path) => {
    outline ??= outlineOf(document, firstLine);
    let [value, line] = [outline.root, undefined as number | undefined];
    for (const part of path) {
      if (typeof value !== 'object' || value === null || !Object.hasOwn(value, part)) break;
      // A key that a merge brought in has no line in this map.
      line = outline.members.get(value)?.get(part) ?? line;
      value = (value as Record<PropertyKey, unknown>)[part];
    }
    return line;
  };
}

function outlineOf(document: string, firstLine: number): Outline {
  const members: Outline['members'] = new Map();
  const open: Node[] = [];

  function listener(event: 'open' | 'close', state: State): void {
    if (event === 'open') {
      open.push({ line: firstLine + state.line, children: [] });
      return;
    }
    const node = open.pop() as Node;
    const value: unknown = (node.value = state.result);
    open.at(-1)?.children.push(node);
    // An alias, and the node that the parser wraps around a flow collection, close with a value that is known already.
    if (typeof value === 'object' && value !== null && !members.has(value)) members.set(value, linesWithin(node));
  }

  try {
    const options = { schema: KUBERNETES_YAML, json: true, listener, maxDepth: MAX_DEPTH };
    const [root] = loadAll(document, null, options);
    tidy(root);
    return { root, members };
  } catch (error) {
    // Some JSON is not YAML, such as a key and its colon on two lines. Its findings get the object's first line.
    if (error instanceof YAMLException) return { root: undefined, members };
    throw error;
  }
}

/** A list's children are its items, of which `tidy` drops the nulls. A map's are its keys and values in turn. */
function linesWithin({ value, children }: Node): Map<PropertyKey, number> {
  return new Map<PropertyKey, number>(
    Array.isArray(value)
      ? children.filter((item) => item.value !== null).map(({ line }, index) => [index, line])
      : children.filter((_, index) => index % 2 === 0).map((key) => [String(key.value), key.line]),
  );
}
