// The labels that follow from the name of an instance type, as each cloud's autoscaler works them out.
import { spend } from '../budget.js';
import { INSTANCE_TYPE_LABELS, valueMatches, type Constraints, type Requirement } from '../kube/index.js';

/** The label's value for a lower-case type name: empty if the label is absent, undefined if the name does not tell. */
type Derivation = (type: string) => string | undefined;

const EC2_FAMILY = /^([a-z]+)(?:-\d+tb)?(\d+).*\./;
/** The families in which a size always stands for the same number of processors. */
const EC2_REGULAR_SIZE = /^[cmr][5-9].*\.(?:(large)|(\d*)xlarge|metal-(\d+)xl)$/;

const EC2: Record<string, Derivation> = {
  category: (type) => EC2_FAMILY.exec(type)?.[1] ?? '',
  generation: (type) => EC2_FAMILY.exec(type)?.[2] ?? '',
  family: (type) => /^(.*)\./.exec(type)?.[1],
  size: (type) => /\.(.*)$/.exec(type)?.[1],
  cpu(type) {
    const [isRegular, large, times, metal] = EC2_REGULAR_SIZE.exec(type) ?? [];
    return isRegular && (large ? '2' : String(4 * Number(metal ?? (times || 1))));
  },
};

/** As in `standard_nc24ads_a100_v4`: letters, processors, features, an accelerator and a version. */
const AZURE_SIZE = /^standard_([a-z]+)(\d+)(-\d+)?([a-z]*)(?:_(?!v\d+$)[a-z\d]+)*(?:_v(\d+))?$/;

function ofAzureSize(derive: (parts: (string | undefined)[]) => string | undefined): Derivation {
  return (type) => {
    const parts = AZURE_SIZE.exec(type);
    // The driver also lists sizes that only Azure itself can use.
    return parts ? derive(parts.slice(1)) : '';
  };
}

const AZURE: Record<string, Derivation> = {
  name: (type) => type,
  family: ofAzureSize(([letters]) => letters?.[0]),
  series: ofAzureSize(([letters, , , features, version]) => [letters, features, version && `_v${version}`].join('')),
  version: ofAzureSize(([, , , , version]) => version ?? '1'),
  // In older and in constrained sizes the number is not that of the processors.
  cpu: ofAzureSize(([letters = '', cpus, constrained, , version]) =>
    /^[def]$/.test(letters) && Number(version) >= 3 && !constrained ? cpus : undefined,
  ),
};

const prefixed = (prefix: string, table: Record<string, Derivation>): [string, Derivation][] =>
  Object.entries(table).map(([name, derive]) => [prefix + name, derive]);

const DERIVATIONS = new Map([
  ...INSTANCE_TYPE_LABELS.map((key): [string, Derivation] => [key, (type) => type]),
  ...prefixed('karpenter.k8s.aws/instance-', EC2),
  ...prefixed('eks.amazonaws.com/instance-', EC2),
  ...prefixed('karpenter.azure.com/sku-', AZURE),
]);

export function isTypeKey(key: string): boolean {
  return DERIVATIONS.has(key);
}

/** In lower case, as the catalog has its names. Undefined if the type's name does not tell. */
export function labelOfType(type: string, key: string): string | undefined {
  spend(0.25);
  return DERIVATIONS.get(key)?.(type.toLowerCase());
}

/** The requirements on the instance type, in lower case. Omits a constraint if any of its terms has none. */
export function constraintsOnType(constraints: Constraints): Constraints {
  const lowered = ({ values, ...rest }: Requirement): Requirement => ({
    ...rest,
    values: values?.map((value) => value.toLowerCase()),
  });
  return constraints
    .filter((terms) =>
      terms.every(({ matchExpressions }) => matchExpressions?.some(({ key }) => isTypeKey(key)) ?? false),
    )
    .map((terms) =>
      terms.map(({ matchExpressions = [] }) => ({
        matchExpressions: matchExpressions.filter(({ key }) => isTypeKey(key)).map(lowered),
      })),
    );
}

/** Whether labels with these values could meet constraints from `constraintsOnType`. An unknown value could. */
export function couldMeet(onType: Constraints, valueOf: (key: string) => string | undefined): boolean {
  const holds = (requirement: Requirement): boolean => {
    const value = valueOf(requirement.key);
    return value === undefined || valueMatches(requirement, value);
  };
  return onType.every((terms) => terms.some(({ matchExpressions = [] }) => matchExpressions.every(holds)));
}

export function typeCouldMeet(onType: Constraints, type: string): boolean {
  return couldMeet(onType, (key) => labelOfType(type, key));
}
