/** The profile: what a lab knows of its own workloads, models, GPUs, file names and metrics. Users can edit it. */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { readText } from '../../formats/encoding.ts';
import { parseHandwrittenJson } from '../../formats/handwritten-json.ts';
import { refusal } from '../../system/errors.ts';
import { remove, replaceFile, statIfPresent } from '../../system/files.ts';
import { workspacePath } from '../../system/paths.ts';

const raw = String.raw;

export const DEFAULT_PROFILE = {
  workloads: ['serving', 'ocr', 'ollama', 'stt', 'embed', 'rerank', 'vision'],
  workloadGuesses: [
    ['ocr|gaps', 'ocr'],
    ['', 'serving'],
  ],
  labColumns: [
    'n_ok',
    'concurrency',
    'doc_pages',
    'audio_seconds',
    'cer_median',
    'tok_s',
    'items_s',
    'docs_s',
  ],
  fileNames: [
    ['tensor_parallel', raw`_tp(\d+)`],
    ['output_len', raw`_out(\d+)`],
    ['slurm_job_id', raw`_(\d{3,6})_(?:\d{6}|NGC)`],
    ['image_tag', '(NGC)'],
    ['timestamp_name', raw`(\d{8}-\d{6})`],
    ['model_from_name', raw`\d{8}-\d{6}_(.+)$`],
    ['model_from_name', raw`_\d{6}_(.+)$`],
  ],
  modelPlaceholders: ['ocrmodel'],
  modelAliases: [
    ['deepseek-ocr', 'deepseek-ai/DeepSeek-OCR'],
    ['numarkdown', 'numind/NuMarkdown-8B-Thinking'],
    ['unlimited-ocr', 'unlimited-ocr'],
  ],
  gpus: [
    [raw`RTX[ -]*PRO[ -]*(\d[05]00)(?:.*?(Max-Q|Server))?`, 'NVIDIA RTX PRO $1 $2'],
    [raw`([RG]TX)[ -]*([1-5]0[5-9]0|16[56]0)(?!\d)`, 'NVIDIA GeForce $1 $2'],
    [raw`(?:RTX[ -]*|NVIDIA |^)(A[2456][05]00)\b`, 'NVIDIA RTX $1'],
    [raw`RTX[ -]*(\d{3,4})(?=[ -]*(?:SFF[ -]*)?Ada)`, 'NVIDIA RTX $1'],
    [raw`\b(G?B[23]00|GB10|GH200|L40S|[AH][18]00|H200)\b`, 'NVIDIA $1'],
    [raw`(?:NVIDIA[ -]+|^(?=\w+$))(A10G?|A[34]0|L40?)\b`, 'NVIDIA $1'],
    [raw`P100(?!\d)`, 'Tesla P100-SXM2-16GB'],
    [raw`(?:(?:NVIDIA|Tesla)[ -]+|^(?=T4$|.100))(T4|P100|V100S?)\b`, 'Tesla $1'],
    [raw`RX[ -]*(\d{4})[ -]*(XTX|XT|GRE|M)?(?![a-z\d])`, 'Radeon RX $1 $2'],
    [raw`\b(MI\d{2,3}[XA]?)\b`, 'AMD Instinct $1'],
    ['Radeon +Graphics', 'Radeon Graphics'],
    [raw`(?:Apple[ -]*|^(?=M\d[ -]*(?:Pro|Max|Ultra)\b))(M\d)[ -]*(Pro|Max|Ultra)?\b`, 'Apple $1 $2'],
  ],
  gpuNumbers: '^[1-5]0[5-9]0$',
  vendors: [
    [raw`Radeon|Instinct|\bAMD\b|\bgfx\d`, 'AMD'],
    [raw`\bApple\b|^M\d\b`, 'Apple'],
    [raw`\bIntel\b|\bArc\b|Gaudi`, 'Intel'],
    [
      raw`NVIDIA|GeForce|Tesla|Quadro|Titan|Jetson|[RG]TX|(?:\b|\dx)(?:[AHBV]\d{2,4}G?|[LT]4|L40S?)\b`,
      'NVIDIA',
    ],
  ],
  metrics: {
    common_tokens_per_s: {
      tok_s: 1,
      tokens_per_second: 1,
      tokens_per_s: 1,
      tokens_s: 1,
      tokens_per_sec: 1,
      output_throughput: 1,
    },
    common_items_per_s: {
      items_s: 1,
      docs_s: 1,
      request_throughput: 1,
      requests_per_second: 1,
      items_per_second: 1,
    },
    common_ttft_ms: {
      ttft_ms: 1,
      ttft_s: 1000,
      mean_ttft_ms: 1,
      ttft_ms_mean: 1,
      median_ttft_ms: 1,
      ttft_ms_p50: 1,
      ttft_p50_ms: 1,
      ttft_s_p50: 1000,
    },
    common_latency_ms: {
      latency_ms: 1,
      latency_s: 1000,
      mean_e2el_ms: 1,
      mean_e2e_latency_ms: 1,
      latency_ms_mean: 1,
      latency_s_mean: 1000,
      latency_ms_p50: 1,
      latency_s_p50: 1000,
    },
    common_concurrency: { concurrency: 1, max_concurrency: 1 },
  },
};

