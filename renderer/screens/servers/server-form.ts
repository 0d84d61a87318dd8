/** Converts between a server as the servers file has it, and the texts and ticks of its form. */
import { readTypedNumber } from '../../../core/formats/typed-number.ts';
import type { ServerEntry } from '../../../core/servers/config/servers-file.ts';

const SSH_TEXTS = ['host', 'port', 'user', 'identity_file', 'known_hosts'] as const;
const TEXTS = ['name', 'priority', 'work_dir', 'setup', ...SSH_TEXTS] as const;
const SLURM_TEXTS = ['partition', 'account', 'time_limit', 'cpus', 'gpu_memory_gib', 'options'] as const;

const NUMBERS = { port: 'whole', priority: 'any', cpus: 'whole', gpu_memory_gib: 'any' } as const;
type NumberKey = keyof typeof NUMBERS;

export type TextKey = (typeof TEXTS | typeof SLURM_TEXTS)[number];
export type TickKey = 'local' | 'system_ssh' | 'data_ready' | 'slurm';
type ServerForm = Record<TextKey, string> & Record<TickKey, boolean>;

function textsOf<Key extends string>(keys: readonly Key[], written: unknown): Record<Key, string> {
  const values = (written ?? {}) as Partial<Record<Key, string | number>>;
  return Object.fromEntries(keys.map((key) => [key, [values[key] ?? ''].flat().join(' ')])) as Record<
    Key,
    string
  >;
}

const readNumber = (form: ServerForm, key: NumberKey) =>
  readTypedNumber(form[key], { whole: NUMBERS[key] === 'whole' });

/** What is wrong with each number that the form shows, by its key. */
export function numberProblems(form: ServerForm): Record<string, string> {
  const shown = { port: !form.local, priority: true, cpus: form.slurm, gpu_memory_gib: form.slurm };
  return Object.fromEntries(
    (Object.keys(NUMBERS) as NumberKey[]).flatMap((key) => {
      const { problem } = readNumber(form, key);
      return problem && shown[key] ? [[key, problem]] : [];
    }),
  );
}

export function toForm(written: ServerEntry): ServerForm {
  return {
    ...textsOf(TEXTS, written),
    ...textsOf(SLURM_TEXTS, written.slurm),
    local: written.local === true,
    system_ssh: written.system_ssh === true,
    data_ready: written.data_ready !== false,
    slurm: written.slurm !== undefined,
  };
}

/** Keys that the form does not have are kept from `before`. An empty field leaves its key out. */
export function toWritten(form: ServerForm, before: ServerEntry): ServerEntry {
  const filled = (keys: readonly TextKey[]) =>
    Object.fromEntries(keys.map((key) => [key, form[key].trim() || undefined]));
  return {
    ...before,
    ...filled(TEXTS),
    port: readNumber(form, 'port').value,
    priority: readNumber(form, 'priority').value,
    local: form.local || undefined,
    system_ssh: form.system_ssh || undefined,
    ...(form.local && Object.fromEntries([...SSH_TEXTS, 'system_ssh'].map((key) => [key, undefined]))),
    data_ready: form.data_ready,
    slurm: form.slurm
      ? {
          ...(before.slurm as ServerEntry),
          ...filled(SLURM_TEXTS),
          cpus: readNumber(form, 'cpus').value,
          gpu_memory_gib: readNumber(form, 'gpu_memory_gib').value,
          options: form.options.trim() ? form.options.trim().split(/\s+(?=-)/) : undefined,
        }
      : undefined,
  };
}
