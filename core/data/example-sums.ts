/**
 * A second text that needs no network, and is unlike the fables: sums of single digits, such as "7 + 5 = 12". A tiny model
 * learns the hundred of them by heart in a few hundred steps, and a multiple-choice task asks for each.
 */
import { cross, range, shuffler } from 'd3-array';
import { STREAM, uniformStream } from '../nn/random.ts';

const PAIRS = cross(range(10), range(10));
const CHOICES = 4;

/** The same text every time, of at least `characters`. */
export function exampleSums(characters = 300_000): string {
  const uniform = uniformStream([2, STREAM.example]);
  let text = '';
  while (text.length < characters) {
    const [a, b] = PAIRS[Math.floor(uniform() * PAIRS.length)];
    text += `${a} + ${b} = ${a + b}\n`;
  }
  return text;
}

/**
 * As JSONL. The wrong choices are other sums, as often as the text has them, so that picking the commonest gains little.
 * They have as many digits as the right one, since "1" would always be likelier than "12".
 */
export function exampleSumsTask(): string {
  const shuffle = shuffler(uniformStream([3, STREAM.example]));
  const lines = PAIRS.map(([a, b], index) => {
    const right = String(a + b);
    const sums = shuffle(PAIRS.map(([c, d]) => String(c + d)));
    const wrong = new Set(sums.filter((sum) => sum !== right && sum.length === right.length));
    const answer = index % CHOICES;
    const choices = [...wrong].slice(0, CHOICES - 1).toSpliced(answer, 0, right);
    return JSON.stringify({ context: `${a} + ${b} =`, choices, answer });
  });
  return lines.join('\n') + '\n';
}
