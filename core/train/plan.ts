/** Checks a request against its files and the machine, and works out what the run will be. It writes nothing. */
import { previewCorpus, type CorpusPreview } from '../data/preview.ts';
import { checkMix, findText, selectText, type FoundText, type SelectedText } from '../data/selection.ts';
import type { TokenizerChoice } from '../data/tokenize.ts';
import type { Hardware } from '../engines/choose-layout.ts';
import type { Layout } from '../engines/interface/layout.ts';
import { defaultContextNotes } from '../infer/windows.ts';
import { checkFolderIsFree } from '../jobs/store/create.ts';
import { parameterCount, type ModelConfig } from '../models/registry.ts';
import { refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { planForHardware } from './plan-hardware.ts';
import { resolveSettings } from './resolve-settings.ts';
import type { SavedState } from './run/checkpoints.ts';
import { RUN_OUTPUTS, type RunSources } from './run/files.ts';
import { sourceUses, type SourceUse } from './run/mixture.ts';
import { deriveSetup } from './run/setup.ts';
import { choiceFromJson, choiceToJson, tokenizerChoice, type ChoiceJson } from './run/tokenizer-choice.ts';
import { checkpointTokens } from './run/tokens.ts';
import type { Schedule } from './settings/schedule.ts';
import { textPaths, type RunRequest, type TrainingText } from './settings/schema.ts';
import type { Settings } from './settings/settings.ts';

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

/** `text` is given for text that lies on a server. */
export function planRun(
  request: RunRequest & Pick<RunSources, 'characters'>,
  hardware: Hardware,
  text?: RemoteTextInfo,
) {
  const { settings, init, saved, tokenizer } = resolveSettings(request);
  if (request.data.length === 0)
    throw refusal('no-data', 'No text is given.', 'Name files or folders with {setting:data}.');
  if (request.out && textPaths(request).includes(request.out)) {
    const hint = 'Choose another {setting:out}. A new folder inside it will do.';
    throw refusal('out-taken', `${request.out} is the text itself.`, hint);
  }
  if (request.out) checkFolderIsFree(request.out, RUN_OUTPUTS);

  checkMix(request);
  const files = selectText(text?.found ?? findText(request), settings.seed);
  const sources: RunSources = {
    ...files,
    isMixed: files.isMixed ?? false,
    tokenizer,
    characters: request.characters,
  };
  const corpus =
    text?.corpus ?? preview(files, tokenizerChoice(settings, init, tokenizer, request.characters));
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
