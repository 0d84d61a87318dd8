/** The table of a run's settings. The terminal's flags, the window's fields and the stored spec all come from it. */
import { DEVICE_OPTIONS, ENGINE_OPTIONS } from '../../engines/interface/names.ts';
import { refusal } from '../../system/errors.ts';
import { formatInteger } from '../../system/units.ts';
import { keyOf } from '../../system/wording.ts';

interface NumberRule {
  whole: boolean;
  min: number;
  max: number;
  /** The bound that is itself not allowed. */
  open?: 'min' | 'max';
}

export interface Field<T = string | number | boolean> {
  label: string;
  /** One line, which fits under the window's field. */
  help: string;
  /** What the terminal's help and the reference add to it. */
  details?: string;
  /** Absent where the default follows from other settings, as `details` then says. */
  default?: T;
  choices?: readonly T[];
  /** Whether a path may stand in the place of a choice. */
  takesPath?: boolean;
  rule?: NumberRule;
  /** Whether the stable part of a wsd run ends with the same weights whatever its value, so that a sweep need not repeat it. */
  sharesTrunk?: boolean;
}

export const MAX_STEPS = 2 ** 31 - 1;
const whole = (min: number, max: number): NumberRule => ({ whole: true, min, max });
const real = (min: number, max: number, open?: 'min' | 'max') => ({ whole: false, min, max, open });

