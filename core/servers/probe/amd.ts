/** Reads the JSON of amd-smi, and of the older rocm-smi. Any object in it may be the string "N/A". */
import {
  IDLE_MEMORY_MIB,
  numberIn,
  toolError,
  type ProbedGpu,
  type ProbedProcess,
  type GpuList,
  type GpuSample,
  type Section,
  type Sections,
} from './sections.ts';

type Json = Record<string, unknown>;

const HINT = 'Check that the amdgpu driver is loaded, and that you are in the groups "render" and "video".';

/** The tools print warnings on the lines before and after their JSON. */
function jsonIn(section: Section | undefined): unknown {
  try {
    return JSON.parse(/^(\{|\[\s*[{\]]).*[\]}](?=\s*$)/ms.exec(section?.text ?? '')?.[0] ?? '');
  } catch {
    return undefined;
  }
}

const at = (value: unknown, ...keys: string[]): unknown =>
  keys.reduce((inner, key) => (Object(inner) as Json)[key], value);
const textIn = (value: unknown) => (typeof value === 'string' && value !== 'N/A' ? value : null);
const bytesToMib = (bytes: number | null) => (bytes === null ? null : Math.round(bytes / 2 ** 20));

/** amd-smi writes MB for what are MiB. */
function mibIn(quantity: unknown): number | null {
  const value = numberIn(at(quantity, 'value') ?? quantity);
  const power = ['B', 'KB', 'MB', 'GB'].indexOf(textIn(at(quantity, 'unit')) ?? 'MB');
  return value === null || power < 0 ? null : Math.round(value * 1024 ** (power - 2));
}

/** ROCm 7 wraps the list in an object. */
function entriesIn(section: Section | undefined): Map<number, unknown> {
  const json = jsonIn(section);
  const list = at(json, 'gpu_data') ?? json;
  const entries = Array.isArray(list) ? (list as unknown[]) : [];
  return new Map(
    entries.flatMap((entry) =>
      numberIn(at(entry, 'gpu')) === null ? [] : [[Number(at(entry, 'gpu')), entry]],
    ),
  );
}

function newProcess(pid: number, memoryMib: number | null, command: string | null): ProbedProcess {
  return { pid, memoryMib, command, peakSmPercent: null, graphics: false };
}

function newCard(tool: string, index: number, known: Omit<ProbedGpu, 'index' | 'vendor'>): ProbedGpu {
  const [{ utilizationPercent, memoryMib }] = known.readings;
  const missing = utilizationPercent === null ? 'utilization' : memoryMib === null ? 'memory' : null;
  return {
    ...known,
    index,
    vendor: 'amd',
    // Consumer cards have no serial number.
    uuid: known.uuid && /^(?!0x0$)[\w-]+$/.test(known.uuid) ? known.uuid : `amd-${index}`,
    unreadable: missing ? `${tool} gives no ${missing} for it.` : undefined,
  };
}

function amdProcesses(entry: unknown): ProbedProcess[] | null {
  const list = at(entry, 'process_list');
  if (!Array.isArray(list)) return null;
  const processes = list
    .map((item) => at(item, 'process_info'))
    .filter((info) => !/^No running/.test(textIn(info) ?? ''))
    .map((info) => {
      const pid = numberIn(at(info, 'pid'));
      const memory = at(info, 'mem_usage') ?? at(info, 'memory_usage', 'vram_mem');
      return pid === null ? null : newProcess(pid, mibIn(memory), textIn(at(info, 'name')));
    });
  return processes.every((each) => each !== null) ? processes : null;
}

function readAmdSmi(sections: Sections): ProbedGpu[] {
  const metrics = (sections['amd.metric'] ?? []).map(entriesIn);
  const [list, facts, processes] = ['list', 'static', 'processes'].map((name) =>
    entriesIn(sections[`amd.${name}`]?.[0]),
  );
  return [...(metrics[0] ?? [])].map(([index, first]) =>
    newCard('amd-smi', index, {
      name: textIn(at(facts.get(index), 'asic', 'market_name')),
      uuid: textIn(at(list.get(index), 'uuid')),
      totalMib: mibIn(at(first, 'mem_usage', 'total_vram')),
      readings: metrics.map((metric): GpuSample => {
        const activity = at(metric.get(index), 'usage', 'gfx_activity');
        return {
          utilizationPercent: numberIn(at(activity, 'value') ?? activity),
          memoryMib: mibIn(at(metric.get(index), 'mem_usage', 'used_vram')),
        };
      }),
      processes: amdProcesses(processes.get(index)),
    }),
  );
}

function readRocmSmi(sections: Sections): ProbedGpu[] {
  const answers = (sections.rocm ?? []).map(jsonIn).filter(Boolean);
  const last = Object(answers.at(-1)) as Json;
  const names = Object.keys(Object(answers[0]) as Json).filter((key) => /^card\d+$/.test(key));
  const usedMib = (answer: unknown, card: string) =>
    bytesToMib(numberIn(at(answer, card, 'VRAM Total Used Memory (B)')));

  // It tells on how many cards a process is, but not on which. That is clear only when just so many could hold it.
  const placed = Object.entries(Object(last.system) as Json).flatMap(([key, value]) => {
    const [, pid] = /^PID(\d+)$/.exec(key) ?? [];
    const [command, count, bytes] = (textIn(value) ?? '').split(/, */);
    const memoryMib = count === '1' ? bytesToMib(numberIn(bytes)) : null;
    const cards = names.filter((card) => (usedMib(last, card) ?? 0) >= (memoryMib ?? IDLE_MEMORY_MIB.amd));
    if (!pid || count === '0' || memoryMib === 0) return [];
    return {
      cards,
      certain: cards.length === Number(count),
      process: newProcess(Number(pid), memoryMib, command),
    };
  });

  return names.map((card) => {
    const here = placed.filter(({ cards }) => cards.includes(card));
    return newCard('rocm-smi', Number(card.slice('card'.length)), {
      name: textIn(at(last, card, 'Card Series') ?? at(last, card, 'Card series')),
      uuid: textIn(at(last, card, 'Unique ID')),
      totalMib: bytesToMib(numberIn(at(last, card, 'VRAM Total Memory (B)'))),
      readings: answers.map((answer) => ({
        utilizationPercent: numberIn(at(answer, card, 'GPU use (%)')),
        memoryMib: usedMib(answer, card),
      })),
      processes: here.every(({ certain }) => certain) ? here.map(({ process }) => process) : null,
    });
  });
}

export function readAmd(sections: Sections): GpuList | null {
  const [tool, section] = sections.rocm
    ? ['rocm-smi', sections.rocm[0]]
    : ['amd-smi', sections['amd.metric']?.[0]];
  if (!section) return null;
  const cards = sections.rocm ? readRocmSmi(sections) : readAmdSmi(sections);
  return { cards, fault: cards.length ? null : toolError(tool, section, HINT) };
}
