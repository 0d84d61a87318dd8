/** Finds the faults of an external trainer's templates before anything runs. */
import { AnnealError, refusal } from '../../system/errors.ts';
import { isTemplate, lineMatcher } from './log-pattern.ts';
import { fillTemplate, usesPlaceholder, withBranchPoints, type TemplateValues } from './template.ts';
import type { CommandTrainer, MetricSource } from './trainer.ts';

export const isMetricSource = (source: unknown): source is MetricSource =>
  typeof source === 'object' && source !== null && ['pattern', 'csv', 'series'].some((key) => key in source);

function checkTemplates(
  key: string,
  templates: (string | undefined)[] | undefined,
  values: TemplateValues,
): void {
  try {
    for (const template of templates ?? []) fillTemplate(template ?? '', values);
  } catch (error) {
    if (!(error instanceof AnnealError)) throw error;
    throw refusal(error.code, `In the trainer's "${key}": ${error.message}`, error.hint);
  }
}

function checkMetricSource(key: string, reading: MetricSource, values: TemplateValues): void {
  if ('series' in reading) return;
  if ('csv' in reading) return checkTemplates(key, [reading.csv], values);
  if (isTemplate(reading.pattern)) return void lineMatcher(reading.pattern);
  const hint = 'Write a regular expression with the number in brackets, such as val_loss=(\\S+).';
  let groups: number;
  try {
    groups = (new RegExp(`${reading.pattern}|`).exec('') as RegExpExecArray).length - 1;
    new RegExp(reading.pattern);
  } catch (error) {
    throw refusal('bad-pattern', `The pattern of "${key}" is not valid: ${(error as Error).message}.`, hint);
  }
  if (groups === 0)
    throw refusal('bad-pattern', `The pattern of "${key}" has no group for the number.`, hint);
}

function checkParameterCounts({ params }: CommandTrainer, sizes: string[]): void {
  const counts = typeof params === 'number' ? { bySetting: { [sizes[0]]: params } } : params;
  const uncounted = counts && 'bySetting' in counts ? sizes.filter((size) => !counts.bySetting[size]) : [];
  if (uncounted.length === 0) return;
  const message = `"params" has no count of its own for ${uncounted.join(', ')}.`;
  throw refusal('bad-setting', message, 'Give one for each model size, as in {"128-4-4": 812000}.');
}

const BUILT_IN = [
  ...[
    'run',
    'setting',
    'hidden',
    'depth',
    'heads',
    'lr',
    'min_lr',
    'seed',
    'unit',
    'warmup',
    'out',
    'checkpoint',
  ],
  ...['tag', 'budget', 'branch', 'decay', 'decay_type', 'branches', 'last_branch'],
];
/** The machine that runs a command fills in these two. */
const PATHS = { checkpoint: '', out: '' };

/** The templates of a decay or a stage. `key` is what its command is called. */
export function checkDecay(trainer: CommandTrainer, given: TemplateValues, key = 'decay'): void {
  const values = { ...given, ...PATHS };
  checkTemplates(key, trainer.decay, values);
  checkTemplates('final_checkpoint', [trainer.finalCheckpoint], values);
  checkTemplates('logs', [trainer.logs], values);
  const { loss, params, tokens, valBySource = {}, scores = {} } = trainer;
  const sources = [{ loss, params, tokens }, valBySource, scores].flatMap((each) => Object.entries(each));
  for (const [name, source] of sources) if (isMetricSource(source)) checkMetricSource(name, source, values);
}

/** In a folder that two jobs share, one would take the other's loss. Each of `jobs` has the values of a trunk or of a branch. */
export function checkLogFolders({ logs, trunkLogs }: CommandTrainer, jobs: TemplateValues[]): void {
  const taken = new Set<string>();
  for (const values of jobs) {
    const [key, template, name] = 'tag' in values ? ['logs', logs, 'tag'] : ['trunk_logs', trunkLogs, 'run'];
    if (template === undefined) continue;
    if (template.includes('*')) {
      const hint = 'Name the folder above it. Logs are found at any depth.';
      throw refusal('bad-template', `The trainer's "${key}" has a *.`, hint);
    }
    const folder = fillTemplate(template, { ...values, ...PATHS, out: `{out of ${String(values[name])}}` });
    if (taken.has(folder))
      throw refusal(
        'bad-template',
        `The trainer's "${key}" is the same for two jobs.`,
        `Put {${name}} into it.`,
      );
    taken.add(folder);
  }
}

/**
 * Refuses what cannot work, and returns notes on what may surprise. It takes the values of each trunk's templates and of
 * one branch's, and the names of all the user's variables.
 */
export function checkTrainer(
  trainer: CommandTrainer,
  trunks: TemplateValues[],
  branch: TemplateValues,
  variables: string[],
): string[] {
  const badTemplate = (message: string, hint: string) => refusal('bad-template', message, hint);
  const taken = variables.find((name) => BUILT_IN.includes(name));
  if (taken) throw badTemplate(`The sweep itself sets {${taken}}.`, 'Give the variable another name.');

  const runs = trunks.map((values) => ({ ...values, out: values.run }));
  const ofTrunk = withBranchPoints(runs[0], [1]);
  checkTemplates('checkpoint', [trainer.checkpoint], { ...runs[0], branch: 1 });
  checkDecay(trainer, branch);
  checkTemplates('trunk', trainer.trunk, ofTrunk);
  checkTemplates('trunk_logs', [trainer.trunkLogs], runs[0]);
  checkTemplates('trunk_resume', trainer.trunkResume, { ...ofTrunk, ...PATHS, branch: 1 });
  if (!usesPlaceholder([trainer.checkpoint], 'branch')) {
    const hint = 'Put {branch} where the name has the epoch or step, as in epoch_{branch:03}.ckpt.';
    throw badTemplate('The checkpoint pattern is the same for every branch.', hint);
  }
  if (
    new Set(runs.map((run) => fillTemplate(trainer.checkpoint, { ...run, branch: 1 }))).size < runs.length
  ) {
    const hint = 'Put {run} into it, which is the name of the trunk.';
    throw badTemplate('The checkpoint pattern is the same for two trunks.', hint);
  }
  const sizes = [...new Set(trunks.map(({ setting }) => String(setting)))];
  checkParameterCounts(trainer, sizes);

  const unknown = [
    !trainer.loss && 'the final loss',
    !trainer.params && sizes.length > 1 && 'the parameters',
    !trainer.tokens && trunks[0].unit !== 'tokens' && 'the tokens',
  ]
    .filter(Boolean)
    .join(' or ');
  const notes = unknown
    ? [`The trainer does not say where to read ${unknown}, so the sweep runs without a fit.`]
    : [];
  if (!usesPlaceholder(trainer.decay, 'checkpoint'))
    notes.push('The decay command has no {checkpoint}, so it must find the branch checkpoint itself.');
  return notes;
}
