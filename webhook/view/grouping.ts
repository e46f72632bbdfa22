import { interned } from '../util.js';

/** The value, or the values, under which an index finds a record. */
export type Groups = string | readonly string[] | undefined;

export type Index<R> = { of(record: R): Groups }['of'];

/** The records that an index has under one value. */
export interface Members<R> extends Iterable<R> {
  readonly size: number;
}

const NO_MEMBERS: Members<never> = new Set();

/** Records by some field of theirs, such as pods by node. */
export class Grouping<R> {
  /** A lone record is stored without a Set. An index of 150,000 claims would otherwise take 25 MiB more. */
  private readonly groups = new Map<string, R | Set<R>>();

  constructor(private readonly index: Index<R>) {}

  get(group: string): Members<R> {
    const members = this.groups.get(group);
    if (members === undefined) return NO_MEMBERS;
    return members instanceof Set ? members : new Set<R>().add(members);
  }

  replace(before: R | undefined, after: R | undefined): void {
    for (const group of this.groupsOf(before)) {
      const members = this.groups.get(group);
      if (members instanceof Set ? members.delete(before as R) && members.size === 0 : members === before)
        this.groups.delete(group);
    }
    for (const group of this.groupsOf(after)) {
      const members = this.groups.get(group);
      if (members instanceof Set) members.add(after as R);
      else this.groups.set(interned(group), members === undefined ? (after as R) : new Set([members, after as R]));
    }
  }

  private groupsOf(record: R | undefined): readonly string[] {
    const groups = record === undefined ? undefined : this.index(record);
    return typeof groups === 'string' ? [groups] : (groups ?? []);
  }
}

/** Records by key. An index is built when it is first used, and kept current from then on. */
export class IndexedRecords<R> {
  readonly byKey = new Map<string, R>();
  private readonly groupings = new Map<Index<R>, Grouping<R>>();

  set(key: string, record: R | undefined): void {
    const before = this.byKey.get(key);
    if (record === undefined) this.byKey.delete(key);
    else this.byKey.set(interned(key), record);
    for (const grouping of this.groupings.values()) grouping.replace(before, record);
  }

  groupedBy(index: Index<R>): Grouping<R> {
    let grouping = this.groupings.get(index);
    if (grouping) return grouping;
    this.groupings.set(index, (grouping = new Grouping(index)));
    for (const record of this.byKey.values()) grouping.replace(undefined, record);
    return grouping;
  }
}
