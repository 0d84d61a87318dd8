/** Proposes templates from a log's own lines: those that recur with named numbers in them. */
import { MAX_PATTERN_LENGTH, numberSource, STEP } from './compile.ts';

const MOST_SUGGESTIONS = 3;
const LONGEST_LINE = 1000;

const QUALIFIER =
  '(?:[Tt]rain(?:ing)?|[Vv]al(?:id(?:ation)?)?|[Ee]val|[Tt]est|[Gg]rad|[Ll]earning|[Gg]lobal|[Aa]vg|[Mm]ean|[Bb]est)';
const LABEL = String.raw`(?<![\p{L}\p{N}_/.-])(?<label>(?:${QUALIFIER} )?\p{L}[\p{L}\p{N}_/.@-]{0,60})`;
const SEPARATOR = String.raw`(?:['"]?(?: \(\w{1,8}\))? ?[:=] {0,12}['"]?| {1,12})(?:\[ {0,8}|tensor\()?`;
/** Neither the hour of a time, nor the year of a date, nor the share that a bar has done. */
const VALUE = String.raw`(?<value>${numberSource()})(?![:-]\d|%\|)`;
/** The second is the count of a tqdm bar. */
const NAMED_NUMBER = new RegExp(
  String.raw`${LABEL}${SEPARATOR}${VALUE}|\| {1,8}(?<done>\d+)/(?=\d+ \[)`,
  'dgu',
);

/** The likeliest first. */
const STEP_LABELS = [/^(global_)?steps?$/, /^(it|iter|iteration|update|batch)s?$/, /^$/, /^epoch$/];

interface Field {
  name: string;
  /** Where its label starts, and where its number starts and ends. */
  from: number;
  start: number;
  end: number;
}

function fieldsOf(line: string): Field[] {
  const fields = Array.from(line.matchAll(NAMED_NUMBER), ({ groups, indices, index }): Field => {
    const [start, end] = indices?.groups?.value ?? indices?.groups?.done ?? [0, 0];
    return { name: groups?.label?.toLowerCase().replace(' ', '_') ?? '', from: index, start, end };
  });
  const step = STEP_LABELS.map((label) => fields.find(({ name }) => label.test(name))).find(Boolean);
  if (step) step.name = STEP;
  return fields.filter(
    ({ name }, at) => name !== '' && fields.findIndex((other) => other.name === name) === at,
  );
}

function templateOf(line: string): string | undefined {
  const fields = fieldsOf(line);
  if (fields.every(({ name }) => name === STEP)) return undefined;
  const pieces = fields.map(({ name, from, start, end }, at) => {
    const between = at === 0 ? '' : line.slice(fields[at - 1].end, from);
    const joint =
      between.length > 8 || /[\d{}]/.test(between) ? `${between.startsWith('/') ? '/' : ' '}* ` : between;
    const isOfBar = line[from] === '|' && at === fields.length - 1;
    return `${joint}${line.slice(from, start)}{${name}}${isOfBar ? line[end] : ''}`;
  });
  return pieces.join('').replace(/\s+/g, ' ');
}

/** Those with a loss come first, and then the most frequent. */
export function suggestPatterns(lines: string[]): string[] {
  const counts = new Map<string, number>();
  for (const line of new Set(lines)) {
    const template = line.length <= LONGEST_LINE && templateOf(line);
    if (template && template.length <= MAX_PATTERN_LENGTH)
      counts.set(template, (counts.get(template) ?? 0) + 1);
  }
  const hasLoss = (template: string) => /loss[^{}]*\}/.test(template);
  // A bar's own count and an epoch are no result.
  const isWorthIt = ([template, count]: [string, number]) =>
    hasLoss(template) || (count > 2 && /\{(?!step\}|epoch\})/.test(template));
  return [...counts]
    .filter(isWorthIt)
    .sort(([a, ofA], [b, ofB]) => Number(hasLoss(b)) - Number(hasLoss(a)) || ofB - ofA)
    .slice(0, MOST_SUGGESTIONS)
    .map(([template]) => template);
}
