/** The run form's content. It outlives the screen, so that looking elsewhere loses nothing. */
import type { RunRow } from '../../../core/train/catalog.ts';
import type { TrainTask } from '../../../core/train/run/files.ts';
import { PRESETS, type Preset } from '../../../core/train/settings/presets.ts';
import type { RunRequest } from '../../../core/train/settings/schema.ts';
import { textsOf, TrainingForm, type Texts } from '../../components/training/form.svelte.ts';
import { router, routes } from '../../lib/router.svelte.ts';

class Draft extends TrainingForm {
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

  private open(request: RunRequest): void {
    this.fill(request);
    router.go(routes.newRun);
  }

  openOn(data: string[]): void {
    this.open({ data, settings: PRESETS[0].settings });
  }

  openClone({ name, folder }: RunRow, task: TrainTask): void {
    // The run's own copy, since the checkpoint that it started from may be gone.
    this.open({ ...task, name: `${name} copy`, initFrom: task.initFrom && `${folder}/init` });
  }

  openContinuation({ name }: RunRow, task: TrainTask, checkpoint: string): void {
    this.open({ ...task, name: `${name} continued`, initFrom: checkpoint });
  }

  openFineTune(checkpoint: string, blockSize: number): void {
    this.open({ data: [], settings: { steps: 500, batchSize: 16, blockSize }, initFrom: checkpoint });
  }
}

export const draft = new Draft();
