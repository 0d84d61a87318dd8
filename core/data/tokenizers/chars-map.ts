/** SentencePiece's compiled table of replacements, as the `Precompiled` normalizer of Python's `tokenizers` applies it. */

/** Only a character with its marks that is shorter than this, in bytes, is looked up as a whole. */
const MAX_CLUSTER_BYTES = 6;
/** A cluster of several characters lies within one match. */
const STRETCH = /\r\n|\p{ASCII}?\P{ASCII}{1,256}\p{M}*|\p{ASCII}/gu;

/** The map is the size of a double-array trie over UTF-8, the trie, and the replacements, each ended by a zero byte. */
export function charsMap(base64: string): (text: string) => string {
  const map = Buffer.from(base64, 'base64');
  if (map.length === 0) return (text) => text;
  const trieEnd = map.length < 4 ? Infinity : 4 + map.readUInt32LE(0);
  if (trieEnd > map.length) throw new RangeError('the table of its Precompiled normalizer is cut off');
  const unitAt = (node: number) => (8 + 4 * node <= trieEnd ? map.readInt32LE(4 + 4 * node) : -1);
  const offsetOf = (unit: number) => (unit >>> 10) << ((unit & 0x200) >>> 6);

  /** The replacement of the shortest start of `text` that has one. */
  function lookUp(text: string): string | undefined {
    let node = offsetOf(unitAt(0));
    for (const byte of Buffer.from(text)) {
      const unit = unitAt(node ^ byte);
      if (byte === 0 || (unit & 0x800000ff) !== byte) return undefined;
      node ^= byte ^ offsetOf(unit);
      if (!(unit & 0x100)) continue;
      const start = trieEnd + (unitAt(node) & 0x7fffffff);
      return map.toString('utf8', start, map.indexOf(0, start));
    }
    return undefined;
  }

  const replaceCluster = (cluster: string) =>
    (Buffer.byteLength(cluster) < MAX_CLUSTER_BYTES ? lookUp(cluster) : undefined) ??
    Array.from(cluster, (character) => lookUp(character) ?? character).join('');
  const ascii = Array.from({ length: 128 }, (_, code) => replaceCluster(String.fromCharCode(code)));
  const clusters = new Intl.Segmenter();
  return (text) =>
    text.replace(
      STRETCH,
      (stretch) =>
        (stretch.length === 1 ? ascii.at(stretch.charCodeAt(0)) : undefined) ??
        Array.from(clusters.segment(stretch), ({ segment }) => replaceCluster(segment)).join(''),
    );
}
