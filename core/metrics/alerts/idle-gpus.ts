/** Reads an attempt's record of its GPUs as it grows, and tells when a card has been idle for long. */
import { readLineBytes } from '../../jobs/store/log.ts';
import { formatList, formatRoughly } from '../../system/units.ts';

/** A desktop or a monitor may keep a card that does no work a little above zero. */
const IDLE_PERCENT = 2;
/** Nothing is known of a card over a longer gap, as when its machine slept or its driver hung. */
const LONGEST_GAP_SEC = 60;
const PAGE_BYTES = 1 << 20;
const UTILIZATION = /^gpu\/(\d+)\/utilization_percent$/;

function parseSample(line: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(line)) as Record<string, unknown>;
  } catch {
    return {};
  }
}

export class IdleGpus {
  private readonly file: string;
  private offset = 0;
  /** By card, the seconds of the first and the last sample of the stretch in which it has been idle. */
  private readonly idle = new Map<string, { from: number; to: number }>();

  constructor(file: string) {
    this.file = file;
  }

  /** Reads on, and returns the alert's message as soon as there is one. */
  check(limitSec: number): string | null {
    for (let page; (page = readLineBytes(this.file, this.offset, PAGE_BYTES)).length > 0;) {
      this.offset += page.length;
      for (const line of page.toString().split('\n').filter(Boolean)) {
        const message = this.take(parseSample(line), limitSec);
        if (message) return message;
      }
    }
    return null;
  }

  private take({ step: second, ...values }: Record<string, unknown>, limitSec: number): string | null {
    if (typeof second !== 'number') return null;
    for (const [name, percent] of Object.entries(values)) {
      const card = UTILIZATION.exec(name)?.[1];
      if (card === undefined || typeof percent !== 'number') continue;
      const before = this.idle.get(card);
      const goesOn = before && second >= before.to && second - before.to <= LONGEST_GAP_SEC;
      if (percent > IDLE_PERCENT) this.idle.delete(card);
      else this.idle.set(card, { from: goesOn ? before.from : second, to: second });
    }
    const stretches = [...this.idle].filter(([, { from, to }]) => to === second && to - from >= limitSec);
    if (stretches.length === 0) return null;
    const cards = formatList(stretches.map(([card]) => card));
    const [[, { from }]] = stretches;
    const when = from < LONGEST_GAP_SEC ? "from the job's start" : `from ${formatRoughly(from)} into the job`;
    return `${stretches.length > 1 ? `GPUs ${cards} were` : `GPU ${cards} was`} idle for ${formatRoughly(limitSec)}, ${when}.`;
  }
}
