/** The run form's content. It outlives the screen, so that looking elsewhere loses nothing. */
import type { RunRow } from '../../../core/train/catalog.ts';
import type { TrainTask } from '../../../core/train/run/files.ts';
import { modernWarmup, PRESETS, type Preset } from '../../../core/train/settings/presets.ts';
import type { RunRequest } from '../../../core/train/settings/schema.ts';
import type { SettingName, Settings } from '../../../core/train/settings/settings.ts';
import { textsOf, TrainingForm, type Texts } from '../../components/training/form.svelte.ts';
import { call } from '../../lib/api.ts';
import { router, routes } from '../../lib/router.svelte.ts';
import { Task } from '../../lib/task.svelte.ts';

/** A run's set-up as a request, for the place where it ran. */
const requestOf = ({ remote }: RunRow, task: TrainTask): RunRequest => ({
  ...task,
  where: task.where ?? (remote?.server ? { server: remote.server } : { on: 'local' }),
});

class Draft extends TrainingForm {
  private readonly holding = new Task<void>();

  constructor() {
    super();
    this.usePreset(PRESETS[0]);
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

  /** The preset's warmup follows the length, until the user types one. */
  override type(name: SettingName, text: string): void {
    const follows = name === 'steps' && this.settings.warmup === modernWarmup(this.settings);
    super.type(name, text);
    if (follows) this.texts.warmup = String(modernWarmup(this.settings));
  }

  /** The checkpoint is held for as long as the form names it, since its run may go on saving newer ones. */
  override startFrom(checkpoint: string): void {
    super.startFrom(checkpoint);
    this.holding.cancel();
    if (!checkpoint) return;
    const emit = (held: string) => held === checkpoint || super.startFrom(held);
    void this.holding.run(({ signal }) => call('runs.hold', { checkpoint }, { signal, emit }));
  }

  private open(request: RunRequest): void {
    this.fill(request);
    router.go(routes.newRun);
  }

  openOn(data: string[]): void {
    this.open({ data, settings: PRESETS[0].settings });
  }

  openClone(run: RunRow, task: TrainTask): void {
    // The run's own copy, since the checkpoint that it started from may be gone.
    this.open({
      ...requestOf(run, task),
      name: `${run.name} copy`,
      initFrom: task.initFrom && `${run.folder}/init`,
    });
  }

  openContinuation(run: RunRow, task: TrainTask, checkpoint: string): void {
    const settings = { ...task.settings, newSchedule: false };
    this.open({ ...requestOf(run, task), settings, name: `${run.name} continued`, initFrom: checkpoint });
  }

  openFineTune(checkpoint: string, inherited: Partial<Settings>): void {
    const settings = { ...inherited, steps: 500, batchSize: 16, newSchedule: true };
    this.open({ data: [], settings, initFrom: checkpoint });
  }
}

export const draft = new Draft();
