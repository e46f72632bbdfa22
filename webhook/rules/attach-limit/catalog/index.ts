import data from './data.json' with { type: 'json' };

/**
 * - `dedicated`, `shared` and `net` are a type's own limit, and can deny if the row names that one type. The first two
 *   are EBS's, and include the root disk. On `shared` types, extra network interfaces take slots too.
 * - `fixed` is hard-coded in the driver, and `ceiling` is the most that it reports. Both only warn, and bound a pool.
 * - `fallback*` is the driver's guess for a type that it does not list, and `default` is a setting's default.
 */
type RowKind = 'shared' | 'dedicated' | 'net' | 'fixed' | 'ceiling' | 'default' | `fallback${string}`;

interface DriverData {
  read: string;
  sources: string[];
  /** A driver that attaches the same disks, and so gives an upper bound. This driver's own counts are not published. */
  boundedBy?: string;
  rows: { kind: RowKind; max: number; types: string }[];
}

export interface CatalogData {
  drivers: Record<string, DriverData>;
}

export interface CatalogEntry {
  /** The most volumes that the node can take besides its root disk. */
  max: number;
  /** Only an exact figure sets the limit of a node that reports none. A guess is what a driver falls back on. */
  trust: 'exact' | 'documented' | 'guess';
}

interface DriverCatalog {
  named: Map<string, CatalogEntry>;
  /** The first match is used. */
  patterns: { matches: (instanceType: string) => boolean; entry: CatalogEntry }[];
  anyType?: CatalogEntry;
  largest?: number;
}

const { drivers } = data as CatalogData;
const catalogs = new Map(Object.entries(drivers).map(([driver, each]) => [driver, indexRows(driver, each)]));

export function lookUp(driver: string, instanceType: string | undefined): CatalogEntry | undefined {
  const catalog = catalogs.get(driver);
  if (!catalog || instanceType === undefined) return catalog?.anyType;
  const type = instanceType.toLowerCase();
  return catalog.named.get(type) ?? catalog.patterns.find(({ matches }) => matches(type))?.entry ?? catalog.anyType;
}

/** The most that any node of this driver is documented to take. */
export function largestFigure(driver: string): number | undefined {
  return catalogs.get(driver)?.largest;
}

/** The most that a new node of this type could take. Undefined unless a row names the type. */
export function mostFor(driver: string, instanceType: string): number | undefined {
  return catalogs.get(driver)?.named.get(instanceType.toLowerCase())?.max;
}

/** All the instance types of the driver's cloud, in lower case. Empty if the catalog names only some, or none. */
export function knownTypes(driver: string): string[] {
  const catalog = catalogs.get(driver);
  return catalog?.patterns.length === 0 ? [...catalog.named.keys()] : [];
}

function indexRows(driver: string, { boundedBy, rows }: DriverData): DriverCatalog {
  const catalog: DriverCatalog = { named: new Map(), patterns: [] };
  for (const { kind, max: figure, types } of drivers[boundedBy ?? driver]?.rows ?? rows) {
    // Extra network interfaces take shared slots too, but a catalog cannot know of them: this stays an upper bound.
    const max = (boundedBy ?? driver) === 'ebs.csi.aws.com' ? figure - 1 : figure;
    // To Kubernetes a count of 0 means no limit, so skip such a row.
    if (max <= 0) continue;
    const isGuess = kind === 'default' || kind.startsWith('fallback');
    if (!isGuess) catalog.largest = Math.max(catalog.largest ?? 0, max);
    const entry: CatalogEntry = { max, trust: isGuess ? 'guess' : 'documented' };
    const named: CatalogEntry = isGuess || boundedBy ? entry : { max, trust: 'exact' };
    for (const type of types.split(' ')) {
      if (type === '*') catalog.anyType ??= entry;
      else if (/[*:]/.test(type)) catalog.patterns.push({ matches: matcher(type), entry });
      else catalog.named.set(type, named);
    }
  }
  return catalog;
}

/** A glob such as `c3-*-metal`, or a range such as `c4:vcpu=5..24` over the third part of a name. */
function matcher(pattern: string): (instanceType: string) => boolean {
  const [, family, from, to] = /^(\w+):\w+=(\d+)\.\.(\d*)$/.exec(pattern) ?? [];
  if (family === undefined) {
    const glob = new RegExp(`^${pattern.replaceAll('*', '.*')}$`);
    return (type) => glob.test(type);
  }
  return (type) => {
    const [name, , size = ''] = type.split('-');
    return name === family && parseInt(size) >= Number(from) && parseInt(size) <= Number(to || Infinity);
  };
}
