/** Whole commands on a GPU: the time to a first step, and nanoGPT's Shakespeare run. */
import path from 'node:path';
import { median } from '../../core/system/statistics.ts';
import { formatLoss } from '../../core/system/units.ts';
import { presetSettings } from '../../core/train/settings/presets.ts';
import type { Summary } from '../../core/train/worker/summary.ts';
import { rounded, scratch, secondsToFirstStep, startAnnealIn } from '../harness.ts';
import { flagsOnGpu, textWith } from './inputs.ts';

export async function benchStart(rounds: number): Promise<void> {
  const workspace = path.join(scratch, 'start');
  const flags = flagsOnGpu(textWith(65), {});
  const seconds = [];
  for (let round = 0; round <= rounds; round++)
    seconds.push(await secondsToFirstStep(workspace, path.join(scratch, `start-${round}`), flags));
  const [first, ...cached] = seconds;
  console.log(
    `From the command to the default model's first step: ${rounded(first)} s in a new workspace, with the self-check and the compiler. ` +
      `With the program cached: ${cached.map(rounded).join(', ')} s, whose median is ${rounded(median(cached) / 5)} times the target of 5 s.\n`,
  );
}

export async function benchShakespeare(text: string, steps?: number): Promise<void> {
  const settings = presetSettings('nanogpt-gpu');
  const flags = flagsOnGpu(text, { ...settings, steps: steps ?? settings.steps });
  const rows = [];
  for (const workspace of ['new', 'with the program cached']) {
    const began = performance.now();
    const { stdout } = await startAnnealIn(path.join(scratch, 'shakespeare'), 'train', ...flags);
    const { best_val, best_step, total_steps } = JSON.parse(stdout) as Summary;
    const seconds = rounded((performance.now() - began) / 1000);
    rows.push({
      workspace,
      steps: total_steps,
      seconds,
      'best validation loss': formatLoss(best_val),
      'at step': best_step,
    });
  }
  console.log(
    "nanoGPT's Shakespeare run, from its command to its end. The targets are 1.48, and 60 s on an H100.",
  );
  console.table(rows);
}
