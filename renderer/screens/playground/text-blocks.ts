/** Cuts a long text into blocks, of which only the last changes as the text grows. */

export const BLOCK_LENGTH = 4000;

/** A block ends with a line if it can, or else with a word, and never within a character. */
function lengthOfBlock(text: string): number {
  const endsInHalfAPair = /[\ud800-\udbff]$/.test(text);
  return text.lastIndexOf('\n') + 1 || text.lastIndexOf(' ') + 1 || text.length - Number(endsInHalfAPair);
}

export function textBlocks(text: string): string[] {
  const blocks: string[] = [];
  let start = 0;
  while (text.length - start > BLOCK_LENGTH) {
    const end = start + lengthOfBlock(text.slice(start, start + BLOCK_LENGTH));
    blocks.push(text.slice(start, end));
    start = end;
  }
  return [...blocks, text.slice(start)];
}
