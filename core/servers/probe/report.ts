/** Turns a probe's output into a server's view. */
import type { Server, Threshold } from '../config/server.ts';
import { slurmTarget } from '../config/slurm-options.ts';
import { glibcIn, glibcObstacle } from '../../system/glibc.ts';
import { readAmd } from './amd.ts';
import { classifyGpu, type ProbeContext } from './availability.ts';
import { readNvidia } from './nvidia.ts';
import { linesOf, numberIn, textOf, toolError, type ToolError, type Sections } from './sections.ts';
import { parseSinfo } from './slurm.ts';
import { SESSION_PREFIX, type ServerView } from './status.ts';

const NO_TOOL: ToolError = {
  code: 'no-gpu-tool',
  message: 'No GPU was found: there is no nvidia-smi, amd-smi or rocm-smi.',
  hint: 'If this is a login node of Slurm, say so in its settings ("slurm").',
};

const faultKeys = (fault: ToolError | null) => ({
  error: fault?.message ?? null,
  error_code: fault?.code ?? null,
  hint: fault?.hint ?? null,
});

export function unreachableView({ name, priority, data_ready }: Server, fault: ToolError): ServerView {
  return {
    name,
    reachable: false,
    ...faultKeys(fault),
    priority,
    data_ready,
    user: null,
    system: null,
    nvidia_driver: null,
    gpus: [],
    sessions: { ours: [], others: [] },
    slurm: null,
    notes: [],
  };
}

function parseOwners(text: string): ProbeContext['owners'] {
  const rows = text.matchAll(/^ *(\d+) +(\S+)(?: +(\d+))?/gm);
  // For a process that is a few milliseconds old, ps may give an age of 130 years.
  const ageOf = (age: string) => (Number(age) > 1e9 ? 0 : numberIn(age));
  return new Map([...rows].map(([, pid, user, age]) => [Number(pid), { user, ageSec: ageOf(age) }]));
}

function readSlurm(
  server: Server,
  sections: Sections,
): Pick<ServerView, 'slurm' | 'notes'> & { fault: ToolError | null } {
  const [section] = sections.slurm ?? [];
  if (section?.status !== 0) {
    const hint =
      'Check that `sinfo` works there. If it needs a module, load that in the set-up line ("setup").';
    const fault = section ? toolError('sinfo', section, hint) : NO_TOOL;
    return { slurm: server.slurm ? parseSinfo('') : null, notes: [], fault };
  }
  const slurm = parseSinfo(textOf(sections, 'slurm'));
  const unknown = slurmTarget(server)
    .partition.split(',')
    .filter((wanted) => wanted && !slurm.partitions.some(({ name }) => name === wanted));
  return { slurm, notes: unknown.map((name) => `Slurm lists no partition "${name}".`), fault: null };
}

function warnings(sections: Sections): string[] {
  return [
    /^b true/.test(textOf(sections, 'logind')) &&
      'This server ends your processes when you log out, even in tmux. Ask its administrator to set KillUserProcesses=no.',
    !sections.reserved && 'This server has no flock, so its GPUs cannot be reserved.',
    sections.tmux?.[0].status === 'hung' && 'tmux does not answer, so its sessions are not shown.',
  ].filter((note) => note !== false);
}

export function toView(server: Server, threshold: Threshold, sections: Sections): ServerView {
  const line = (name: string) => linesOf(textOf(sections, name)).at(0) ?? null;
  const [tmux] = sections.tmux ?? [];
  const sessions = tmux?.status === 0 ? linesOf(tmux.text) : [];
  const context: ProbeContext = {
    user: line('user'),
    owners: parseOwners(textOf(sections, 'owners')),
    reserved: linesOf(textOf(sections, 'reserved')),
    inContainer: 'container' in sections,
  };
  const inventories = [readNvidia(sections), readAmd(sections)].filter((each) => each !== null);
  const cards = inventories.flatMap((each) => each.cards);
  const oldGlibc = glibcObstacle(glibcIn(textOf(sections, 'glibc')));
  const { fault, slurm, notes } = cards.length
    ? { fault: null, slurm: null, notes: warnings(sections) }
    : readSlurm(server, sections);
  return {
    ...unreachableView(server, NO_TOOL),
    reachable: true,
    ...faultKeys(fault && (inventories.at(0)?.fault ?? fault)),
    user: context.user,
    system: line('system'),
    nvidia_driver: /^\d+\.[\d.]+$/m.exec(textOf(sections, 'nvidia.driver'))?.[0] ?? null,
    gpus: cards.map((card) => classifyGpu(card, threshold, context)).sort((a, b) => a.index - b.index),
    sessions: {
      ours: sessions.filter((name) => name.startsWith(SESSION_PREFIX)),
      others: sessions.filter((name) => !name.startsWith(SESSION_PREFIX)),
    },
    slurm,
    notes: oldGlibc ? [...notes, `This server ${oldGlibc}. Your own commands can still run here.`] : notes,
  };
}
