// The API server refuses every change of a StatefulSet's claim templates.
import * as z from 'zod';
import {
  exactQuantity,
  integer,
  parseQuantity,
  readShape,
  text,
  type ClaimTemplate,
  type Path,
} from '../../kube/index.js';
import { byName } from '../../util.js';
import { CLAIMS, type View } from '../../view/index.js';
import { STATEFUL_SET, WHOLE_CLAIM_TEMPLATES } from '../../workloads/index.js';
import { canGrow, change, CHANGE, clip, fill, named, nameAll, stepsOf, stepToRaise, quotaShortfalls } from '../kit.js';
import { fileFor, type Change, type Context, type Step } from '../kit.js';
import type { Finding } from './declarations.js';
import { changedFields, describeChange, isSame } from './spec-changes.js';

const TEMPLATES = ['spec', 'volumeClaimTemplates'];
/** With these, Argo CD and Flux delete an object whose update is refused, and create it again. */
const RECREATES = [
  ['argocd.argoproj.io/sync-options', /Force=true/],
  ['kustomize.toolkit.fluxcd.io/force', /^enabled$/i],
] as const;

const statedSchema = z.object({
  spec: z.object({
    replicas: integer.nullable(),
    persistentVolumeClaimRetentionPolicy: z.object({ whenDeleted: text }).nullish(),
    volumeClaimTemplates: z.array(z.unknown()).nullish(),
  }),
});

export function refusedTemplateChange(
  { stored, applied, manifest, annotations }: Change,
  context: Context<object>,
): Finding | undefined {
  const [old, set] = [readShape(STATEFUL_SET.schema, stored), readShape(STATEFUL_SET.schema, applied)];
  const [before = [], after = []] = [old.spec.volumeClaimTemplates, set.spec.volumeClaimTemplates];
  const difference = old.metadata?.deletionTimestamp ? undefined : firstDifference(before, after, context.view);
  const { spec: stated } = statedSchema.safeParse(manifest).data ?? {};
  const isForced = RECREATES.some(([key, value]) => value.test(annotations[key] ?? ''));
  const erases = isForced && stated?.persistentVolumeClaimRetentionPolicy?.whenDeleted === 'Delete';
  if (!difference || (isForced && !erases)) return undefined;

  const [{ namespace }, name, { replicas = 1 }] = [context, old.metadata?.name ?? '', old.spec];
  const growth = after.flatMap((each) => stepsToGrowClaims(each, name, context));
  const dropped = namesOf(before).filter((each) => !namesOf(after).includes(each));
  const effect =
    dropped.length > 0
      ? `Its pods then lose the data of ${named('the template', dropped)}.`
      : 'The claims that exist keep their other fields.';
  const ofSet = { namespace, sets: [{ name }], file: fileFor('sts', namespace, [{ name }]) };
  const json = [{ op: 'add', path: '/spec/volumeClaimTemplates', value: stated?.volumeClaimTemplates ?? [] }];
  // Created from such a manifest, it would have one replica. It would stop the other pods, and may delete their claims.
  const wouldShrink = replicas > 1 && typeof stated?.replicas !== 'number';
  // The stored pod template still mounts a template that is dropped, so a copy of it would be invalid.
  const isCopied = wouldShrink && dropped.length === 0;
  const recreate = wouldShrink ? `, create it again from a copy that has replicas: ${replicas},` : ',';
  return {
    id: 'claim/refused-change',
    text: `the API server will refuse this change, since claim templates are immutable: ${difference.text}.${erases ? ' Your GitOps tool would then delete the StatefulSet by force, and under whenDeleted: Delete its claims too.' : ''}`,
    remedy: `${growth.some(({ command }) => command) ? 'Grow the claims themselves, delete' : 'Delete'} the StatefulSet with --cascade=orphan${recreate} and then apply this. ${effect}`,
    steps: stepsOf(
      ...growth,
      { text: 'Pause any GitOps tool that would create the StatefulSet again from the old manifest.' },
      isCopied
        ? change(
            `The manifest has no replicas, so a new StatefulSet would stop all but one of the ${replicas} pods. Save the stored one with the new templates, delete it without its pods, and create it again.`,
            fill(CHANGE.saveGrownSet, { ...ofSet, patch: { json } }),
            fill(CHANGE.orphanSets, ofSet),
            fill(CHANGE.recreateSets, ofSet),
          )
        : change('Delete the StatefulSet without its pods, which keep running.', fill(CHANGE.orphanSets, ofSet)),
      wouldShrink &&
        !isCopied && {
          text: `Do NOT apply the manifest yet: it has no replicas, so all but one of the ${replicas} pods would stop, and may lose their claims. First run \`kubectl create\` on a copy of it that has replicas: ${replicas}.`,
        },
      { text: `Apply the new manifest. ${effect}` },
      namesOf(after).some((each) => !namesOf(before).includes(each)) && {
        text: 'The StatefulSet cannot add a volume to a pod that exists, and does not replace such a pod by itself. Delete its pods one at a time, from the lowest ordinal, and wait for each to be ready.',
      },
    ),
    about: difference.text,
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
