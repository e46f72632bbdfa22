// The changes of a claim that the API server refuses: ValidatePersistentVolumeClaimUpdate, and the resize admission plugin.
import { exactQuantity, isSameType, readShape } from '../../kube/index.js';
import { CLAIMS, CLASSES, findDefaultClass, toClaim, VOLUME_SNAPSHOTS } from '../../view/index.js';
import { canGrow, clip, look, LOOK, type Change, type Context } from '../kit.js';
import type { Finding } from './declarations.js';
import { changedFields, describeChange, type ClaimSpec } from './spec-changes.js';

const NEW_CLAIM =
  'To change that, create a claim under another name and copy the data. Deleting this one can erase its volume.';

export function refusedClaimChange(change: Change, { view, namespace }: Context<object>): Finding | undefined {
  const [stored, applied] = [readShape(CLAIMS.schema, change.stored), readShape(CLAIMS.schema, change.applied)];
  const [old, claim] = [toClaim(stored), toClaim(applied)];
  if (old.isTerminating) return undefined;
  const isBound = (stored.status?.phase ?? (old.volumeName === undefined ? 'Pending' : 'Bound')) === 'Bound';
  const [before, after] = [
    withBothSources(stored.spec),
    withBothSources(old.hasDataSource ? applied.spec : withoutDroppedSources(applied.spec)),
  ];
  const mayChange = [
    // Kubernetes itself sets these two later.
    !before.volumeName && 'volumeName',
    before.storageClassName === undefined &&
      (old.className ?? after.storageClassName) === after.storageClassName &&
      'storageClassName',
    ...(isBound ? ['resources.requests', 'volumeAttributesClassName'] : []),
  ];
  const refusal = (text: string, remedy: string, field: string): Finding => ({
    id: 'claim/refused-change',
    text: `the API server will refuse this change to claim ${clip(old.name)}: ${text}.`,
    remedy,
    about: text,
    field: ['spec', ...field.split('.')],
    evidence: { claims: [old.name] },
  });

  const field = changedFields(before, after, view).find((each) => !mayChange.includes(each));
  if (field !== undefined) {
    const text = `${describeChange(field, before, after)}, and that is immutable${field === 'resources.requests' ? ' until the claim is bound' : ''}`;
    if (isBound || old.volumeName !== undefined) return refusal(text, `Keep what the claim has. ${NEW_CLAIM}`, field);
    const remedy = 'Keep what the claim has. Or, if it still has no volume, delete it and apply the manifest again.';
    return { ...refusal(text, remedy, field), steps: [look(remedy, LOOK.claim, { namespace, claim: old.name })] };
  }
  const sizes = `from ${exactQuantity(old.bytes)} to ${exactQuantity(claim.bytes)}`;
  if (Math.ceil(claim.bytes) === Math.ceil(old.bytes)) return undefined;
  // A request that has not been granted may be lowered, but not to the size that the claim has.
  if (claim.bytes < old.bytes && claim.bytes <= (old.progress?.grantedBytes ?? old.bytes))
    return refusal(`it cannot shrink ${sizes}`, `Keep ${exactQuantity(old.bytes)}. ${NEW_CLAIM}`, 'resources.requests');
  if (claim.bytes <= old.bytes || canGrow(old, view) !== false) return undefined;
  const { className = old.volumeName === undefined ? findDefaultClass(view)?.name : '' } = old;
  const hasClass = view.get(CLASSES, className ?? '') !== undefined;
  return refusal(
    `it cannot grow ${sizes}, since ${hasClass ? `its class ${clip(className ?? '')} does not allow expansion` : 'it has no class that exists'}`,
    hasClass
      ? 'If the driver can grow volumes, first set allowVolumeExpansion in that class. Otherwise copy the data to a larger claim.'
      : NEW_CLAIM,
    'resources.requests',
  );
}

/** In a claim, the API server fills each of these two fields from the other. */
function withBothSources(spec: ClaimSpec = {}): ClaimSpec {
  const { dataSource, dataSourceRef } = spec;
  return { ...spec, dataSource: dataSource ?? dataSourceRef, dataSourceRef: dataSourceRef ?? dataSource };
}

/** The API server silently drops a `dataSource` of any other kind, and by default a `dataSourceRef` with a namespace. */
function withoutDroppedSources({ dataSource, dataSourceRef, ...spec }: ClaimSpec = {}): ClaimSpec {
  const type = { group: dataSource?.apiGroup ?? '', kind: dataSource?.kind ?? '' };
  const isKept = dataSourceRef !== undefined || [CLAIMS, VOLUME_SNAPSHOTS].some((each) => isSameType(each, type));
  return {
    ...spec,
    dataSource: isKept ? dataSource : undefined,
    dataSourceRef: dataSourceRef?.namespace ? undefined : dataSourceRef,
  };
}
