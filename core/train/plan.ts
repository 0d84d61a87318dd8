/** Checks a request against its files and the machine, and works out what the run will be. It writes nothing. */
import { previewCorpus, type CorpusPreview } from '../data/preview.ts';
import { collectSources } from '../data/sources.ts';
import { splitFiles } from '../data/split.ts';
import { chooseLayout, type Hardware } from '../engines/choose-layout.ts';
import type { Layout } from '../engines/interface/layout.ts';
import { ENGINES } from '../engines/registry.ts';
import { checkFolderIsFree } from '../jobs/store/create.ts';
import { openCheckpoint, type Checkpoint } from '../models/checkpoint.ts';
import { parameterCount } from '../models/registry.ts';
import { refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { readState } from './run/checkpoints.ts';
import { RUN_OUTPUTS, type RunSources } from './run/files.ts';
import { checkMemory, drawBlueprint, tokenizerChoice } from './run/setup.ts';
import type { Schedule } from './settings/schedule.ts';
import type { RunRequest } from './settings/schema.ts';
import { ARCHITECTURE, FIELDS, requireSound, withDefaults, type Settings } from './settings/settings.ts';
import type { TextFacts } from './text-facts.ts';

export interface RunPlan {
  settings: Settings;
  /** The folder that `initFrom` led to. */
  initFolder: string | null;
  corpus: CorpusPreview;
  filesTrain: number;
  filesVal: number;
  parameters: number;
  schedule: Schedule;
  /** How many tokens the run will see, and how many times the training text that is. */
  tokensSeen: number;
  epochs: number;
  layout: Layout;
  memoryBytes: number;
  /** On the text. The worker finds these again, from all of it. */
  notes: string[];
  /** On the request. */
  advice: string[];
}

/** For the estimate of memory, an A100's kind. The worker finds out what the card really is. */
const EXPECTED_CARD = { capability: 8 };

/** The architecture comes from the checkpoint. Flags that contradict it are refused, not ignored. */
function inherit(
  given: Partial<Settings>,
  { config, tokenizer, dropout, folder }: Checkpoint,
  seed: number | undefined,
): Partial<Settings> {
  const { nLayer, nHead, nEmbd, blockSize, vocabSize } = config;
  const fixed = {
    nLayer,
    nHead,
    nEmbd,
    tokenizer: tokenizer.kind,
    vocabSize: tokenizer.kind === 'bpe' ? vocabSize : given.vocabSize,
  };
  const contradicted = ARCHITECTURE.find((name) => given[name] !== undefined && given[name] !== fixed[name]);
  const name = contradicted ?? ((given.blockSize ?? 0) > blockSize ? 'blockSize' : null);
  if (name) {
    throw refusal(
      'checkpoint-mismatch',
      `{setting:${name}} ${given[name]} does not match the checkpoint in ${folder}, which has ${{ ...fixed, blockSize }[name]}.`,
      `Leave {setting:${name}} out to use the checkpoint's, or leave {setting:initFrom} out to train a new model.`,
    );
  }
  return {
    ...given,
    ...fixed,
    blockSize: given.blockSize ?? blockSize,
    dropout: given.dropout ?? dropout,
    seed: given.seed ?? seed,
  };
}

/** The form plans again at every keystroke, and most keystrokes leave the corpus as it was. */
let lastPreview: { key: string; corpus: CorpusPreview } | undefined;

function preview(sources: RunSources, settings: Settings, init: Checkpoint | null): CorpusPreview {
  const choice = tokenizerChoice(settings, init);
  const times = [...sources.train, ...sources.val].map((source) => statIfPresent(source.path)?.ctimeMs);
  const key = JSON.stringify([sources.train, sources.val, times, init ? init.tokenizer.toJson() : choice]);
  if (lastPreview?.key !== key) lastPreview = { key, corpus: previewCorpus(sources, choice) };
  return lastPreview.corpus;
}

/** `text` is given for text that lies on a server. */
export function planRun(
  request: RunRequest,
  hardware: Hardware,
  text?: TextFacts,
): { plan: RunPlan; sources: RunSources } {
  const init = request.initFrom ? openCheckpoint(request.initFrom) : null;
  const saved = init && readState(init.folder);
  const given = init ? inherit(request.settings, init, saved?.seed) : request.settings;
  requireSound(given);
  if (request.data.length === 0)
    throw refusal('no-data', 'No text is given.', 'Name files or folders with {setting:data}.');
  if (request.out && request.data.includes(request.out)) {
    throw refusal(
      'out-taken',
      `${request.out} is the text itself.`,
      'Choose another {setting:out}. A new folder inside it will do.',
    );
  }
  if (request.out) checkFolderIsFree(request.out, RUN_OUTPUTS);

  const settings = withDefaults(given);
  const found = text?.found ?? collectSources(request.data, request);
  const sources = { ...splitFiles(found.sources, settings.seed), skipped: found.skipped };
  const corpus = text?.corpus ?? preview(sources, settings, init);
  const startStep = saved?.step ?? 0;
  const { config, schedule, notes, ...blueprint } = drawBlueprint(settings, init, startStep, corpus);
  const engine = ENGINES[hardware.engine];
  const card = hardware.device === 'gpu' ? EXPECTED_CARD : null;
  const workload = {
    ...blueprint.workload,
    method: engine.methods(settings, blueprint.workload.network, card)[0],
  };
  const layout = chooseLayout(workload, hardware, settings.microBatch || Infinity);
  const tokensSeen = (schedule.totalSteps - startStep) * settings.batchSize * settings.blockSize;
  const advice: string[] = [];
  if (saved && saved.seed !== settings.seed && sources.val.length > 0) {
    advice.push(
      `The checkpoint was trained with the seed ${saved.seed}. If this is the same text, the validation files of the seed ${settings.seed} may be ones that it has trained on.`,
    );
  }
  if (settings.tokenizer === 'char' && settings.vocabSize !== FIELDS.vocabSize.default) {
    advice.push('{setting:vocabSize} has no effect on characters. It applies with {setting:tokenizer=bpe}.');
  }
  advice.push(...engine.idleSettings(settings, hardware.device));
  const plan = {
    settings,
    initFolder: init?.folder ?? null,
    corpus,
    filesTrain: sources.train.length,
    filesVal: sources.val.length,
    parameters: parameterCount(config),
    schedule,
    tokensSeen,
    epochs: tokensSeen / corpus.tokensTrain,
    layout,
    memoryBytes: checkMemory(workload, layout, hardware),
    notes: [...corpus.notes, ...notes],
    advice,
  };
  return { plan, sources };
}