// prettier-ignore
const TABLE = {
  steps: { label: 'Length', default: 2000, rule: whole(1, 1e15), help: 'How long to train, in the chosen unit.', details: 'From a checkpoint, it is added to what the model has trained already.' },
  unit: { label: 'Unit', default: 'steps', choices: ['steps', 'epochs', 'tokens'], help: 'What the length counts.', details: 'An epoch is as many tokens as the training text has.' },
  batchSize: { label: 'Batch size', default: 32, rule: whole(1, 4096), help: 'Sequences in each optimizer step.' },
  blockSize: { label: 'Context', default: 128, rule: whole(1, 1e6), help: 'The context length: tokens in each sequence.' },
  arch: { label: 'Architecture', default: 'gpt2', choices: ['gpt2', 'llama', 'qwen2', 'qwen3'], help: 'The kind of model, as transformers defines it.', details: 'Llama has RMSNorm, rotary positions and SwiGLU. Qwen2 adds biases to q, k and v, and Qwen3 a norm on q and k.' },
  nLayer: { label: 'Layers', default: 4, rule: whole(1, 1000), help: 'The number of transformer blocks.' },
  nHead: { label: 'Heads', default: 4, rule: whole(1, 1e4), help: 'Attention heads. They must divide the width.' },
  nKvHead: { label: 'Key-value heads', default: 0, rule: whole(0, 1e4), help: 'They must divide the heads; 0 gives each head its own.', details: 'With fewer, a group of heads shares its keys and values. GPT-2 has no groups.' },
  nEmbd: { label: 'Width', default: 128, rule: whole(1, 1e6), help: 'The size of each token’s hidden vector.' },
  dropout: { label: 'Dropout', default: 0.1, rule: real(0, 1, 'max'), help: 'The share of activations dropped in training.', details: 'It applies to the embeddings, the attention weights and both residual branches.' },
  tokenizer: { label: 'Tokenizer', default: 'char', choices: ['char', 'bpe'], takesPath: true, help: 'A token per character, byte-level BPE, or a model’s.', details: 'Give char; bpe, which learns its merges from the training text; or a tokenizer.json, a model’s folder or hf:NAME.' },
  vocabSize: { label: 'Vocabulary', default: 512, rule: whole(256, 262144), help: 'Tokens that BPE learns, its 256 bytes included.', details: 'It applies only with {setting:tokenizer=bpe}.' },
  eos: { label: 'End-of-text token', default: 'auto', choices: ['auto', 'on', 'off'], help: 'Whether it ends each record, and each file of plain text.', details: 'With auto it is off for GPT-2 with char, bpe or a checkpoint’s byte-level BPE, and otherwise on. A run’s checkpoint keeps the run’s choice.' },
  optimizer: { label: 'Optimizer', default: 'adamw', choices: ['adamw', 'muon'], help: 'AdamW, or Muon for the blocks’ matrices.', details: 'With muon, AdamW keeps the embeddings, gains and biases, at the same learning rate.' },
  lr: { label: 'Learning rate', default: 3e-4, rule: real(0, Infinity, 'min'), help: 'The peak learning rate, reached after the warmup.' },
  minLr: { label: 'Final rate', sharesTrunk: true, rule: real(0, Infinity), help: 'The learning rate at which the decay ends.', details: 'It cannot be above the peak. Default: a tenth of the peak for cosine, 1e-8 for wsd.' },
  warmup: { label: 'Warmup', default: 100, rule: whole(0, MAX_STEPS), help: 'Steps over which the learning rate rises to its peak.' },
  schedule: { label: 'Schedule', default: 'cosine', choices: ['cosine', 'wsd'], help: 'A cosine decay, or wsd: warmup, stable, decay.', details: 'With wsd, the learning rate stays at its peak until a short decay at the end.' },
  newSchedule: { label: 'New schedule', default: false, help: 'Warmup and decay cover this run’s steps alone.', details: 'It applies only with {setting:initFrom}. Without it, the schedule goes on from the checkpoint’s step.' },
  decayType: { label: 'Decay shape', sharesTrunk: true, default: 'sqrt', choices: ['cosine', 'linear', 'sqrt'], help: 'How the learning rate falls in wsd’s decay.', details: 'With sqrt it falls as 1 − √p, where p runs from 0 to 1.' },
  decayRatio: { label: 'Decay share', sharesTrunk: true, default: 0.1, rule: real(0, 1, 'max'), help: 'The share of the length that wsd’s decay takes.', details: 'From a checkpoint, the length is this run’s alone.' },
  minDecay: { label: 'Shortest decay', sharesTrunk: true, default: 1, rule: real(0, 1e15), help: 'The least length of wsd’s decay, in the chosen unit.' },
  weightDecay: { label: 'Weight decay', default: 0.1, rule: real(0, Infinity), help: 'Decoupled weight decay. It applies to matrices only.' },
  beta2: { label: 'Beta 2', default: 0.95, rule: real(0, 1, 'max'), help: 'AdamW’s β₂, for its average of squared gradients.' },
  momentum: { label: 'Momentum', default: 0.95, rule: real(0, 1, 'max'), help: 'Muon’s momentum. A short run does better with less.', details: 'It applies only with {setting:optimizer=muon}.' },
  evalInterval: { label: 'Evaluate every', sharesTrunk: true, default: 200, rule: whole(1, MAX_STEPS), help: 'Steps between measurements of the validation loss.' },
  evalIters: { label: 'Evaluation batches', sharesTrunk: true, default: 20, rule: whole(1, 1e6), help: 'Batches of validation text in each evaluation.', details: 'They are the same batches every time.' },
  saveInterval: { label: 'Save every', sharesTrunk: true, rule: whole(1, MAX_STEPS), help: 'Steps between checkpoints that a run can resume from.', details: 'Default: the same as {setting:evalInterval}.' },
  keep: { label: 'Checkpoints kept', sharesTrunk: true, default: 3, rule: whole(1, 1e6), help: 'How many of the newest to keep, besides the best.', details: 'Older checkpoints are deleted.' },
  seed: { label: 'Seed', default: 1337, rule: whole(0, 2 ** 32 - 1), help: 'Decides the split, the weights, the batches and dropout.' },
  engine: { label: 'Engine', default: 'auto', choices: ENGINE_OPTIONS, help: 'What computes the model.', details: 'With auto, XLA on an NVIDIA GPU under Linux, else WebGPU on any GPU, else native TensorFlow, else the portable WebAssembly engine.' },
  device: { label: 'Device', default: 'auto', choices: DEVICE_OPTIONS, help: 'With auto, a GPU if there is one, else the CPU.' },
  xla: { label: 'XLA', default: 'auto', choices: ['auto', 'on', 'off'], help: 'Whether XLA compiles the step. With auto, on an NVIDIA GPU under Linux.', details: 'With on it compiles on a CPU too, which is slower. With off such a GPU runs TensorFlow’s plain graph.' },
  precision: { label: 'Precision', default: 'auto', choices: ['auto', 'fp32', 'bf16'], help: 'The number format of matrix products.', details: 'The weights stay in fp32. With auto, bf16 on a GPU that has it, and with WebGPU f16.' },
  deterministic: { label: 'Deterministic', default: 'on', choices: ['on', 'off'], help: 'Whether a run on a GPU repeats bit for bit.', details: 'With off the GPU picks its fastest kernels, and a resumed run differs in its last bits.' },
  microBatch: { label: 'Micro-batch', default: 0, rule: whole(0, 4096), help: 'The most sequences computed at once; 0 is automatic.', details: 'A larger batch accumulates its gradients, so a smaller value saves memory.' },
} as const;

export type SettingName = keyof typeof TABLE;
export type Settings = {
  [Name in SettingName]: (typeof TABLE)[Name] extends { takesPath: true }
    ? string
    : (typeof TABLE)[Name] extends { choices: readonly (infer Choice)[] }
      ? Choice
      : (typeof TABLE)[Name] extends { default: boolean }
        ? boolean
        : number;
};
export const FIELDS: { [Name in SettingName]: Field<Settings[Name]> } = TABLE;

export const SETTING_NAMES = Object.keys(FIELDS) as SettingName[];

/** The settings that a checkpoint fixes. */
export const ARCHITECTURE_SETTINGS = [
  'arch',
  'nLayer',
  'nHead',
  'nKvHead',
  'nEmbd',
  'tokenizer',
  'vocabSize',
] as const;

/** The settings that default to a checkpoint's own. */
export const INHERITED_SETTINGS: SettingName[] = ['blockSize', 'dropout', 'optimizer', 'seed'];

