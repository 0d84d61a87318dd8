/** Byte-pair encoding proper: the merges that turn a word's first tokens into its final ones. */
import TinyQueue from 'tinyqueue';

export type Merge = [string, string];

export function idLookup(ids: Map<string, number>): (symbol: string) => number {
  return (symbol) => {
    const id = ids.get(symbol);
    if (id === undefined) throw new RangeError(`its vocabulary lacks ${JSON.stringify(symbol)}`);
    return id;
  };
}

/**
 * The function that it returns applies the lowest-ranked merge, leftmost first, until none is left. A heap keeps long
 * words fast. `prefix` marks the tokens that continue a word.
 */
export function merger(merges: Merge[], ids: Map<string, number>, vocabSize: number, prefix = '') {
  const idOf = idLookup(ids);
  // By pair of tokens, the rank of their merge; and by rank, the token that it makes.
  const ranks = new Map<number, number>();
  const mergedTokens = merges.map(([left, right], rank) => {
    ranks.set(idOf(left) * vocabSize + idOf(right), rank);
    return idOf(left + right.slice(prefix.length));
  });
  return (tokens: number[]): number[] => {
    const { length } = tokens;
    const next = tokens.map((_, i) => i + 1);
    const previous = tokens.map((_, i) => i - 1);
    const rankAt = (i: number) =>
      i >= 0 && tokens[i] >= 0 && next[i] < length
        ? ranks.get(tokens[i] * vocabSize + tokens[next[i]])
        : undefined;
    const queue = new TinyQueue<number>();
    const offer = (i: number) => {
      const rank = rankAt(i);
      if (rank !== undefined) queue.push(rank * length + i);
    };
    for (let i = 0; i < length - 1; i++) offer(i);
    for (let entry = queue.pop(); entry !== undefined; entry = queue.pop()) {
      const i = entry % length;
      const rank = (entry - i) / length;
      if (rankAt(i) !== rank) continue;
      tokens[i] = mergedTokens[rank];
      tokens[next[i]] = -1;
      next[i] = next[next[i]];
      if (next[i] < length) previous[next[i]] = i;
      offer(previous[i]);
      offer(i);
    }
    return tokens.filter((token) => token >= 0);
  };
}
