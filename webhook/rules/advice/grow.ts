// How to give a claim more room.
import { exactQuantity } from '../../kube/index.js';
import { byName } from '../../util.js';
import { CLAIMS, CLASSES, findDefaultClass, holdersOf, isUnknown, type Claim, type View } from '../../view/index.js';
import type { Context } from '../rule.js';
import { clip, nameAll } from '../wording.js';
import { CHANGE, change, fileFor, fill, kubectlName, stepsOf, type Command, type Step } from './commands.js';
import { describeObject, operatorOf, originOf, type ClaimOrigin } from './managers.js';
import { quotaShortfalls, stepToRaise } from './quotas.js';

const GI = 2 ** 30;

/** Half as much again, in whole gibibytes, since most drivers round up to those. */
export function largerSize(bytes: number): number {
  return Math.max(Math.ceil((bytes * 1.5) / GI), Math.floor(bytes / GI) + 1) * GI;
}

/** Undefined if the snapshot does not say. */
export function canGrow({ className, volumeName }: Claim, view: View): boolean | undefined {
  // A claim that is known only from its manifest has had the default class filled in.
  const takesDefault = className === undefined && volumeName === undefined;
  const storageClass = takesDefault ? findDefaultClass(view) : view.get(CLASSES, className ?? '');
  return storageClass
    ? storageClass.canExpand
    : isUnknown(view, CLASSES) && (className || takesDefault)
      ? undefined
      : false;
}

/** Grows the claim first, and then its siblings and the template that new replicas would get their size from. */
export function stepsToGrow(claim: Claim, bytes: number, context: Context<object>): Step[] {
  const { namespace, view } = context;
  const [origin, operator, size] = [originOf(claim, context), operatorOf(claim, context), exactQuantity(bytes)];
  const isSibling = ({ name, volumeName, className, bytes: asked }: Claim): boolean =>
    name !== claim.name &&
    name.replace(/\d+$/, '') === origin?.prefix &&
    !!volumeName &&
    className === claim.className &&
    asked < bytes;
  const siblings =
    origin && !operator ? [...view.where(CLAIMS, 'namespace', namespace)].filter(isSibling).sort(byName) : [];
  const grow = (claims: Claim[]): Command =>
    fill(CHANGE.growClaims, {
      namespace,
      claims,
      patch: { json: { spec: { resources: { requests: { storage: size } } } } },
    });
  const added = [claim, ...siblings].reduce((sum, each) => sum + bytes - each.bytes, 0);
  // The kubelet grows the file system, and only while a pod has it mounted.
  const isMounted = holdersOf(view, namespace, claim.name).length > 0;

  return stepsOf(
    ...quotaShortfalls(view, namespace, [{ className: claim.className, bytes: added, count: 0 }]).map((each) =>
      stepToRaise(each, namespace),
    ),
    operator &&
      change(
        `${describeObject(operator)} manages the claim. Set the size to ${size} there, and in its manifest too.`,
        fill(CHANGE.editOwner, { namespace, owner: kubectlName(operator) }),
      ),
    change(
      operator
        ? 'Some operators do not grow the claims that exist. If this one has not after a minute, grow the claim yourself.'
        : `Grow claim ${clip(claim.name)} to ${size}${origin ? '' : ', here and in its manifest'}. A volume cannot shrink again.`,
      grow([claim]),
    ),
    isMounted &&
      change(
        'Wait until it has the new size. If this times out, run `stowage explain` again.',
        fill(CHANGE.awaitSize, { namespace, claims: [claim], size }),
      ),
    siblings.length > 0 && change(`Grow the other replicas' ${nameAll('claim', siblings)} too.`, grow(siblings)),
    ...(origin && !operator ? stepsToGrowTemplate(origin, size, namespace) : []),
  );
}

function stepsToGrowTemplate({ set, index, template }: ClaimOrigin, size: string, namespace: string): Step[] {
  const path = `/spec/volumeClaimTemplates/${index}`;
  const json = [
    { op: 'test', path: `${path}/metadata/name`, value: template.metadata?.name },
    { op: 'replace', path: `${path}/spec/resources/requests/storage`, value: size },
  ];
  const names = { namespace, sets: [set], file: fileFor('sts', namespace, [set]) };
  return [
    {
      text: `Set the size to ${size} in the manifest of ${describeObject(set)}, and pause any GitOps tool that applies it.`,
    },
    change(
      'A claim template cannot be edited, so save the StatefulSet with the new size, delete it without its pods, and create it again. The pods keep running.',
      fill(CHANGE.saveGrownSet, { ...names, patch: { json } }),
      fill(CHANGE.orphanSets, names),
      fill(CHANGE.recreateSets, names),
    ),
  ];
}
