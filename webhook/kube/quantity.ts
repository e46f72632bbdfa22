const BINARY = ['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const DECIMAL: Readonly<Record<string, number>> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const QUANTITY = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d+))?$/;

/** The value of a Kubernetes quantity such as `1Ti`, `1.5T` or `1e12`, or NaN if it is none. */
export function parseQuantity(quantity: string | number): number {
  if (typeof quantity === 'number') return quantity;
  const [, digits, binary, decimal, exponent] = QUANTITY.exec(quantity.trim()) ?? [];
  if (binary) return Number(digits) * 1024 ** (BINARY.indexOf(binary) + 1);
  return Number(`${digits ?? ''}e${(decimal ? DECIMAL[decimal] : exponent) ?? 0}`);
}

/** A size in the largest unit that states it exactly, else in binary units to one decimal. */
export function formatBytes(bytes: number): string {
  const binary = Math.min(Math.floor(Math.log2(bytes) / 10), BINARY.length);
  if (!(binary >= 1)) return String(bytes);
  const scaled = bytes / 1024 ** binary;
  if (!Number.isInteger(scaled * 2) && bytes % 1e9 === 0) return `${bytes / 1e9}G`;
  return `${Number(scaled.toFixed(1))}${BINARY[binary - 1] ?? ''}`;
}

/** A size as the API server writes it back, with nothing rounded. */
export function exactQuantity(bytes: number): string {
  const binary = BINARY.findLastIndex((_, index) => bytes > 0 && bytes % 1024 ** (index + 1) === 0);
  if (bytes > 0 && bytes % 1e9 === 0 && binary < 2) return `${bytes / 1e9}G`;
  return `${bytes / 1024 ** (binary + 1)}${BINARY[binary] ?? ''}`;
}
