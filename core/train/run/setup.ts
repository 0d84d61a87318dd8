/** The rules that turn settings and a corpus into a model and a schedule. The planner and the worker share them. */
import type { CorpusCounts } from '../../data/preview.ts';
import { estimateMemory, type Hardware } from '../../engines/choose-layout.ts';
import type { Layout, Workload } from '../../engines/interface/layout.ts';
import { ENGINES } from '../../engines/registry.ts';
import type { Checkpoint } from '../../models/checkpoint.ts';
import { freshConfig, networkOf, withContext, type ModelConfig } from '../../models/registry.ts';
import { totalSize } from '../../nn/network.ts';
import { refusal } from '../../system/errors.ts';
import { formatBytes, formatCompact, plural } from '../../system/units.ts';
import { makeSchedule, type Schedule } from '../settings/schedule.ts';
import type { Settings } from '../settings/settings.ts';
import type { RunSources } from './files.ts';

export interface RunSetup {
  config: ModelConfig;
  workload: Workload;
  schedule: Schedule;
  notes: string[];
}

/** What the rules need to know of how the text was chosen. */
type Selection = Pick<RunSources, 'isValidationGiven' | 'isSplitBySeed'> & { mix?: number[] };

/** A source that windows are drawn from by itself must hold one. */
function checkSources(
  { sources }: CorpusCounts,
  { mix, isValidationGiven }: Selection,
  blockSize: number,
): void {
  const drawn = sources.train.filter((_, at) => mix?.[at]);
  const short = [...drawn, ...(isValidationGiven ? sources.val : [])].find(
    ({ tokens }) => tokens <= blockSize,
  );
  if (!short) return;
  const isDrawn = drawn.includes(short);
  const shorter = short.tokens > 1 ? `, or lower {setting:blockSize} to ${short.tokens - 1} or less` : '';
  throw refusal(
    'corpus-too-short',
    `The source ${short.name} of {setting:${isDrawn ? 'data' : 'valData'}} is too short: it has ${plural(short.tokens, 'token')}${isDrawn ? ' to train on' : ''}, and one window needs ${blockSize + 1}.`,
    `Give it more text, leave it out${shorter}.`,
  );
}

/** The split is by file, so files of very different sizes can leave either side with almost nothing. */
function lopsidedSplit(tokensTrain: number, tokensVal: number): string[] {
  const share = tokensVal / (tokensTrain + tokensVal);
  if (share > 0.01 && share < 0.35) return [];
  return [
    `The files held out for validation are ${Number((100 * share).toPrecision(3))} % of the text, which leaves ${plural(tokensTrain, 'token')} to train on. For an even tenth, join the files into one; another {setting:seed} holds out other files.`,
  ];
}

export function deriveSetup(
  settings: Settings,
  init: Checkpoint | null,
  startStep: number,
  corpus: CorpusCounts,
  selection: Selection,
  epochTokens = corpus.tokensTrain,
): RunSetup {
  const { blockSize, batchSize } = settings;
  const { vocabSize, tokensTrain, tokensVal } = corpus;
  if (tokensTrain === 0)
    throw refusal(
      'empty-corpus',
      'There is no text to train on: the files are empty, or nearly.',
      'Choose files with more text.',
    );
  if (tokensTrain < 2 * blockSize) {
    const shorter =
      tokensTrain >= 2 ? `, or lower {setting:blockSize} to ${Math.floor(tokensTrain / 2)} or less` : '';
    throw refusal(
      'corpus-too-short',
      `The training text is too short: it has ${plural(tokensTrain, 'token')}, and a context of ${blockSize} needs at least ${2 * blockSize}.`,
      `Add more text${shorter}.`,
    );
  }
  checkSources(corpus, selection, blockSize);
  const config = init
    ? { ...init.config, vocabSize: Math.max(init.config.vocabSize, vocabSize) }
    : freshConfig({ ...settings, vocabSize }, settings.arch);
  const short = corpus.sources.val.filter(({ tokens }) => tokens <= blockSize);
  const unvalidated =
    short.length === corpus.sources.val.length
      ? [
          `The validation text has ${plural(tokensVal, 'token')}, too few for one window of ${blockSize}. The run has no validation loss and no best checkpoint; add text or lower {setting:blockSize} to get them.`,
        ]
      : short.map(
          ({ name, tokens }) =>
            `${name} has no validation loss: its ${plural(tokens, 'token')} to validate on are too few for one window of ${blockSize}.`,
        );
  return {
    config,
    workload: { network: networkOf(withContext(config, blockSize)), sequences: batchSize, length: blockSize },
    schedule: makeSchedule(settings, startStep, epochTokens),
    notes:
      short.length === 0 && selection.isSplitBySeed ? lopsidedSplit(tokensTrain, tokensVal) : unvalidated,
  };
}

/** The estimated peak in bytes, or a refusal if the device has less. */
export function checkMemory(workload: Workload, layout: Layout, hardware: Hardware): number {
  const needed = estimateMemory(workload, layout, hardware);
  if (needed <= hardware.memoryBytes) return needed;
  const { engine, device, memoryBytes } = hardware;
  const isEngineLimit = memoryBytes === ENGINES[engine].memory(device).limit;
  // WebGPU does not tell a GPU's memory, so the machine's is the bound.
  const isGpus = device === 'gpu' && engine !== 'webgpu';
  const owner = isEngineLimit ? `the ${engine} engine can use` : `this ${isGpus ? 'GPU' : 'machine'} has`;
  throw refusal(
    'model-too-large',
    `The model is too large for memory: training its ${formatCompact(totalSize(workload.network.parameters))} parameters takes about ${formatBytes(needed)}, and ${owner} ${formatBytes(memoryBytes)}.`,
    'Lower {setting:nEmbd}, {setting:nLayer} or {setting:blockSize}.',
  );
}
