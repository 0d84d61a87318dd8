/** How much of each source of text a run trains on. */
import { cumsum, sum } from 'd3-array';
import type { SourceTokens } from '../../data/preview.ts';
import { formatCompact, formatInteger, formatShare } from '../../system/units.ts';

const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/**
 * A step's sequences from each source: its share of the batch, rounded up or down. The offset that decides which moves
 * by the golden ratio from step to step, so any stretch of steps keeps the shares far more closely than draws would.
 */
export function sequencesBySource(mix: number[], sequences: number, step: number): number[] {
  const offset = ((step + 1) * GOLDEN_RATIO) % 1;
  const edges = Array.from(cumsum(mix));
  const ends = edges.map((edge) =>
    Math.min(sequences, Math.floor((edge / edges[edges.length - 1]) * sequences + offset)),
  );
  return ends.map((end, at) => end - (ends[at - 1] ?? 0));
}

export interface SourceUse extends SourceTokens {
  /** Of the sequences. */
  share: number;
  /** The tokens that the run takes from it, and how many times its own that is. */
  tokensSeen: number;
  epochs: number;
}

/** Without a mix, windows are drawn from all the text alike, and so from each source by its size. */
export function sourceUses(
  sources: SourceTokens[],
  mix: number[] | undefined,
  tokensSeen: number,
): SourceUse[] {
  const weights = mix ?? sources.map(({ tokens }) => tokens);
  return sources.map(({ name, tokens }, at) => {
    const share = weights[at] / sum(weights);
    const seen = Math.round(share * tokensSeen);
    return { name, tokens, share, tokensSeen: seen, epochs: seen && seen / tokens };
  });
}

/** The tokens that the steps after `first`, up to `last`, take from each source. */
export function tokensDrawn(
  sources: SourceTokens[],
  mix: number[] | undefined,
  { sequences, length }: { sequences: number; length: number },
  { first, last }: { first: number; last: number },
): Record<string, number> {
  const uses = sourceUses(sources, mix, mix ? 0 : (last - first) * sequences * length);
  for (let step = first; mix && step < last; step++)
    sequencesBySource(mix, sequences, step).forEach((count, at) => (uses[at].tokensSeen += count * length));
  return Object.fromEntries(uses.map(({ name, tokensSeen }) => [name, tokensSeen]));
}

export const formatEpochs = (epochs: number): string =>
  epochs >= 1000 ? formatCompact(epochs) : String(Number(epochs.toPrecision(3)));

export const MAX_SHOWN_SOURCES = 12;

/** A line for each source; none for a single one. A shell's `*.parquet` may give a thousand. */
export function describeUses(uses: SourceUse[]): string[] {
  const lines = uses
    .slice(0, MAX_SHOWN_SOURCES)
    .map(
      ({ name, tokens, share, tokensSeen, epochs }) =>
        `${name} has ${formatCompact(tokens)} tokens and gives ${formatShare(share)} of the sequences: ${formatCompact(tokensSeen)} tokens, or ${formatEpochs(epochs)} epochs`,
    );
  const rest = uses.slice(MAX_SHOWN_SOURCES);
  const ofRest = `the other ${formatInteger(rest.length)} together: ${formatShare(sum(rest, ({ share }) => share))} of the sequences`;
  return uses.length === 1 ? [] : rest.length > 0 ? [...lines, ofRest] : lines;
}