function isPattern(text: string): boolean {
  try {
    return Boolean(new RegExp(text));
  } catch {
    return false;
  }
}

const pattern = (flags: string) =>
  z
    .string()
    .refine(isPattern)
    .transform((text) => new RegExp(text, flags));
const words = z.array(z.string()).describe('a list of strings');
const rules = z
  .array(z.tuple([pattern('i'), z.string()]))
  .describe('a list of ["regular expression", "name"]');

/** A key's description tells the user what it must hold. */
const profileSchema = z.strictObject({
  workloads: words,
  workloadGuesses: rules,
  labColumns: words,
  fileNames: z
    .array(z.tuple([z.string(), pattern('')]))
    .describe('a list of ["column", "regular expression"]'),
  modelPlaceholders: words,
  modelAliases: z.array(z.tuple([z.string(), z.string()])).describe('a list of ["text", "model"]'),
  gpus: rules,
  gpuNumbers: pattern('').describe('a regular expression'),
  vendors: rules,
  metrics: z.record(z.string(), z.record(z.string(), z.number())).describe('{"metric": {"column": factor}}'),
});
export type Profile = z.infer<typeof profileSchema>;

/** The keys that `text` has replace the default's. */
export function parseProfile(file: string, text: string | null): Profile {
  const given = text === null ? {} : parseHandwrittenJson(file, text);
  const { data, error } = profileSchema.safeParse({ ...DEFAULT_PROFILE, ...(given as object) });
  if (data) return data;
  const [issue] = error.issues;
  if (issue.code === 'unrecognized_keys') {
    const hint = `Its keys are: ${Object.keys(DEFAULT_PROFILE).join(', ')}.`;
    throw refusal('bad-profile', `${file}: a profile has no key "${issue.keys[0]}".`, hint);
  }
  const key = issue.path[0] as keyof Profile;
  const hint = `Make "${key}" ${profileSchema.shape[key].description}, or remove it for the default.`;
  throw refusal('bad-profile', `${file}: ${issue.path.join('.')} is not valid.`, hint);
}

const profileFile = () => workspacePath('benchmarks', 'profile.json');
const textOf = (file: string) => (statIfPresent(file)?.isFile() ? (readText(file)?.text ?? '') : null);

/** The default profile as JSON, with a line for each rule. */
function defaultText(): string {
  const lines = Object.entries(DEFAULT_PROFILE).map(([key, value]) => {
    const rules = Array.isArray(value)
      ? value.filter(Array.isArray).map((rule) => JSON.stringify(rule))
      : typeof value === 'object'
        ? Object.entries(value).map(([name, rule]) => `"${name}": ${JSON.stringify(rule)}`)
        : [];
    const whole = JSON.stringify(value);
    return `  "${key}": ${rules.length > 0 ? `${whole[0]}\n    ${rules.join(',\n    ')}\n  ${whole.at(-1)}` : whole}`;
  });
  return `{\n${lines.join(',\n')}\n}\n`;
}

export const profileText = (): string => textOf(profileFile()) ?? defaultText();

/** Without a file, it is the workspace's profile. */
export function loadProfile(file?: string): Profile {
  const text = textOf(file ?? profileFile());
  if (file && text === null) throw refusal('no-such-path', `There is no file ${file}.`, 'Check the path.');
  return parseProfile(file ?? profileFile(), text);
}

/** Empty text brings the default back. */
export function saveProfile(text: string): void {
  if (text.trim() === '' || text === defaultText()) return remove(profileFile());
  parseProfile('The profile', text);
  fs.mkdirSync(path.dirname(profileFile()), { recursive: true });
  replaceFile(profileFile(), text);
}
