/** The run form's content. It outlives the screen, so that looking elsewhere loses nothing. */
import type { InstallProgress } from '../../../core/engine/install.ts';
import type { RunRow } from '../../../core/train/catalog.ts';
import { PRESETS, type Preset } from '../../../core/train/presets.ts';
import type { TrainTask } from '../../../core/train/run-files.ts';
import type { RunRequest } from '../../../core/train/settings-schema.ts';
import {
  ARCHITECTURE,
  FIELDS,
  hasDefault,
  SETTING_NAMES,
  type SettingName,
  type Settings,
} from '../../../core/train/settings.ts';
import { router, routes } from '../../lib/router.svelte.ts';
import { Task } from '../../lib/task.svelte.ts';

type Texts = Record<SettingName, string>;

/** A setting whose default follows from others is left blank while it has that value, so that it keeps following. */
function textsOf(given: Partial<Settings>): Texts {
  const text = (name: SettingName) => {
    const follows = FIELDS[name].default === undefined && hasDefault(given, name);
    return follows ? '' : String(given[name] ?? FIELDS[name].default ?? '');
  };
  return Object.fromEntries(SETTING_NAMES.map((name) => [name, text(name)])) as Texts;
}

function unique(paths: string[]): string[] {
  return paths.filter((path, index) => paths.indexOf(path) === index);
}

class Draft {
  /** Kept here, because a first start installs the runtime, and the user may look around meanwhile. */
  readonly starting = new Task<void, InstallProgress>();
  data = $state<string[]>([]);
  field = $state('');
  encoding = $state('');
  name = $state('');
  out = $state('');
  initFrom = $state('');
  /** As typed. A blank one takes its default. */
  texts = $state(textsOf(PRESETS[0].settings));

  readonly settings: Partial<Settings> = $derived(
    Object.fromEntries(
      SETTING_NAMES.filter(
        (name) => this.texts[name].trim() && this.applies(name) && !this.isInherited(name),
      ).map((name) => [name, FIELDS[name].choices ? this.texts[name] : Number(this.texts[name])]),
    ),
  );

  readonly text = $derived({
    data: [...this.data],
    field: this.field || undefined,
    encoding: this.encoding.trim() || undefined,
  });

  readonly request: RunRequest = $derived({
    ...this.text,
    settings: this.settings,
    name: this.name.trim() || undefined,
    out: this.out.trim() || undefined,
    initFrom: this.initFrom || undefined,
  });

  applies(name: SettingName): boolean {
    if (name === 'vocabSize') return this.texts.tokenizer === 'bpe' && !this.initFrom;
    return !['decayType', 'decayRatio', 'minDecay'].includes(name) || this.texts.schedule === 'wsd';
  }

  isInherited(name: SettingName): boolean {
    return this.initFrom !== '' && (ARCHITECTURE as readonly string[]).includes(name);
  }

  /** A preset says what to train, not where. */
  private presetTexts({ settings }: Preset): Texts {
    return { ...textsOf(settings), engine: this.texts.engine, device: this.texts.device };
  }

  matches(preset: Preset): boolean {
    return JSON.stringify(this.presetTexts(preset)) === JSON.stringify(this.texts);
  }

  usePreset(preset: Preset): void {
    this.texts = this.presetTexts(preset);
  }

  /** After a start, the next form keeps the settings, and nothing that belonged to that one run. */
  forgetRun(): void {
    this.data = [];
    this.field = this.encoding = this.name = this.out = this.initFrom = '';
  }

  addText(paths: string[]): void {
    this.data = unique([...this.data, ...paths]);
  }

  private open(
    task: Pick<TrainTask, 'data' | 'field' | 'encoding'>,
    settings: Partial<Settings>,
    name = '',
    initFrom = '',
  ): void {
    this.data = [...task.data];
    this.field = task.field ?? '';
    this.encoding = task.encoding ?? '';
    this.texts = textsOf(settings);
    this.name = name.slice(0, 200);
    this.out = '';
    this.initFrom = initFrom;
    this.starting.problem = undefined;
    router.go(routes.newRun);
  }

  openOn(data: string[]): void {
    this.open({ data }, PRESETS[0].settings);
  }

  openClone({ name, folder }: RunRow, task: TrainTask): void {
    // The run's own copy, since the checkpoint that it started from may be gone.
    this.open(task, task.settings, `${name} copy`, task.initFrom && `${folder}/init`);
  }

  openContinuation({ name }: RunRow, task: TrainTask, checkpoint: string): void {
    this.open(task, task.settings, `${name} continued`, checkpoint);
  }

  openFineTune(checkpoint: string, blockSize: number): void {
    this.open({ data: [] }, { steps: 500, batchSize: 16, blockSize }, '', checkpoint);
  }
}

export const draft = new Draft();
