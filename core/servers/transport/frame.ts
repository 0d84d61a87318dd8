/** Cuts a script's own output out of a stream in which login files print before it, and perhaps after it. */

export interface Frame {
  /** Whether the opening marker has come. */
  opened: boolean;
  /** What stands between the closing marker and the end of its line; null until that has come. */
  trailer: string | null;
  /** The end of what came before the opening marker. */
  noise: string;
  /** Takes the next bytes, and returns those of the script's that are now certain. */
  push(chunk: Buffer): Buffer;
}

const NOTHING = Buffer.alloc(0);
const NOISE_KEPT = 2000;

/** How many bytes at the end of `data` could be the start of `marker`. */
function overhang(data: Buffer, marker: Buffer): number {
  for (let length = Math.min(data.length, marker.length - 1); length > 0; length--) {
    if (marker.compare(data, data.length - length, data.length, 0, length) === 0) return length;
  }
  return 0;
}

export function frame(markerText: string): Frame {
  const marker = Buffer.from(markerText);
  let held: Buffer = NOTHING;

  /** Takes from `held` all that is surely before the next marker, and says whether that marker is there. */
  function advance(): [before: Buffer, found: boolean] {
    const at = held.indexOf(marker);
    const before = held.subarray(0, at < 0 ? held.length - overhang(held, marker) : at);
    held = held.subarray(before.length);
    return [before, at >= 0];
  }

  return {
    opened: false,
    trailer: null,
    noise: '',
    push(chunk) {
      if (this.trailer !== null) return NOTHING;
      held = held.length ? Buffer.concat([held, chunk]) : chunk;
      if (!this.opened) {
        const [noise, found] = advance();
        this.noise = (this.noise + noise.toString()).slice(-NOISE_KEPT);
        if (!found) return NOTHING;
        this.opened = true;
        held = held.subarray(marker.length);
      }
      const [content, found] = advance();
      const end = found ? held.indexOf('\n') : -1;
      if (end >= 0) this.trailer = held.toString('utf8', marker.length, end);
      return content;
    },
  };
}
