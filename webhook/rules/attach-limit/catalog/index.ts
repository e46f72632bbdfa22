import data from './data.json' with { type: 'json' };

/** `shared` and `dedicated` EBS figures include the root disk. The other kinds are explained in docs/catalog.md. */
type RowKind = 'shared' | 'dedicated' | 'net' | 'fixed' | 'ceiling' | 'default' | `fallback${string}`;

export interface CatalogData {
  drivers: Record<string, { read: string; sources: string[]; rows: { kind: RowKind; max: number; types: string }[] }>;
}

export interface CatalogEntry {
  /** The most volumes that the node can take besides its root disk. */
  max: number;
  /** Only a row that names the instance type can support a denial. A guess is what a driver assumes of any other. */
  trust: 'exact' | 'documented' | 'guess';
}

interface DriverCatalog {
  exact: Map<string, CatalogEntry>;
  /** The first match wins. */
  patterns: { matches: (instanceType: string) => boolean; entry: CatalogEntry }[];
  anyType?: CatalogEntry;
  largest?: number;
}

const { drivers } = data as CatalogData;
const catalogs = new Map(Object.entries(drivers).map(([driver, { rows }]) => [driver, indexRows(driver, rows)]));

export function lookUp(driver: string, instanceType: string | undefined): CatalogEntry | undefined {
  const catalog = catalogs.get(driver);
  if (!catalog || instanceType === undefined) return catalog?.anyType;
  const type = instanceType.toLowerCase();
  return catalog.exact.get(type) ?? catalog.patterns.find(({ matches }) => matches(type))?.entry ?? catalog.anyType;
}

/** The most that any node of this driver is documented to take. */
export function largestFigure(driver: string): number | undefined {
  return catalogs.get(driver)?.largest;
}

function indexRows(driver: string, rows: CatalogData['drivers'][string]['rows']): DriverCatalog {
  const catalog: DriverCatalog = { exact: new Map(), patterns: [] };
  for (const { kind, max: figure, types } of rows) {
    // Extra network interfaces take shared slots too, but a catalog cannot know of them: this stays an upper bound.
    const max = driver === 'ebs.csi.aws.com' ? figure - 1 : figure;
    // To Kubernetes a count of 0 means no limit, so such a row settles nothing.
    if (max <= 0) continue;
    const isGuess = kind === 'default' || kind.startsWith('fallback');
    if (!isGuess) catalog.largest = Math.max(catalog.largest ?? 0, max);
    const exact: CatalogEntry = { max, trust: 'exact' };
    const entry: CatalogEntry = { max, trust: isGuess ? 'guess' : 'documented' };
    for (const type of types.split(' ')) {
      if (type === '*') catalog.anyType ??= entry;
      else if (/[*:]/.test(type)) catalog.patterns.push({ matches: matcher(type), entry });
      else catalog.exact.set(type, exact);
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
