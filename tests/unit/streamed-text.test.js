import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { throttleText } from '../../core/system/progress.ts';
import { BLOCK_LENGTH, textBlocks } from '../../renderer/screens/playground/text-blocks.ts';

test('a thousand tokens in a second are sent as some twenty messages, and none is lost', () => {
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const tokens = Array.from({ length: 1000 }, (_, index) => `${index} `);
  const sent = [];
  const stream = throttleText((text) => sent.push(text));
  stream.write('');
  for (const token of tokens) {
    stream.write(token);
    now++;
  }
  stream.flush();
  stream.flush();
  expect(sent[0]).toBe('0 ');
  expect(sent).toHaveLength(21);
  expect(sent.join('')).toBe(tokens.join(''));
});

test('the blocks of a text are short and whole, and stay as they are when it grows', () => {
  const stretch = fc
    .tuple(fc.constantFrom('a', ' ', '\n', '😀', 'word '), fc.nat(1500))
    .map(([piece, count]) => piece.repeat(count));
  const text = fc.array(stretch, { maxLength: 12, size: 'max' }).map((stretches) => stretches.join(''));
  fc.assert(
    fc.property(text, text, (before, added) => {
      const blocks = textBlocks(before + added);
      expect(blocks.join('')).toBe(before + added);
      expect(blocks.filter((block) => block.length > BLOCK_LENGTH || !block.isWellFormed())).toEqual([]);
      const finished = textBlocks(before).slice(0, -1);
      expect(blocks.slice(0, finished.length)).toEqual(finished);
    }),
  );
});

test('a block ends with a line where there is one, and otherwise with a word', () => {
  const lengths = (text) => textBlocks(text).map((block) => block.length);
  expect(lengths(`line\n${'sevens '.repeat(600)}`)).toEqual([5, 571 * 7, 29 * 7]);
});
