/** Checks a request against its files and the machine, and works out what the run will be. It writes nothing. */
import { previewCorpus, type CorpusPreview } from '../data/preview.ts';
import { findText, selectText, type FoundText, type SelectedText } from '../data/selection.ts';
import type { TokenizerChoice } from '../data/tokenize.ts';
import { wholeTokenizerJson } from '../data/tokenizers/tokenizer-file.ts';
import { chooseLayout, type Hardware } from '../engines/choose-layout.ts';
import type { Layout } from '../engines/interface/layout.ts';
import { ENGINES } from '../engines/registry.ts';
import { defaultContext, defaultContextNotes } from '../infer/windows.ts';
import { checkFolderIsFree } from '../jobs/store/create.ts';
import { openCheckpoint, type Checkpoint } from '../models/checkpoint.ts';
import { networkOf, parameterCount, withContext, type ModelConfig } from '../models/registry.ts';
import { refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { readState, type SavedState } from './run/checkpoints.ts';
import { RUN_OUTPUTS, type RunSources } from './run/files.ts';
import { sourceUses, type SourceUse } from './run/mixture.ts';
import { checkMemory, deriveSetup } from './run/setup.ts';
import {
  choiceFromJson,
  choiceToJson,
  hasSameTokens,
  readNamedTokenizer,
  tokenizerChoice,
  type ChoiceJson,
} from './run/tokenizer-choice.ts';
import { checkpointTokens } from './run/tokens.ts';
import type { Schedule } from './settings/schedule.ts';
import { textPaths, type RunRequest, type TrainingText } from './settings/schema.ts';
import {
  ARCHITECTURE_SETTINGS,
  FIELDS,
  requireValidSettings,
  tokenizerPath,
  withDefaults,
  type Settings,
} from './settings/settings.ts';

export interface RunPlan {
  settings: Settings;
  /** The folder that `initFrom` led to. */
  initFolder: string | null;
  /** The seed that it was trained with. */
  initSeed: number | null;
  /** The tokens that it has trained on. Null if that is not known. */
  startTokens: number | null;
  initNotes: string[];
  config: ModelConfig;
  corpus: CorpusPreview;
  filesTrain: number;
  filesVal: number;
  /** Whether the seed decides which files validate. */
  isSplitBySeed: boolean;
  parameters: number;
  schedule: Schedule;
  /** How many tokens the run will see, and how many times the training text that is. */
  tokensSeen: number;
  epochs: number;
  /** The same for each path of the text. */
  uses: SourceUse[];
  layout: Layout;
  memoryBytes: number;
  /** On the text. The worker finds these again, from all of it. */
  notes: string[];
  /** On the request. */
  advice: string[];
}

/** For the estimate of memory, an A100's kind. The worker finds out what the card really is. */
const EXPECTED_CARD = { capability: 8 };

/** The architecture comes from the checkpoint. Settings that contradict it are refused, not ignored. */
export function inherit(
  given: Partial<Settings>,
  { config, tokenizer, dropout, folder }: Checkpoint,
  saved: SavedState | null,
): Partial<Settings> {
  const { nLayer, nHead, nEmbd, blockSize, vocabSize } = config;
  const { min = 0, max = Infinity } = FIELDS.vocabSize.rule ?? {};
  const named = tokenizerPath(given);
  if (named && hasSameTokens(readNamedTokenizer(named), tokenizer))
    given = { ...given, tokenizer: undefined };
  const groups = networkOf(config).cache.heads;
  const fixed = {
    arch: config.architecture,
    nLayer,
    nHead,
    nKvHead: groups === nHead && !given.nKvHead ? 0 : groups,
    nEmbd,
    tokenizer: tokenizer.kind,
    vocabSize: tokenizer.kind === 'bpe' && vocabSize >= min && vocabSize <= max ? vocabSize : given.vocabSize,
  };
  const contradicted = ARCHITECTURE_SETTINGS.find(
    (name) => given[name] !== undefined && given[name] !== fixed[name],
  );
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
    blockSize: given.blockSize ?? defaultContext(config),
    dropout: given.dropout ?? dropout,
    optimizer: given.optimizer ?? saved?.optimizer,
    seed: given.seed ?? saved?.seed,
  };
}

function optimizerNotes(saved: SavedState | null, { optimizer }: Settings): string[] {
  return saved && saved.optimizer !== optimizer
    ? [`The checkpoint was trained with ${saved.optimizer}, so ${optimizer} starts with no state.`]
    : [];
}

/** The form plans again at every keystroke, and most keystrokes leave the corpus as it was. */
let lastPreview: { key: string; corpus: CorpusPreview } | undefined;

function preview(files: SelectedText, choice: TokenizerChoice): CorpusPreview {
  const times = [...files.train, ...files.val].map((source) => statIfPresent(source.path)?.ctimeMs);
  const key = JSON.stringify([files, times, choiceToJson(choice)]);
  if (lastPreview?.key !== key) lastPreview = { key, corpus: previewCorpus(files, choice) };
  return lastPreview.corpus;
}

