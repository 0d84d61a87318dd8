/**
 * Gives each GPU one name however it is spelled, and never gives two GPUs the same name. A rule of the profile finds the
 * model. Whatever else the spelling says is then added to the name, unless it is known to say nothing of the card, so
 * no rule has to foresee every variant.
 */
import type { Profile } from './profile.ts';

const anyOf = (patterns: string) => `(?:${patterns.trim().split(/\s+/).join('|')})`;
const raw = String.raw;

/** The words that are known to set variants of a model apart. */
const VARIANT = anyOf(raw`
  Ti SUPER XTX? D(?:[\s-]?V2)? SFF Ada Laptop Mobile Notebook Max[\s-]?Q PCI-?E SXM\d? NVL HBM\de?
  (?:MIG[\s-]?)?(?:\dc\.)?\dg\.\d+gb(?:[+-]me)? \d+\s?Gi?B`);
const FILLER = anyOf('GPU w with Design Edition Generation Workstation Desktop Blackwell Hopper Ampere');

/** Brands, board makers, systems, inference engines, counts, indices, job numbers and versions. */
const IRRELEVANT = new RegExp(
  `^${anyOf(raw`
    ${FILLER} (?:NVIDIA|GeForce|Tesla|Quadro|[RG]TX|AMD|ATI|Radeon|Instinct|Apple)+ Corporation Graphics Tensor Core OAM
    ASUS ROG Strix TUF MSI EVGA Gigabyte Zotac PNY Sapphire XFX Gaming OC FE Founders LHR Lite Hash Rate
    DGX HGX Spark UUID Driver RADV vLLM SGLang Ollama TEI TGI TRT(?:LLM)? TensorRT Triton llama\.?cpp NGC CUDA\d* ROCm\d* Vulkan
    \d\d?\s?x x\s?\d\d? (?:tp|gpu)\d+ \d \d{3,} \d+\.[\d.]+`)}$`,
  'i',
);
/** The name of a chip adds nothing to a model's number, but it is all that tells integrated GPUs apart. */
const CHIP = /^(?:gfx\w+|navi\d+|sm ?\d+|(?:AD|TU|G[ABHP])[12]0\d(?:GL)?)$/i;

const WORD = new RegExp(
  raw`${VARIANT}(?=${VARIANT}*(?![a-z\d]))|\d+ ?MiB|\d+[ -]?(?:GPU )?cores?|\d+ x\b|(?:[RG]TX|RX|sm|x) ?\d+|PG\d+-\d+|[\p{L}\d]+(?:\.\w+)*`,
  'giu',
);
const VARIANTS_AT_START = new RegExp(
  raw`^(?:[a-z]{1,2}\b)?(?:(?:[ -]?${FILLER})*[ -]?${VARIANT})*(?![a-z\d])`,
  'i',
);

/** How the words of a name are written, in the order in which they follow the model. */
const SPELLINGS: [RegExp, string][] = [
  [/^TI$/, 'Ti'],
  [/^D[ -]?V2$/, 'D V2'],
  [/^(SUPER|XTX?|SFF)$/, '$1'],
  [/^ADA$/, 'Ada Generation'],
  [/^(LAPTOP|MOBILE|NOTEBOOK)$/, 'Laptop GPU'],
  [/^MAX[ -]?Q$/, 'Max-Q'],
  [/^SERVER$/, 'Server'],
  [/^PRO$/, 'Pro'],
  [/^MAX$/, 'Max'],
  [/^ULTRA$/, 'Ultra'],
  [/^(\d+)[ -]?(GPU )?CORES?$/, '$1-core'],
  [/^PCI-?E$/, 'PCIE'],
  [/^(SXM\d?|NVL)$/, '$1'],
  [/^(\d+) ?G(I?B)?$/, '$1GB'],
  [/^(HBM\w+)$/, '$1'],
  [/^(?:MIG[ -]?)?(\d[CG]\..*)$/, 'MIG $1'],
];

/** Models that are sold with one size of memory, which therefore adds nothing to their name. */
const ONLY_SIZE_GB: Record<number, RegExp> = {
  8: /(RTX (2070|2080|3060 Ti|3070( Ti)?|4060|5060)|GTX 10[78]0|RX 7600)$/,
  11: /TX [12]080 Ti$/,
  12: /RTX (3080 Ti|4070( Ti| SUPER)?|5070)$/,
  16: /(RTX (4070 Ti SUPER|4080( SUPER)?|5070 Ti|5080|A4000)|RX (6[89]00|7800|9070) XT|T4)$/,
  20: /RX 7900 XT$/,
  24: /(RTX (3090( Ti)?|4090( D)?|A5000)|RX 7900 XTX|A10G?|A30|L4)$/,
  32: /RTX 5090$/,
  48: /(L40S?|A40|RTX (A6000|6000 Ada Generation))$/,
  80: /H100 PCIE$/,
  96: /RTX PRO 6000( Max-Q| Server)?$/,
  128: /GB10$/,
  141: /\bH200( NVL)?$/,
  192: /\b(B200|MI300X)$/,
};

/** NVIDIA's driver joins a board's form and its memory with hyphens, with two exceptions. */
const DRIVER_STYLE: [RegExp, string][] = [
  [/ (SXM\d?|PCIE) (\d+GB)/, '-$1-$2'],
  [/(A[18]00)-PCIE-80GB/, '$1 80GB PCIE'],
  [/H100-SXM5?-80GB( HBM3)?/, 'H100 80GB HBM3'],
];

/** What tools write where they could not tell. A small number is the card's index. */
const UNKNOWN = /^(?:\d{0,2}|\?|none|unknown|\[?n\/a\]?)$/i;
/** Anything longer is a tool's whole output. */
const LONGEST_NAME = 120;
const UUID = /\b(?:GPU|MIG)-[\da-f]{8}-[\da-f-]+/gi;

