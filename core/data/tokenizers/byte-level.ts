/** GPT-2's conventions for byte-level BPE: how text is cut into words, and how bytes are spelled in a vocabulary. */

// JavaScript's \s is not Unicode's White_Space, which other implementations use: they differ on U+0085 and U+FEFF.
const WORD =
  /'(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\p{White_Space}\p{L}\p{N}]+|\p{White_Space}+(?!\P{White_Space})|\p{White_Space}+/gu;

/** Merges never cross these pieces. Together they are the whole text. */
export function words(text: string): string[] {
  return text.match(WORD) ?? [];
}

/** Printable bytes stand for themselves; the rest take the characters from U+0100 on, in order. */
export const BYTE_SYMBOLS: string[] = [];
for (let byte = 0, substitute = 256; byte < 256; byte++) {
  const printable = (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  BYTE_SYMBOLS.push(String.fromCharCode(printable ? byte : substitute++));
}

const BYTE_OF_SYMBOL = new Map(BYTE_SYMBOLS.map((symbol, byte) => [symbol, byte]));

export function symbolBytes(symbol: string): Uint8Array {
  return Uint8Array.from(symbol, (character) => BYTE_OF_SYMBOL.get(character) ?? 0x3f);
}

export const BYTE_LEVEL = { type: 'ByteLevel', add_prefix_space: false, trim_offsets: true, use_regex: true };
