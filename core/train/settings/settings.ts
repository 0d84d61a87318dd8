/**
 * A run's settings, declared once: the terminal's flags, the window's fields and the stored spec all come from
 * this table. Pure, so the form validates as the user types.
 */
import {
  DEVICE_OPTIONS,
  ENGINE_OPTIONS,
  type EngineRequest,
  type MethodRequest,
} from '../../engines/interface/names.ts';
import { refusal } from '../../system/errors.ts';
import { formatInteger } from '../../system/units.ts';
import { flagOf } from '../../system/wording.ts';

export interface Settings {
  steps: number;
  unit: 'steps' | 'epochs' | 'tokens';
  batchSize: number;
  blockSize: number;
  nLayer: number;
  nHead: number;
  nEmbd: number;
  dropout: number;
  tokenizer: 'char' | 'bpe';
  vocabSize: number;
  lr: number;
  minLr: number;
  warmup: number;
  schedule: 'cosine' | 'wsd';
  decayType: 'cosine' | 'linear' | 'sqrt';
  decayRatio: number;
  minDecay: number;
  weightDecay: number;
  beta2: number;
  evalInterval: number;
  evalIters: number;
  saveInterval: number;
  keep: number;
  seed: number;
  engine: EngineRequest['engine'];
  device: EngineRequest['device'];
  xla: MethodRequest['xla'];
  precision: MethodRequest['precision'];
  deterministic: MethodRequest['deterministic'];
  microBatch: number;
}
export type SettingName = keyof Settings;

interface NumberRule {
  whole: boolean;
  min: number;
  max: number;
  /** The bound that is itself not allowed. */
  open?: 'min' | 'max';
}

export interface Field<T = string | number> {
  label: string;
  help: string;
  /** Absent where the default follows from other settings, as `help` then says. */
  default?: T;
  choices?: T[];
  rule?: NumberRule;
}

export const MAX_STEPS = 2 ** 31 - 1;
const whole = (min: number, max: number): NumberRule => ({ whole: true, min, max });
const real = (min: number, max: number, open?: 'min' | 'max'): NumberRule => ({
  whole: false,
  min,
  max,
  open,
});

// prettier-ignore
export const FIELDS: { [Name in SettingName]: Field<Settings[Name]> } = {
  steps: { label: 'Length', default: 2000, rule: whole(1, 1e15), help: 'How long to train, or from a checkpoint, how much longer.' },
  unit: { label: 'Unit', default: 'steps', choices: ['steps', 'epochs', 'tokens'], help: 'What the length counts. An epoch is as many tokens as the training text has.' },
  batchSize: { label: 'Batch size', default: 32, rule: whole(1, 4096), help: 'Sequences in each step.' },
  blockSize: { label: 'Context', default: 128, rule: whole(1, 1e6), help: 'Tokens that the model sees at once.' },
  nLayer: { label: 'Layers', default: 4, rule: whole(1, 1000), help: 'Transformer blocks.' },
  nHead: { label: 'Heads', default: 4, rule: whole(1, 1e4), help: 'Attention heads. They must divide the width.' },
  nEmbd: { label: 'Width', default: 128, rule: whole(1, 1e6), help: 'The size of each token’s vector.' },
  dropout: { label: 'Dropout', default: 0.1, rule: real(0, 1, 'max'), help: 'The share of activations dropped, against overfitting.' },
  tokenizer: { label: 'Tokenizer', default: 'char', choices: ['char', 'bpe'], help: 'A token per character, or byte-level BPE.' },
  vocabSize: { label: 'Vocabulary', default: 512, rule: whole(256, 262144), help: 'Tokens that BPE learns, its 256 bytes included.' },
  lr: { label: 'Learning rate', default: 3e-4, rule: real(0, Infinity, 'min'), help: 'The peak, reached after the warmup.' },
  minLr: { label: 'Final rate', rule: real(0, Infinity), help: 'Where the schedule ends. Default: a tenth of the peak for cosine, 1e-8 for wsd.' },
  warmup: { label: 'Warmup', default: 100, rule: whole(0, MAX_STEPS), help: 'Steps over which the rate rises.' },
  schedule: { label: 'Schedule', default: 'cosine', choices: ['cosine', 'wsd'], help: 'A cosine, or wsd: a stable rate and a short decay.' },
  decayType: { label: 'Decay shape', default: 'sqrt', choices: ['cosine', 'linear', 'sqrt'], help: 'How the rate falls in wsd’s decay.' },
  decayRatio: { label: 'Decay share', default: 0.1, rule: real(0, 1, 'max'), help: 'The share of the length that wsd decays over.' },
  minDecay: { label: 'Shortest decay', default: 1, rule: real(0, 1e15), help: 'The least that wsd decays over, in the chosen unit.' },
  weightDecay: { label: 'Weight decay', default: 0.1, rule: real(0, Infinity), help: 'AdamW’s decay. It applies to matrices only.' },
  beta2: { label: 'Beta 2', default: 0.95, rule: real(0, 1, 'max'), help: 'How long AdamW remembers squared gradients.' },
  evalInterval: { label: 'Evaluate every', default: 200, rule: whole(1, MAX_STEPS), help: 'Steps between evaluations.' },
  evalIters: { label: 'Evaluation batches', default: 20, rule: whole(1, 1e6), help: 'Batches of fixed validation windows in each.' },
  saveInterval: { label: 'Save every', rule: whole(1, MAX_STEPS), help: 'Steps between resumable checkpoints. Default: at each evaluation.' },
  keep: { label: 'Checkpoints kept', default: 3, rule: whole(1, 1e6), help: 'The newest checkpoints to keep, besides the best.' },
  seed: { label: 'Seed', default: 1337, rule: whole(0, 2 ** 32 - 1), help: 'Decides the split, the weights, the batches and dropout.' },
  engine: { label: 'Engine', default: 'auto', choices: ENGINE_OPTIONS, help: 'With auto, XLA on a GPU, else native TensorFlow, else the portable WASM engine.' },
  device: { label: 'Device', default: 'auto', choices: DEVICE_OPTIONS, help: 'With auto, a GPU where there is one.' },
  xla: { label: 'XLA', default: 'auto', choices: ['auto', 'on', 'off'], help: 'With auto, XLA compiles the step on a GPU. On a CPU it is slower.' },
  precision: { label: 'Precision', default: 'auto', choices: ['auto', 'fp32', 'bf16'], help: 'Of matrix products; the weights stay in fp32. With auto, bf16 on a card that has it.' },
  deterministic: { label: 'Deterministic', default: 'on', choices: ['on', 'off'], help: 'Off lets a GPU pick its fastest kernels. A resumed run then differs in its last bits.' },
  microBatch: { label: 'Micro-batch', default: 0, rule: whole(0, 4096), help: 'The most sequences computed together; their gradients add up. With 0, as many as suit the device.' },
};

