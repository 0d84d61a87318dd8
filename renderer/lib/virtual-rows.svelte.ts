/** Lets a long list draw only the rows that are in view. */
const SPARE_ROWS = 8;

/** Bind `height` and `scrollTop` to the element that scrolls. */
export class VirtualRows {
  height = $state(0);
  scrollTop = $state(0);
  readonly rowHeight: number;

  constructor(rowHeight: number) {
    this.rowHeight = rowHeight;
  }

  /** `above` and `below` are the pixels that the rows out of view would take. */
  of(total: number): { first: number; end: number; above: number; below: number } {
    const { rowHeight } = this;
    const count = Math.ceil(this.height / rowHeight) + 2 * SPARE_ROWS;
    const first = Math.max(0, Math.min(total - count, Math.floor(this.scrollTop / rowHeight) - SPARE_ROWS));
    const end = Math.min(total, first + count);
    return { first, end, above: first * rowHeight, below: (total - end) * rowHeight };
  }
}
