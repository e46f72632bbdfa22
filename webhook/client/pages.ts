import type { ApiClient, ListMetadata, RawObject, RequestOptions } from './client.js';
import { ApiError } from './errors.js';

export const PAGE_SIZE = 500;

/** Visits every object, and yields after each page. Pages after an expired token are newer than the first. */
export async function* pages(
  client: ApiClient,
  path: string,
  { query, signal }: RequestOptions,
  visit: (item: RawObject) => void,
): AsyncGenerator<ListMetadata, void> {
  let next: string | undefined;
  do {
    try {
      const page = await client.list(path, { query: { ...query, limit: PAGE_SIZE, continue: next }, signal }, visit);
      next = page.continue;
      yield page;
    } catch (error) {
      if (!(error instanceof ApiError && error.continueToken) || error.continueToken === next) throw error;
      next = error.continueToken;
    }
  } while (next);
}
