/** Reads the text of a sweep's trunks, decays and stages, once for each that differs, and collects the lists to store. */
import { findText, selectTextLike } from '../data/selection.ts';
import type { Hardware } from '../engines/choose-layout.ts';
import { requireRecord } from '../formats/json-file.ts';
import { refusal } from '../system/errors.ts';
import { planRun, type RemoteTextInfo, type RunPlan } from '../train/plan.ts';
import { SOURCES_FORMAT, type RunSources } from '../train/run/files.ts';
import type { TrainingText } from '../train/settings/schema.ts';
import type { Settings } from '../train/settings/settings.ts';
import { ONE_STEP } from './built-in-jobs.ts';
import { changeLabel, fingerprint } from './design/changes.ts';
import { textKey } from './design/runs.ts';
import type { Decay, Stage, Trunk } from './design/schema.ts';
import {
  startOfTrunk,
  textOfDecay,
  textOfStage,
  textOfTrunk,
  type JobText,
  type SharedInputs,
} from './inputs.ts';

/** What a server has said of each text, by its `textKey`. */
export type RemoteTexts = Record<string, RemoteTextInfo>;

/** The plan of one step does not depend on these. */
const UNPLANNED = [
  'lr',
  'minLr',
  'warmup',
  'weightDecay',
  'beta2',
  'momentum',
  'decayRatio',
  'minDecay',
  'decayType',
];

export class InputPlanner {
  /** The lists of files that the sweep lacks, by their names among its inputs. */
  readonly sources = new Map<string, RunSources>();
  readonly notes: string[] = [];
  /** Added to the alphabet of every text. */
  characters?: string;
  /** Whether every seed holds out the files that the checkpoint's own did. */
  keepsSplit = false;
  private readonly plans = new Map<string, ReturnType<typeof planRun>>();
  private readonly shared: SharedInputs;
  private readonly storedInput: (name: string) => string | null;
  private readonly hardware: Hardware;
  private readonly texts?: RemoteTexts;

  /** `storedInput` gives the path of an input that the sweep has already. */
  constructor(
    shared: SharedInputs,
    storedInput: (name: string) => string | null,
    hardware: Hardware,
    texts?: RemoteTexts,
  ) {
    [this.shared, this.storedInput, this.hardware, this.texts] = [shared, storedInput, hardware, texts];
  }

  /** What a character-level tokenizer would have to know for this text, and whether all of it was read. */
  charactersOf(
    trunk: Trunk,
    text: TrainingText,
    settings: Settings,
  ): { alphabet: string[]; exact: boolean } | null {
    const { alphabet, exact } = this.plan(trunk, text, settings).plan.corpus;
    return alphabet ? { alphabet, exact } : null;
  }

  /** The sweep's own copy, once it has one. */
  checkpointOf(trunk: Pick<Trunk, 'values'>): string | undefined {
    const start = startOfTrunk(this.shared, trunk);
    return start ? (this.storedInput(start.input) ?? start.from) : undefined;
  }

  private plan(trunk: Pick<Trunk, 'values'>, text: TrainingText, settings: Partial<Settings>) {
    const { characters, keepsSplit } = this;
    const seed = keepsSplit ? undefined : settings.seed;
    const request = {
      ...text,
      characters,
      initFrom: this.checkpointOf(trunk),
      settings: { ...settings, seed, ...ONE_STEP },
    };
    const key = fingerprint([
      text,
      request.initFrom,
      characters,
      Object.entries(request.settings).filter(([name]) => !UNPLANNED.includes(name)),
    ]);
    const planned = this.plans.get(key) ?? planRun(request, this.hardware, this.texts?.[textKey(text)]);
    this.plans.set(key, planned);
    return planned;
  }

  private planJob(trunk: Trunk, { text, input }: JobText, settings: Settings): RunPlan {
    const { plan, sources } = this.plan(trunk, text, settings);
    if (!this.storedInput(input) && !this.sources.has(input)) this.sources.set(input, sources);
    return plan;
  }

  planShared(settings: Partial<Settings>): RunPlan {
    return this.plan({}, this.shared, settings).plan;
  }

  planTrunk(trunk: Trunk, settings: Settings): RunPlan {
    return this.planJob(trunk, textOfTrunk(this.shared, trunk), settings);
  }

  planDecay(trunk: Trunk, settings: Settings, decay: Decay): void {
    const own = textOfDecay(this.shared, trunk, decay);
    const before = textOfTrunk(this.shared, trunk);
    if (fingerprint(own) === fingerprint(before)) return;
    const note = (text: string) => this.notes.push(`In ${changeLabel('decay', decay)}: ${text}`);
    if (!own.isValidatedLikeTrunk) {
      const { notes } = this.planJob(trunk, own, settings);
      if (own.input !== before.input) notes.forEach(note);
      return;
    }
    this.plan(trunk, own.text, settings);
    const stored = this.storedInput(before.input);
    const ofTrunk = stored
      ? requireRecord(stored, SOURCES_FORMAT)
      : (this.sources.get(before.input) as RunSources);
    const files = selectTextLike(this.texts?.[textKey(own.text)].found ?? findText(own.text), ofTrunk);
    if (!this.storedInput(own.input)) this.sources.set(own.input, { ...ofTrunk, ...files });
    files.notes.forEach(note);
    if (decay.data?.some((path) => !before.text.data.includes(path)))
      this.notes.push(
        'Every decay is validated on what the trunk holds out. For a loss on the new text too, give some of each text as {setting:valData}.',
      );
  }

  hasStage(trunk: Trunk, stage: Stage): boolean {
    return this.storedInput(textOfStage(this.shared, trunk, stage).input) !== null;
  }

  planStage(trunk: Trunk, ofTrunk: Settings, stage: Stage, settings: Settings): RunPlan {
    if (!this.checkpointOf(trunk) && settings.blockSize > ofTrunk.blockSize)
      throw refusal(
        'checkpoint-mismatch',
        `block_size is ${settings.blockSize}, and the model has a context of ${ofTrunk.blockSize}.`,
        'Use that or less.',
      );
    const own = textOfStage(this.shared, trunk, stage);
    const plan = this.planJob(trunk, own, settings);
    if (own.input !== textOfTrunk(this.shared, trunk).input)
      this.notes.push(...plan.notes.map((note) => `In ${changeLabel('stage', stage)}: ${note}`));
    return plan;
  }
}
