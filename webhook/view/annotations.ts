/** Rules that do not judge a pod or a claim. */
export const SKIP = 'stowage.dev/skip';
/** Finding IDs whose warnings are silenced on an object. */
export const IGNORE = 'stowage.dev/ignore';

export function listedIn(annotation: string | undefined): string[] {
  return annotation?.split(',').flatMap((each) => each.trim() || []) ?? [];
}