/** A request's settings in full: those that are given, then its checkpoint's, then the defaults. */
export function resolveSettings(request: Pick<RunRequest, 'settings' | 'initFrom'>) {
  const init = request.initFrom ? openCheckpoint(request.initFrom) : null;
  const saved = init && readState(init.folder);
  const given = init ? inherit(request.settings, init, saved) : request.settings;
  requireValidSettings(given, init !== null);
  const named = tokenizerPath(given);
  const tokenizer =
    named === undefined ? undefined : JSON.stringify(wholeTokenizerJson(readNamedTokenizer(named)));
  return { settings: withDefaults(given), init, saved, tokenizer };
}

/** Works out the part of a plan that depends on the hardware. It reads no file, so it can be tried for each GPU. */
export function planForHardware(
  plan: Omit<RunPlan, 'layout' | 'memoryBytes' | 'advice'>,
  hardware: Hardware,
): RunPlan {
  const { settings, initSeed } = plan;
  const engine = ENGINES[hardware.engine];
  const network = networkOf(withContext(plan.config, settings.blockSize));
  const [method] = engine.methods(settings, network, hardware.device === 'gpu' ? EXPECTED_CARD : null);
  const workload = { network, sequences: settings.batchSize, length: settings.blockSize, method };
  const layout = chooseLayout(workload, hardware, settings.microBatch || Infinity);
  const advice = [...plan.initNotes];
  if (initSeed !== null && initSeed !== settings.seed && plan.isSplitBySeed) {
    advice.push(
      `The checkpoint was trained with the seed ${initSeed}. If this is the same text, the validation files of the seed ${settings.seed} may be ones that it has trained on.`,
    );
  }
  if (settings.tokenizer === 'char' && settings.vocabSize !== FIELDS.vocabSize.default)
    advice.push('{setting:vocabSize} has no effect on characters. It applies with {setting:tokenizer=bpe}.');
  if (tokenizerPath(settings) && settings.vocabSize !== FIELDS.vocabSize.default)
    advice.push(
      '{setting:vocabSize} has no effect on a tokenizer that is given. It applies with {setting:tokenizer=bpe}.',
    );
  if (settings.newSchedule && plan.initFolder === null)
    advice.push('{setting:newSchedule} has no effect on a new model. It applies with {setting:initFrom}.');
  advice.push(...engine.idleSettings(settings, hardware.device));
  return { ...plan, layout, memoryBytes: checkMemory(workload, layout, hardware), advice };
}

/** `text` is given for text that lies on a server. */
export function planRun(request: RunRequest, hardware: Hardware, text?: RemoteTextInfo) {
  const { settings, init, saved, tokenizer } = resolveSettings(request);
  if (request.data.length === 0)
    throw refusal('no-data', 'No text is given.', 'Name files or folders with {setting:data}.');
  if (request.out && textPaths(request).includes(request.out)) {
    const hint = 'Choose another {setting:out}. A new folder inside it will do.';
    throw refusal('out-taken', `${request.out} is the text itself.`, hint);
  }
  if (request.out) checkFolderIsFree(request.out, RUN_OUTPUTS);

  const files = selectText(text?.found ?? findText(request), settings.seed);
  const sources: RunSources = { ...files, isMixed: files.isMixed ?? false, tokenizer };
  const corpus = text?.corpus ?? preview(files, tokenizerChoice(settings, init, tokenizer));
  const startStep = saved?.step ?? 0;
  const { config, schedule, notes } = deriveSetup(settings, init, startStep, corpus, {
    ...files,
    mix: request.mix,
  });
  const contextNotes =
    init && request.settings.blockSize === undefined ? defaultContextNotes(init.config) : [];
  const tokensSeen = (schedule.totalSteps - startStep) * settings.batchSize * settings.blockSize;
  const plan = {
    settings,
    initFolder: init?.folder ?? null,
    initSeed: saved?.seed ?? null,
    startTokens: init ? checkpointTokens(init.folder) : 0,
    initNotes: init ? [...init.notes, ...contextNotes, ...optimizerNotes(saved, settings)] : [],
    config,
    corpus,
    filesTrain: sources.train.length,
    filesVal: sources.val.length,
    isSplitBySeed: sources.isSplitBySeed,
    parameters: parameterCount(config),
    schedule,
    tokensSeen,
    epochs: tokensSeen / corpus.tokensTrain,
    uses: sourceUses(corpus.sources.train, request.mix, tokensSeen),
    notes: [...files.notes, ...corpus.notes, ...notes],
  };
  return { plan: planForHardware(plan, hardware), sources };
}

export interface TextQuery extends TrainingText {
  seed: number;
  choice: ChoiceJson;
}

/** What a plan needs to know of a text that lies on a server. */
export interface RemoteTextInfo {
  found: FoundText;
  corpus: CorpusPreview;
}

/** It runs on that server. */
export function describeRemoteText(query: TextQuery): RemoteTextInfo {
  const found = findText(query);
  const corpus = previewCorpus(selectText(found, query.seed), choiceFromJson(query.choice));
  // The text may not leave the server, so not even its start does.
  return { found, corpus: { ...corpus, excerpt: '' } };
}