function spelled(text: string): { word: string; rank: number } {
  const upper = text.toUpperCase();
  const rank = SPELLINGS.findIndex(([pattern]) => pattern.test(upper));
  return { word: rank < 0 ? upper : upper.replace(...SPELLINGS[rank]), rank };
}

const hasWord = (name: string, word: string) =>
  ` ${name} `
    .replaceAll('-', ' ')
    .toUpperCase()
    .includes(` ${word.replaceAll('-', ' ').toUpperCase()} `);

/** The model's name, followed by what `rest` adds to it. */
function withVariants({ gpuNumbers }: Profile, model: string, rest: string): string {
  const words = (rest.match(WORD) ?? [])
    .filter(
      (word) => gpuNumbers.test(word) || !(IRRELEVANT.test(word) || (/\d/.test(model) && CHIP.test(word))),
    )
    .filter((word) => !(/MiB$/i.test(word) && /\d ?Gi?B/i.test(model + rest)))
    .map((word) => spelled(/MiB$/i.test(word) ? `${Math.round(parseInt(word) / 1024)}GB` : word));
  // A word that has no place of its own stays behind the one before it.
  for (const [at, each] of words.entries()) if (each.rank < 0 && at > 0) each.rank = words[at - 1].rank;
  let name = model;
  for (const { word } of words.sort((a, b) => a.rank - b.rank)) {
    // A driver reports up to a tenth less memory than the card has.
    const isOnlySize = ([size, models]: [string, RegExp]) =>
      Math.abs(parseInt(word) / Number(size) - 1) < 0.1 && models.test(name);
    if (!hasWord(name, word) && !(/^\d+GB$/.test(word) && Object.entries(ONLY_SIZE_GB).some(isOnlySize)))
      name += ` ${word}`;
  }
  return name === model ? name : DRIVER_STYLE.reduce((text, style) => text.replace(...style), name);
}

/** So that GP100 and exp100 are no P100, while 4xP100 and benchP100 are. */
function startsWithinWord(text: string, start: number): boolean {
  const head = /(?:\d(?=x$))?[a-z]+$/i.exec(text.slice(Math.max(0, start - 40), start))?.[0];
  return head !== undefined && !IRRELEVANT.test(head) && !/[a-z][A-Z]/.test(text.slice(start - 1, start + 1));
}

/** A fixed name stands for all that its rule matches. Any other rule may have skipped words between its groups. */
function skippedWords(template: string, found: RegExpExecArray): string {
  const groups = template.includes('$') ? found.slice(1).filter(Boolean) : [];
  const span = groups.length > 0 ? found[0].slice(found[0].indexOf(groups[0])) : '';
  return groups.reduce((left, group) => left.replace(group, ' '), span);
}

/** Null if the rule names a whole board, such as P100-SXM2-16GB, and the rest of the text says that it is another. */
function nameByRule(profile: Profile, template: string, found: string[], rest: string): string | null {
  const filled = template.replace(/\$(\d)/g, (_, group: string) => spelled(found[Number(group)] ?? '').word);
  const model = filled.replace(/ +/g, ' ').trim();
  const name = withVariants(profile, model, rest);
  return name !== model && /\dGB/.test(template) ? null : name;
}

/** Thousands of files name the same few GPUs. */
const namesByRule = new WeakMap<RegExp, Map<string, string | null>>();

/** The GPU that the text names, and where. Amid other text, as in a file's name, only known variants count. */
export function findGpu(
  profile: Profile,
  text: string,
  hasOtherText: boolean,
): { name: string; start: number; end: number } | null {
  const spaced = text.replaceAll('_', ' ');
  for (const [pattern, template] of profile.gpus) {
    const found = pattern.exec(spaced);
    if (!found || startsWithinWord(spaced, found.index)) continue;
    const [start, end] = [found.index, found.index + found[0].replace(/[ -]+$/, '').length];
    const rest = hasOtherText
      ? (VARIANTS_AT_START.exec(spaced.slice(end))?.[0] ?? '')
      : `${spaced.slice(0, start)} ${skippedWords(template, found)} ${spaced.slice(end)}`;
    const names = namesByRule.get(pattern) ?? new Map<string, string | null>();
    const key = `${found.join()}\n${rest}`;
    if (!names.has(key)) namesByRule.set(pattern, names.set(key, nameByRule(profile, template, found, rest)));
    const name = names.get(key);
    if (typeof name === 'string') return { name, start, end };
  }
  return null;
}

export interface Gpu {
  /** Empty if it is not known. Different cards in a list are joined with "+". */
  name: string;
  vendor: string;
  /** How many cards the spelling lists. */
  count: number;
}

export function gpuOf(profile: Profile, spelling: string): Gpu {
  const names = spelling.split(/[,;] *(?=[^\d\s])| \+ |(?<=[\w)])\|(?=\w)/).map((part) => {
    const tidy = part.replace(/[\s_]+/g, ' ').trim();
    const plain = tidy
      .replace(/[™®]|\((?:TM|R)\)/gi, ' ')
      .replace(UUID, '')
      .normalize('NFKC')
      .replace(/\p{Pd}/gu, '-');
    return UNKNOWN.test(tidy) ? '' : (findGpu(profile, plain, plain.length > LONGEST_NAME)?.name ?? tidy);
  });
  const name = [...new Set(names)].filter(Boolean).join(' + ');
  const vendor = profile.vendors.find(([pattern]) => pattern.test(name))?.[1] ?? '';
  return { name, vendor, count: names.length };
}
