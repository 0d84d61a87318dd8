/** Refuses trunks whose losses could not be compared, and warns of those that are not quite measured alike. */
import { group, max, min, sum } from 'd3-array';
import { readIfIntact } from '../formats/json-file.ts';
import { openCheckpoint } from '../models/checkpoint.ts';
import { refusal } from '../system/errors.ts';
import { listFolder, statIfPresent } from '../system/files.ts';
import { formatInteger, formatList } from '../system/units.ts';
import type { RunPlan } from '../train/plan.ts';
import { SOURCES_FORMAT } from '../train/run/files.ts';
import { hasSameTokens, usesEndToken } from '../train/run/tokenizer-choice.ts';
import { tokenizerPath } from '../train/settings/settings.ts';
import { fingerprint } from './design/changes.ts';
import type { Design } from './design/design.ts';
import { OTHER_TOKENIZERS } from './design/keys.ts';
import { runSettings, trunkText } from './design/runs.ts';
import type { Trunk } from './design/schema.ts';
import { valueText } from './design/value-text.ts';
import type { InputPlanner } from './input-planner.ts';
import { SOURCES_INPUT, type SharedInputs } from './inputs.ts';
import { inputPath, sweepFiles } from './record.ts';

/** One trunk for each value of the key. */
const oneForEach = (trunks: Trunk[], key: string): Trunk[] =>
  [...group(trunks, ({ values }) => fingerprint(values?.[key])).values()].map(([first]) => first);

function otherTokenizer(key: string, pair: Trunk[], hint: string): Error {
  const [one, other] = pair.map(({ values = {} }) => valueText(key, values[key]));
  return refusal(
    'other-tokenizer',
    `In {setting:vary}, ${key} ${one} and ${other} give different tokenizers. ${OTHER_TOKENIZERS}`,
    hint,
  );
}

export function checkComparable(
  { trunks, settings, vary = {} }: Design,
  shared: SharedInputs,
  planOf: (trunk: Trunk) => RunPlan,
  inputs: InputPlanner,
): string[] {
  if (Object.keys(vary).length === 0) return [];
  const [start, ...starts] = oneForEach(trunks, 'init_from');
  const tokenizerOf = (trunk: Trunk) => openCheckpoint(inputs.checkpointOf(trunk) as string).tokenizer;
  const foreign = starts.find((trunk) => !hasSameTokens(tokenizerOf(trunk), tokenizerOf(start)));
  if (foreign)
    throw otherTokenizer('init_from', [start, foreign], 'Use checkpoints that have one tokenizer.');

  const [text, ...texts] = oneForEach(trunks, 'data');
  const together = 'List all the texts under {setting:data} and vary mix, as in 1:0 against 0:1';
  const isFitted = !shared.initFrom && tokenizerPath(settings) === undefined;
  const alphabetOf = (trunk: Trunk) =>
    planOf(trunk).corpus.exact ? planOf(trunk).corpus.alphabet?.join('') : undefined;
  const refitted =
    isFitted &&
    texts.find((trunk) => alphabetOf(trunk) === undefined || alphabetOf(trunk) !== alphabetOf(text));
  if (refitted) throw otherTokenizer('data', [text, refitted], `${together}, or name a {setting:tokenizer}.`);
  if (texts.length > 0 && !trunkText(shared, text).valData) {
    const message = 'With data in {setting:vary}, each variant would be validated on a text of its own.';
    throw refusal('bad-vary', message, `Give {setting:valData}. Or: ${together}.`);
  }

  const runs = trunks.map((trunk) => runSettings(settings, trunk));
  const differs = (values: unknown[]) => new Set(values).size > 1;
  const notes: string[] = [];
  if (!shared.initFrom && differs(runs.map((run) => usesEndToken(run, null))))
    notes.push(
      'Only some variants have an end-of-text token. To compare them on the very same tokens, set {setting:eos}.',
    );
  const perStep = runs.map(({ batchSize, blockSize }) => batchSize * blockSize);
  if (differs(perStep) && settings.unit === 'steps')
    notes.push(
      'The variants have different tokens in a step. To compare them at equal tokens, use {setting:unit=tokens}.',
    );
  const largest = max(planOf(text).corpus.sources.val, ({ tokens }) => tokens) ?? 0;
  const needed = Math.ceil(largest / (min(perStep) as number));
  if (differs(perStep) && settings.evalIters < needed)
    notes.push(
      `The variants are measured on different samples of the validation text. With {setting:evalIters} ${formatInteger(needed)}, each is measured on all of it.`,
    );
  if ('momentum' in vary && sum(runs, ({ optimizer }) => Number(optimizer === 'muon')) === 0)
    notes.push('momentum has no effect without {setting:optimizer=muon}.');
  return notes;
}

/** Jobs take the tokens that a job like them has counted. One that is the first of its kind reads the files as they are. */
export function changedTextNotes(sweep: string): string[] {
  const lists = listFolder(sweepFiles(sweep).inputs).filter((name) => SOURCES_INPUT.test(name));
  const files = lists.flatMap((name) => {
    const sources = readIfIntact(inputPath(sweep, name), SOURCES_FORMAT);
    return [...(sources?.train ?? []), ...(sources?.val ?? [])];
  });
  const sizes = new Map(files.map(({ path, bytes }) => [path, bytes]));
  const changed = [...sizes].flatMap(([path, bytes]) =>
    (statIfPresent(path)?.size ?? bytes) === bytes ? [] : path,
  );
  if (changed.length === 0) return [];
  return [
    `Since the sweep first read it, this text has changed: ${formatList(changed, 3)}. New seeds, decays and stages train on it as it is now, so their results do not compare with the earlier ones.`,
  ];
}