export const SETTING_NAMES = Object.keys(FIELDS) as SettingName[];

/** The settings that a checkpoint fixes. */
export const ARCHITECTURE = ['nLayer', 'nHead', 'nEmbd', 'tokenizer', 'vocabSize'] as const;

/** The settings under the names that the summary and CSV files use, such as `batch_size`. */
export function snakeCased(values: object): Record<string, string | number> {
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [flagOf(name).slice(2).replaceAll('-', '_'), value]),
  );
}

export function withDefaults(given: Partial<Settings>): Settings {
  const settings = Object.fromEntries(
    SETTING_NAMES.map((name) => [name, given[name] ?? FIELDS[name].default]),
  ) as unknown as Settings;
  const cosineFloor = Number((settings.lr / 10).toPrecision(12));
  settings.minLr =
    given.minLr ?? (settings.schedule === 'cosine' ? cosineFloor : Math.min(1e-8, settings.lr));
  settings.saveInterval = given.saveInterval ?? settings.evalInterval;
  return settings;
}

/** Whether leaving the setting out would change nothing. */
export function hasDefault(given: Partial<Settings>, name: SettingName): boolean {
  return given[name] === withDefaults({ ...given, [name]: undefined })[name];
}

function ruleText({ whole, min, max, open }: NumberRule): string {
  if (whole) return `a whole number from ${formatInteger(min)} to ${formatInteger(max)}`;
  const lower = open === 'min' ? `a number above ${min}` : `a number of at least ${min}`;
  return max === Infinity
    ? lower
    : `${lower} and ${open === 'max' ? 'below' : 'at most'} ${formatInteger(max)}`;
}

function obeys(value: number, rule: NumberRule): boolean {
  if (!Number.isFinite(value) || (rule.whole && !Number.isInteger(value))) return false;
  return value >= rule.min && value <= rule.max && (!rule.open || value !== rule[rule.open]);
}

export interface SettingProblem {
  name: SettingName;
  message: string;
  hint: string;
}

/** What is wrong with the given settings, without looking at any file. */
export function settingProblems(given: Partial<Settings>): SettingProblem[] {
  const problems: SettingProblem[] = [];
  for (const name of SETTING_NAMES) {
    const { rule, label } = FIELDS[name];
    if (!rule || given[name] === undefined || obeys(given[name] as number, rule)) continue;
    problems.push({
      name,
      message: `${label} ({setting:${name}}) is out of range.`,
      hint: `It must be ${ruleText(rule)}.`,
    });
  }
  if (problems.length > 0) return problems;

  const { nEmbd, nHead, lr, minLr, engine, xla } = withDefaults(given);
  if (nEmbd % nHead !== 0) {
    const below = nEmbd - (nEmbd % nHead);
    const widths = [below, below + nHead].filter(Boolean).join(' or ');
    problems.push({
      name: 'nHead',
      message: `${nHead} heads ({setting:nHead}) do not divide the width ${nEmbd} ({setting:nEmbd}).`,
      hint: `Use a width of ${widths}, or a number of heads that divides ${nEmbd}.`,
    });
  }
  if (engine === 'xla' && xla === 'off') {
    problems.push({
      name: 'xla',
      message: 'The XLA engine ({setting:engine}) cannot run with XLA off ({setting:xla}).',
      hint: 'Leave one of the two at auto.',
    });
  }
  if (minLr > lr) {
    problems.push({
      name: 'minLr',
      message: 'The final rate ({setting:minLr}) is above the peak ({setting:lr}).',
      hint: `Use ${lr} or less.`,
    });
  }
  return problems;
}

export function requireSound(given: Partial<Settings>): void {
  const problem = settingProblems(given).at(0);
  if (problem) throw refusal('bad-setting', problem.message, problem.hint);
}