/** A setting that is true or false: a flag without a value, and a box to tick. */
export const isSwitch = (field: Partial<Field>): boolean => typeof field.default === 'boolean';

/** The path, if the setting names a tokenizer and not a kind that is fitted to the text. */
export const tokenizerPath = ({ tokenizer }: Partial<Settings>): string | undefined =>
  tokenizer === undefined || FIELDS.tokenizer.choices?.includes(tokenizer) ? undefined : tokenizer;

/** The settings under the names that the summary and CSV files use, such as `batch_size`. */
export function snakeCased(values: object): Record<string, string | number | boolean> {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [keyOf(name), value]));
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

export function describeRule({ whole, min, max, open }: NumberRule): string {
  const top = max < 1e12 ? formatInteger(max) : max.toExponential().replace('+', '');
  if (whole) return `a whole number from ${formatInteger(min)} to ${top}`;
  const lower = open === 'min' ? `a number above ${min}` : `a number of at least ${min}`;
  return max === Infinity ? lower : `${lower} and ${open === 'max' ? 'below' : 'at most'} ${top}`;
}

export function obeys(value: number, rule: NumberRule): boolean {
  if (!Number.isFinite(value) || (rule.whole && !Number.isInteger(value))) return false;
  return value >= rule.min && value <= rule.max && (!rule.open || value !== rule[rule.open]);
}

export interface SettingProblem {
  name: SettingName;
  message: string;
  hint: string;
}

function headsProblem({ arch, nEmbd, nHead, nKvHead }: Settings): SettingProblem | undefined {
  const widthsBy = (multiple: number) => {
    const below = nEmbd - (nEmbd % multiple);
    return [below, below + multiple].filter(Boolean).join(' or ');
  };
  // Rotary positions turn a head's elements in pairs.
  const multiple = arch === 'gpt2' ? nHead : 2 * nHead;
  if (nEmbd % nHead !== 0) {
    const message = `${nHead} heads ({setting:nHead}) do not divide the width ${nEmbd} ({setting:nEmbd}).`;
    return {
      name: 'nHead',
      message,
      hint: `Use a width of ${widthsBy(multiple)}, or a number of heads that divides ${nEmbd}.`,
    };
  }
  if (nEmbd % multiple !== 0) {
    const message = `${nHead} heads ({setting:nHead}) in a width of ${nEmbd} ({setting:nEmbd}) are each ${nEmbd / nHead} wide, and rotary positions need an even number.`;
    return {
      name: 'nHead',
      message,
      hint: `Use a width of ${widthsBy(multiple)}, so that each head has an even width.`,
    };
  }
  if (nKvHead === 0 || nKvHead === nHead) return undefined;
  if (arch === 'gpt2') {
    const message =
      'In GPT-2 every head has its own keys and values, so {setting:nKvHead} cannot differ from {setting:nHead}.';
    return {
      name: 'nKvHead',
      message,
      hint: 'Leave it out, or use {setting:arch=llama} or {setting:arch=qwen3}.',
    };
  }
  if (nHead % nKvHead === 0) return undefined;
  const divisors = Array.from({ length: nHead }, (_, i) => i + 1).filter((each) => nHead % each === 0);
  const message = `${nKvHead} key-value heads ({setting:nKvHead}) do not divide the ${nHead} heads ({setting:nHead}).`;
  return { name: 'nKvHead', message, hint: `Use one of ${divisors.join(', ')}.` };
}

/** What is wrong with the given settings, without looking at any file. A checkpoint's model may have any heads. */
export function settingProblems(given: Partial<Settings>, fromCheckpoint = false): SettingProblem[] {
  const problems: SettingProblem[] = [];
  const add = (name: SettingName, message: string, hint: string) => problems.push({ name, message, hint });
  for (const name of SETTING_NAMES) {
    const [{ rule, label }, value] = [FIELDS[name], given[name] as number | undefined];
    if (!rule || value === undefined || obeys(value, rule)) continue;
    const fault = Number.isNaN(value) ? 'cannot be read' : 'is out of range';
    add(name, `${label} ({setting:${name}}) ${fault}.`, `It must be ${describeRule(rule)}.`);
  }
  if (problems.length > 0) return problems;

  const settings = withDefaults(given);
  const { lr, minLr, engine, xla } = settings;
  const heads = !fromCheckpoint && headsProblem(settings);
  if (heads) problems.push(heads);
  if (engine === 'xla' && xla === 'off')
    add('xla', '{setting:xla=off} does not go with {setting:engine=xla}.', 'Leave one of the two at auto.');
  if (minLr > lr)
    add('minLr', 'The final rate ({setting:minLr}) is above the peak ({setting:lr}).', `Use ${lr} or less.`);
  return problems;
}

export function requireValidSettings(given: Partial<Settings>, fromCheckpoint = false): void {
  const problem = settingProblems(given, fromCheckpoint).at(0);
  if (problem) throw refusal('bad-setting', problem.message, problem.hint);
}
