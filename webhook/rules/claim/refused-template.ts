// The API server refuses every change of a StatefulSet's claim templates.
import { exactQuantity, parseQuantity, readShape, type ClaimTemplate, type Path } from '../../kube/index.js';
import { byName } from '../../util.js';
import { CLAIMS, type View } from '../../view/index.js';
import { STATEFUL_SET, WHOLE_CLAIM_TEMPLATES } from '../../workloads/index.js';
import { canGrow, change, CHANGE, clip, fill, named, nameAll, stepsOf, stepToRaise, quotaShortfalls } from '../kit.js';
import type { Change, Context, Step } from '../kit.js';
import type { Finding } from './declarations.js';
import { changedFields, describeChange, isSame } from './spec-changes.js';

const TEMPLATES = ['spec', 'volumeClaimTemplates'];
/** With these, Argo CD and Flux delete an object whose update is refused, and create it again. */
const RECREATES = [
  ['argocd.argoproj.io/sync-options', /Force=true/],
  ['kustomize.toolkit.fluxcd.io/force', /^enabled$/i],
] as const;

export function refusedTemplateChange(
  { stored, applied, annotations }: Change,
  context: Context<object>,
): Finding | undefined {
  const [old, set] = [readShape(STATEFUL_SET.schema, stored), readShape(STATEFUL_SET.schema, applied)];
  if (old.metadata?.deletionTimestamp || RECREATES.some(([key, value]) => value.test(annotations[key] ?? '')))
    return undefined;
  const [before = [], after = []] = [old.spec.volumeClaimTemplates, set.spec.volumeClaimTemplates];
  const difference = firstDifference(before, after, context.view);
  if (!difference) return undefined;

  const name = old.metadata?.name ?? '';
  const growth = after.flatMap((each) => stepsToGrowClaims(each, name, context));
  const dropped = namesOf(before).filter((each) => !namesOf(after).includes(each));
  const effect =
    dropped.length > 0
      ? `Its pods then lose the data of ${named('the template', dropped)}.`
      : 'The claims that exist keep their other fields.';
  return {
    id: 'claim/refused-change',
    text: `the API server will refuse this change, since claim templates are immutable: ${difference.text}.`,
    remedy: `${growth.some(({ command }) => command) ? 'Grow the claims themselves, delete' : 'Delete'} the StatefulSet with --cascade=orphan, and then apply this. ${effect}`,
    steps: [
      ...growth,
      { text: 'Pause any GitOps tool that would create the StatefulSet again from the old manifest.' },
      change(
        'Delete the StatefulSet without its pods, which keep running.',
        fill(CHANGE.orphanSets, { namespace: context.namespace, sets: [{ name }] }),
      ),
      { text: `Apply the new manifest. ${effect}` },
    ],
    field: difference.field,
  };
}

function namesOf(templates: ClaimTemplate[]): string[] {
  return templates.map(({ metadata }) => metadata?.name ?? '');
}

function firstDifference(
  before: ClaimTemplate[],
  after: ClaimTemplate[],
  view: View,
): { text: string; field: Path } | undefined {
  const [oldNames, names] = [namesOf(before), namesOf(after)];
  if (!isSame(oldNames, names)) {
    const list = (all: string[]): string =>
      all.length > 0
        ? all
            .slice(0, 5)
            .map((each) => clip(each))
            .join(', ')
        : 'none';
    return { text: `they go from ${list(oldNames)} to ${list(names)}`, field: TEMPLATES };
  }
  for (const [index, { metadata, spec = {} }] of after.entries()) {
    const [{ metadata: oldMetadata, spec: oldSpec = {} } = {}, where] = [
      before[index],
      `in ${clip(metadata?.name ?? '')}`,
    ];
    const [field] = changedFields(oldSpec, spec, view);
    if (field !== undefined)
      return {
        text: `${where}, ${describeChange(field, oldSpec, spec)}`,
        field: [...TEMPLATES, index, 'spec', ...field.split('.')],
      };
    for (const part of view.lacks(WHOLE_CLAIM_TEMPLATES) ? [] : (['labels', 'annotations'] as const)) {
      const [from = {}, to = {}] = [oldMetadata?.[part], metadata?.[part]];
      const keys = Object.keys({ ...from, ...to }).filter((key) => from[key] !== to[key]);
      if (keys.length > 0)
        return {
          text: `${where}, ${named(`the ${part.slice(0, -1)}`, keys)} ${keys.length > 1 ? 'change' : 'changes'}`,
          field: [...TEMPLATES, index, 'metadata', part],
        };
    }
  }
  return undefined;
}

/** A larger template grows no claim that exists. */
function stepsToGrowClaims(
  { metadata, spec }: ClaimTemplate,
  setName: string,
  { view, namespace }: Context<object>,
): Step[] {
  const [bytes, prefix] = [
    parseQuantity(spec?.resources?.requests?.storage ?? 0),
    `${metadata?.name ?? ''}-${setName}-`,
  ];
  const smaller = [...view.where(CLAIMS, 'namespace', namespace)]
    .filter(
      (each) =>
        each.name.replace(/\d+$/, '') === prefix && each.volumeName && !each.isTerminating && each.bytes < bytes,
    )
    .sort(byName);
  const [claims, fixed] = [
    smaller.filter((each) => canGrow(each, view) !== false),
    smaller.filter((each) => canGrow(each, view) === false),
  ];
  const storage = exactQuantity(bytes);
  const demands = claims.map((each) => ({ className: each.className, bytes: bytes - each.bytes, count: 0 }));
  return stepsOf(
    ...quotaShortfalls(view, namespace, demands).map((each) => stepToRaise(each, namespace)),
    claims.length > 0 &&
      change(
        `Grow ${nameAll('claim', claims)} to ${storage}. A volume cannot shrink again.`,
        fill(CHANGE.growClaims, {
          namespace,
          claims,
          patch: { json: { spec: { resources: { requests: { storage } } } } },
        }),
      ),
    fixed.length > 0 && {
      text: `The class of ${nameAll('claim', fixed)} does not allow expansion, so only new replicas will get ${storage}.`,
    },
  );
}
