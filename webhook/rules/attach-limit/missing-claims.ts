import { spend } from '../../budget.js';
import { objectKey, schedulerMessage } from '../../kube/index.js';
import { getOwn } from '../../util.js';
import { CLASSES, findDefaultClass, isMissing, VOLUMES } from '../../view/index.js';
import { releasedVolumesOf, stepsToClaimAgain } from '../advice/rebind.js';
import { inClaims, look, LOOK, nameAll, named, stepsOf, VOLUMES_FIELD, type Step } from '../kit.js';
import { largestFigure } from './catalog/index.js';
import type { Finding, Subject } from './declarations.js';
import { shortfallsIn } from './exceeded.js';
import { assessFit, isNowhere } from './fit.js';
import { describeLimit } from './limits.js';

/** Only warns, since a claim may be created after its pod, and a dry run stores none. Says so if they would not fit. */
export function checkMissingClaims(subject: Subject): Finding | undefined {
  const names = new Set(subject.volumes.filter(isMissing).map(({ claimName = '' }) => claimName));
  if (names.size === 0) return undefined;

  for (const driver of likelyDrivers(subject)) {
    spend(subject.volumes.length);
    const volumes = subject.volumes.map((each) =>
      isMissing(each) ? { ...each, disk: { driver, id: `missing ${each.claimName ?? ''}` } } : each,
    );
    const fit = assessFit({ ...subject, volumes });
    if (!fit || !isNowhere(fit.possible)) continue;
    const shortfall = shortfallsIn(fit.demands, fit.tooSmall).find(({ demand }) => demand.driver === driver);
    if (!shortfall) continue;
    return {
      id: 'attach-limit/missing-claims-exceed',
      text: `${names.size} of its claims ${names.size === 1 ? 'is' : 'are'} missing, and would not fit as ${driver} volumes: it would need ${shortfall.demand.needed}, and its nodes take at most ${describeLimit(shortfall.largest)}.`,
      remedy: 'Use fewer claims.',
      field: VOLUMES_FIELD,
    };
  }
  return {
    id: 'attach-limit/missing-claims',
    text: `${named('claim', names)} ${names.size === 1 ? 'does' : 'do'} not exist.`,
    remedy: `${names.size === 1 ? 'It was' : 'They were'} not checked, and the pod will wait until ${names.size === 1 ? 'it is' : 'they are'} created.${describeReleased(names, subject)}`,
    ...(subject.isStored && { steps: stepsToCreate(names, subject) }),
    ...(schedulerMisses(names, subject) && { missing: [] }),
    ...inClaims(subject, [...names]),
  };
}

/** Names the Released volumes of these claims, since a user who recreates a claim expects its data. */
function describeReleased(claimNames: Set<string>, { view, namespace }: Subject): string {
  const volumes = [...claimNames].flatMap((name) => [
    ...view.where(VOLUMES, 'releasedBy', objectKey({ namespace, name })),
  ]);
  if (volumes.length === 0) return '';
  const released = named(
    'PersistentVolume',
    volumes.map(({ name }) => name),
  );
  return ` The old data may be on the Released ${released}. A new claim is empty unless its volumeName names the old volume.`;
}

/** A file with no claims proves nothing, but the scheduler's word does. */
function schedulerMisses(claimNames: Set<string>, { pod, isStored }: Subject): boolean {
  const message = isStored ? schedulerMessage(pod) : undefined;
  return [...claimNames].every((name) => message?.includes(`persistentvolumeclaim "${name}" not found`));
}

function stepsToCreate(claimNames: Set<string>, { view, namespace }: Subject): Step[] {
  const claims = [...claimNames].map((name) => {
    const reserved = [...view.where(VOLUMES, 'keptFor', objectKey({ namespace, name }))];
    return { name, namespace, released: reserved.length > 0 ? reserved : releasedVolumesOf({ namespace, name }, view) };
  });
  const unclear = claims.filter(({ released }) => released.length !== 1);
  const hasSeveral = unclear.some(({ released }) => released.length > 1);
  return stepsOf(
    ...claims.flatMap(({ released: [volume, other], ...claim }) =>
      volume && !other ? stepsToClaimAgain(volume, claim) : [],
    ),
    hasSeveral &&
      look(
        'Several Released volumes had that claim. Find the one with your data, and run `stowage explain pv/NAME`.',
        LOOK.volumes,
        {},
      ),
    unclear.length > 0 &&
      !hasSeveral &&
      look(`Create ${nameAll('claim', unclear)}, or correct the name in the pod. These claims exist:`, LOOK.claims, {
        namespace,
      }),
  );
}

/** The default class's driver first. Of the others, only those that can have a limit somewhere. */
function likelyDrivers({ view, config }: Subject): Set<string> {
  const mayHaveLimit = (driver: string): boolean =>
    !view.nodes.withDriver(driver).isEmpty ||
    largestFigure(driver) !== undefined ||
    config.limits.some((limit) => limit.driver === driver) ||
    config.pools.some(({ limits }) => getOwn(limits, driver));
  const drivers = [...view.all(CLASSES)].flatMap(({ driver }) => driver ?? []);
  spend(drivers.length / 4);
  return new Set([findDefaultClass(view)?.driver ?? [], drivers.filter(mayHaveLimit).sort()].flat());
}
