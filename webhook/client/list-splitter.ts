const [NEWLINE, COMMA, QUOTE, BACKSLASH, OPEN_MAP, CLOSE_MAP, OPEN_LIST, CLOSE_LIST] = Buffer.from('\n,"\\{}[]');
const SPACE = 0x20;
/** The bracket depth directly inside the list's `items`. */
const ITEMS_DEPTH = 2;

/**
 * Splits the JSON of a Kubernetes list into its items as the bytes arrive, so that only one is in memory at a time. It
 * only counts brackets and leaves the rest to JSON.parse, since a start-up reads over a gigabyte.
 */
export class ListSplitter {
  /** The text of the list, less what is between the brackets of `items`. */
  private readonly envelope: Buffer[] = [];
  /** The start of an item that earlier chunks left unfinished. */
  private item: Buffer[] = [];
  private depth = 0;
  private isInItems = false;
  private isInString = false;
  /** 1 if the last chunk ended with the backslash of an escape. */
  private toSkip = 0;
  private line = 1;
  private itemLine = 1;
  private arrays = 0;
  private hasOtherValues = false;

  /** `visit` gets the JSON of each item, and the line that it starts on. */
  constructor(private readonly visit: (item: Buffer, line: number) => void) {}

  /** Whether the text had exactly one array where `items` belongs, with only objects in it. */
  get isOneList(): boolean {
    return this.arrays === 1 && !this.hasOtherValues;
  }

  write(chunk: Buffer): void {
    let [start, at] = [0, this.toSkip];
    for (; at < chunk.length; at++) {
      let byte = chunk[at];
      if (this.depth === ITEMS_DEPTH && this.isInItems && !isPunctuation(byte)) this.hasOtherValues = true;
      if (this.isInString || byte === QUOTE) {
        if (!this.isInString) at++;
        while (at < chunk.length && (byte = chunk[at]) !== QUOTE) at += byte === BACKSLASH ? 2 : 1;
        this.isInString = at >= chunk.length;
        if (this.isInString) break;
      } else if (byte === OPEN_MAP || byte === OPEN_LIST) {
        if (++this.depth === ITEMS_DEPTH && byte === OPEN_LIST) {
          this.isInItems = true;
          this.arrays++;
          this.envelope.push(chunk.subarray(start, at + 1));
        } else if (this.isInItems && this.depth === ITEMS_DEPTH + 1) [start, this.itemLine] = [at, this.line];
      } else if (byte === NEWLINE) this.line++;
      else if ((byte === CLOSE_MAP || byte === CLOSE_LIST) && --this.depth <= ITEMS_DEPTH && this.isInItems) {
        if (this.depth === ITEMS_DEPTH) this.finishItem(chunk.subarray(start, at + 1));
        else [start, this.isInItems] = [at, false];
      }
    }
    this.toSkip = at - chunk.length;
    if (!this.isInItems) this.envelope.push(chunk.subarray(start));
    else if (this.depth > ITEMS_DEPTH) this.item.push(chunk.subarray(start));
  }

  /** The JSON of the list without its items. It does not parse if the list was cut off. */
  end(): Buffer {
    return Buffer.concat(this.envelope);
  }

  private finishItem(last: Buffer): void {
    const whole = this.item.length > 0 ? Buffer.concat([...this.item, last]) : last;
    this.item = [];
    this.visit(whole, this.itemLine);
  }
}

function isPunctuation(byte = SPACE): boolean {
  return byte <= SPACE || byte === COMMA || byte === OPEN_MAP || byte === CLOSE_LIST;
}
