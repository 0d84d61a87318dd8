/** The part of a run's plan that depends on the hardware. */
import { chooseLayout, type Hardware } from '../engines/choose-layout.ts';
import { ENGINES } from '../engines/registry.ts';
import { networkOf, withContext } from '../models/registry.ts';
import type { RunPlan } from './plan.ts';
import { checkMemory } from './run/setup.ts';
import { FIELDS, tokenizerPath } from './settings/settings.ts';

/** For the estimate of memory, an A100's kind. The worker finds out what the card really is. */
const EXPECTED_CARD = { capability: 8 };

/** It reads no file, so it can be tried for each GPU. */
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
