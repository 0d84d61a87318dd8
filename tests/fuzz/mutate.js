/** Damages a sample as parsers least like it: cuts, repeats, deep nests, and numbers at the edges of their types. */

// prettier-ignore
const WORDS = [
  '0', '-1', '1e999', '-0', '0.5', '4294967296', '9007199254740993', '99999999', 'NaN', 'null', 'true', '[]', '{}', '""',
  '"', "'", '\\', '[', '{', '}', '(', '*', ',', ';', ':', '\t', '\r', '\n', ' ', '#', '/*', '\0', '\uFEFF', '\\ud800', '🔥',
  '__proto__', 'constructor', 'toString', '../', '{"a":',
];
const VALUE = /-?\d[\d.e+-]*|"[^"\n]*"|\b[a-z_]+\b|\[[^[\]]*\]|\{[^{}]*\}/gi;

export function mutate(sample, uniform) {
  const below = (count) => Math.floor(uniform() * count);
  const pick = (list) => list[below(list.length)];
  const word = () => Buffer.from(pick(WORDS)).toString('latin1');
  let text = sample.toString('latin1');
  const splice = (at, length, inserted) => text.slice(0, at) + inserted + text.slice(at + length);
  const overValue = (replace) => {
    const found = pick([...text.slice(0, 20_000).matchAll(VALUE)]);
    return found ? splice(found.index, found[0].length, replace(found[0])) : text;
  };
  const moves = [
    (at) => text.slice(0, at),
    (at) => splice(at, 1, String.fromCharCode(below(256))),
    (at) => splice(at, 4, '\xff\xff\xff\x7f'),
    (at) => splice(at, below(40), ''),
    (at) => splice(at, 0, word()),
    (at) => splice(at, 0, pick([word(), text.slice(at, at + 1 + below(12))]).repeat(pick([3, 100, 30_000]))),
    () => overValue(word),
    () => overValue(word),
    () => overValue((old) => (old[0] === '"' ? `"${word()}"` : word())),
    () => overValue((old) => '['.repeat(5000) + old + ']'.repeat(5000)),
  ];
  for (let count = 1 + below(3); count > 0; count--) text = pick(moves)(below(text.length));
  return Buffer.from(text, 'latin1');
}
