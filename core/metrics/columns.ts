/**
 * Reads a run's metrics into columns, for charts. The trainer's usual line is read straight from its bytes, because
 * JSON.parse takes about three times as long over a million steps. Any other line goes through JSON.parse.
 */
import { METRIC_NAMES as NAMES, MetricsFollower, parseMetricsLine, type MetricsRow } from './log.ts';

type ColumnName = (typeof NAMES)[number];

/** Such as that of `{"step":` or `,"loss":`. */
const KEY_LENGTHS = NAMES.map((name) => name.length + 4);
const LAST_LETTERS = NAMES.map((name) => name.charCodeAt(name.length - 1));
const POWERS = Array.from({ length: 309 }, (_, power) => Number(`1e${power}`));
const [LINE_END, PLUS, MINUS, POINT, ZERO, COLON, LETTER_E, CLOSE] = Buffer.from('\n+-.0:e}');

export class MetricColumns extends MetricsFollower {
  length = 0;
  /** The few rows that have a validation loss or a sample. */
  evaluations: MetricsRow[] = [];
  /** Row by row. */
  private values = new Float64Array(1024 * NAMES.length);

  /** The column's value in a row. */
  column(name: ColumnName): (row: number) => number {
    const [{ values }, place, width] = [this, NAMES.indexOf(name), NAMES.length];
    return (row) => values[row * width + place];
  }

  /**
   * Reads a line of the six numbers alone, as the trainer writes it, and returns where the next one starts; 0 for any
   * other line. A number of over 15 digits may be off in its last bit.
   */
  private readUsualLine(bytes: Buffer, at: number): number {
    const { values } = this;
    const first = this.length * NAMES.length;
    for (let column = 0; column < NAMES.length; column++) {
      at += KEY_LENGTHS[column];
      if (bytes[at - 1] !== COLON || bytes[at - 3] !== LAST_LETTERS[column]) return 0;
      const start = at;
      let digits = 0;
      let point = 0;
      for (let digit = bytes[at] - ZERO; ; digit = bytes[++at] - ZERO) {
        if (digit >= 0 && digit <= 9) digits = digits * 10 + digit;
        else if (digit === POINT - ZERO && point === 0) point = at + 1;
        else break;
      }
      if (at === start) return 0;
      let power = point ? point - at : 0;
      if (bytes[at] === LETTER_E) {
        if (bytes[++at] !== MINUS && bytes[at] !== PLUS) return 0;
        const sign = bytes[at] === MINUS ? -1 : 1;
        let exponent = 0;
        while (bytes[++at] >= ZERO && bytes[at] < COLON) exponent = exponent * 10 + bytes[at] - ZERO;
        power += sign * exponent;
      }
      if (Math.abs(power) >= POWERS.length) return 0;
      values[first + column] = power < 0 ? digits / POWERS[-power] : digits * POWERS[power];
    }
    if (bytes[at] !== CLOSE || bytes[at + 1] !== LINE_END) return 0;
    this.length++;
    return at + 2;
  }

  protected override takeLines(bytes: Buffer): void {
    for (let at = 0; at < bytes.length;) {
      if (this.length * NAMES.length === this.values.length) {
        const grown = new Float64Array(2 * this.values.length);
        grown.set(this.values);
        this.values = grown;
      }
      const next = this.readUsualLine(bytes, at);
      const end = next || bytes.indexOf(LINE_END, at) + 1;
      if (!next) this.take(parseMetricsLine(bytes.toString('utf8', at, end)));
      at = end;
    }
  }

  protected override add(row: MetricsRow): void {
    const values = NAMES.map((name) => row[name]);
    this.values.set(values, this.length++ * NAMES.length);
    if (row.val_loss !== undefined || row.sample !== undefined) this.evaluations.push(row);
  }

  protected override dropAfter(last: number): void {
    const step = this.column('step');
    while (this.length > 0 && step(this.length - 1) > last) this.length--;
    this.evaluations = this.evaluations.filter((row) => row.step <= last);
  }
}
