/**
 * Compiles each preset's training, evaluation and sampling for cards that need not be here, as a run would, and sets the
 * planner's estimate of its memory beside the compiler's figure. It ends with status 1 if something is amiss.
 */
import { chooseLayout, estimateMemory, hardwareFor } from '../../core/engines/choose-layout.ts';
import { describeMethod } from '../../core/engines/interface/method.ts';
import { ENGINES } from '../../core/engines/registry.ts';
import { runtimeFiles, runtimeName } from '../../core/engines/runtime/runtime.ts';
import { measureWithoutDevice } from '../../core/engines/xla/pjrt/client.ts';
import { compilerFlags } from '../../core/engines/xla/pjrt/device.ts';
import { CUDA_OVERHEAD_BYTES, planMemory } from '../../core/engines/xla/pjrt/memory.ts';
import { openPlugin } from '../../core/engines/xla/pjrt/plugin.ts';
import { freshConfig, networkOf } from '../../core/models/registry.ts';
import { OPTIMIZERS } from '../../core/optim/registry.ts';
import { parseSize } from '../../core/sweep/design/axes.ts';
import { SWEEP_PRESETS } from '../../core/sweep/design/presets.ts';
import { PRESETS, presetSettings } from '../../core/train/settings/presets.ts';
import { withDefaults, type Settings } from '../../core/train/settings/settings.ts';
import { rounded } from '../harness.ts';
import { CARDS, topologyOf, type Card } from './cards.ts';

const GIB = 2 ** 30;
/** Those of Shakespeare's plays. */
const CHARACTERS = 65;
/** For the preset `gpt2`, where it has bf16. */
const MOST_FOR_GPT2 = 10 * GIB;
/** The planner's estimate over the compiler's figure. */
const [LOWEST, HIGHEST] = [0.8, 1.25];

const api = openPlugin(runtimeFiles(runtimeName('cuda')).plugin);

async function compile(given: Partial<Settings>, card: Card) {
  const settings = withDefaults(given);
  const { batchSize: sequences, blockSize: length, dropout, tokenizer } = settings;
  const network = networkOf(
    freshConfig(
      { ...settings, vocabSize: tokenizer === 'bpe' ? settings.vocabSize : CHARACTERS },
      settings.arch,
    ),
  );
  const [method] = ENGINES.xla.methods(settings, network, card);
  const workload = { network, sequences, length, method };
  const hardware = hardwareFor('xla', 'gpu', 1, card.memoryMib * 2 ** 20);
  const layout = chooseLayout(workload, hardware);

  const measured = new Map<string, Promise<number>>();
  function measure(text: string): Promise<number> {
    const bytes =
      measured.get(text) ??
      measureWithoutDevice(api, 'cuda', topologyOf(card), text, compilerFlags('cuda', method));
    measured.set(text, bytes);
    return bytes;
  }
  const { microBatch, bytes } = await planMemory(
    { network, optimizer: OPTIMIZERS[settings.optimizer], shape: { sequences, length, dropout, layout } },
    method,
    { freeBytes: hardware.memoryBytes, microBatch: { least: 1, most: sequences } },
    measure,
  );
  return {
    method,
    microBatch,
    sequences,
    bytes: bytes + CUDA_OVERHEAD_BYTES,
    estimate: estimateMemory(workload, { lanes: 1, microBatch }, hardware),
  };
}

const runs = [
  ...PRESETS,
  {
    id: null,
    name: "Modern at GPT-2's size, 4 key-value heads",
    settings: { ...presetSettings('gpt2'), ...presetSettings('modern'), nKvHead: 4 },
  },
  ...SWEEP_PRESETS.map(({ name, sizes, settings }) => {
    const largest = sizes[sizes.length - 1];
    const { hidden: nEmbd, depth: nLayer, heads: nHead } = parseSize(largest);
    return { id: null, name: `${name}: ${largest}`, settings: { ...settings, nEmbd, nLayer, nHead } };
  }),
];
const rows = [];
for (const [card, facts] of Object.entries(CARDS)) {
  console.log(`Compiling for the ${facts.name}`);
  for (const { id, name, settings } of runs) {
    const began = performance.now();
    const { method, microBatch, sequences, bytes, estimate } = await compile(settings, facts);
    const isLimited = id === 'gpt2' && method.precision === 'bf16';
    rows.push({
      card,
      preset: name,
      method: describeMethod(method),
      'micro-batch': `${microBatch} of ${sequences}`,
      GiB: rounded(bytes / GIB),
      'estimate, times that': rounded(estimate / bytes),
      seconds: Math.round((performance.now() - began) / 1000),
      sound:
        (!isLimited || (bytes <= MOST_FOR_GPT2 && microBatch === sequences)) &&
        estimate / bytes >= LOWEST &&
        estimate / bytes <= HIGHEST,
    });
  }
}
console.log(
  `What a run needs free on the card. GPT-2 in bf16 may take ${MOST_FOR_GPT2 / GIB} GiB, and the estimate may be ${LOWEST} to ${HIGHEST} times the figure.`,
);
console.table(rows);
process.exitCode = rows.every(({ sound }) => sound) ? 0 : 1;
