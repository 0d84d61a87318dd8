/** Records the utilization and memory of the cards that jobs on this machine use. On a server, record-gpus.sh does. */
import fs from 'node:fs';
import { readIfIntact } from '../formats/json-file.ts';
import { attemptFiles, PROCESS_FORMAT, REQUEST_FORMAT } from '../jobs/store/folder.ts';
import type { JobStatus } from '../jobs/store/state.ts';
import type { SupervisorFeature } from '../jobs/supervisor/supervisor.ts';
import { orIfMissing, statIfPresent } from '../system/files.ts';
import { askNvidiaSmi } from './gpus.ts';

const INTERVAL_MS = 5000;
const LONGEST_REST_MS = 600_000;

const rowsOf = (output: string) => output.split('\n').map((row) => row.split(',').map((cell) => cell.trim()));

/** A process and those above it, where the system tells. */
function ancestry(pid: number): number[] {
  let stat: string;
  try {
    stat = fs.readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch {
    return [pid];
  }
  // The command's name comes in brackets and may hold anything.
  const parent = Number(stat.slice(stat.lastIndexOf(')') + 2).split(' ')[1]);
  return parent > 1 ? [pid, ...ancestry(parent)] : [pid];
}

/** The card that Anneal has chosen for its own trainer. */
function chosenCard({ folder, attempt }: JobStatus): string | undefined {
  const launch = readIfIntact(attemptFiles(folder, attempt).request, REQUEST_FORMAT)?.launch;
  const card = launch && 'environment' in launch ? launch.environment.CUDA_VISIBLE_DEVICES : undefined;
  return card?.startsWith('GPU-') ? card : undefined;
}

const runsProgram = ({ folder, attempt }: JobStatus) => fs.existsSync(attemptFiles(folder, attempt).program);

/** The line of gpus.jsonl for these cards. Null if nothing is known of them: "[N/A]" is no value. */
function sampleLine(rows: string[][], uuids: Set<string>, beganMs: number): string | null {
  const values = rows.flatMap(([index, percent, memory, uuid]) =>
    Object.entries(uuids.has(uuid) ? { utilization_percent: percent, memory_mib: memory } : {})
      .filter(([, cell]) => /^\d+(\.\d+)?$/.test(cell))
      .map(([name, cell]) => [`gpu/${index}/${name}`, Number(cell)] as const),
  );
  if (values.length === 0) return null;
  const [step, _timestamp] = [Date.now() - beganMs, Date.now()].map((ms) => Math.round(ms / 1000));
  return `${JSON.stringify({ step, _timestamp, ...Object.fromEntries(values) })}\n`;
}

export class GpuRecorder implements SupervisorFeature {
  readonly contract = {};
  readonly handlers = {};
  /** By attempt's folder. The user's own trainer has each card on which one of its processes has been seen. */
  private cards = new Map<string, Set<string>>();
  private restMs = INTERVAL_MS;
  private dueAt = 0;

  observe(jobs: JobStatus[]): void {
    if (Date.now() < this.dueAt) return;
    const here = jobs.filter(
      (job) => !job.remote && job.state === 'running' && (runsProgram(job) || chosenCard(job)),
    );
    if (here.length === 0) return;
    this.dueAt = Infinity;
    void this.record(here)
      .catch(() => false)
      .then((wasAnswered) => {
        // A tool that is absent or hangs is asked ever more seldom.
        this.restMs = wasAnswered ? INTERVAL_MS : Math.min(3 * this.restMs, LONGEST_REST_MS);
        this.dueAt = Date.now() + this.restMs;
      });
  }

  /** Takes one sample. False if nvidia-smi lists no card. */
  async record(jobs: JobStatus[]): Promise<boolean> {
    const rows = rowsOf((await askNvidiaSmi('--query-gpu=index,utilization.gpu,memory.used,uuid')).output);
    if (!rows.some(([index]) => /^\d+$/.test(index))) return false;
    const listed = jobs.some(runsProgram)
      ? (await askNvidiaSmi('--query-compute-apps=gpu_uuid,pid')).output
      : '';
    const processes = rowsOf(listed).map(([uuid, pid]) => ({ uuid, pids: ancestry(Number(pid)) }));
    const known = this.cards;
    this.cards = new Map();
    for (const job of jobs) {
      const files = attemptFiles(job.folder, job.attempt);
      const program = readIfIntact(files.program, PROCESS_FORMAT)?.pid ?? -1;
      const used = processes.filter(({ pids }) => pids.includes(program)).map(({ uuid }) => uuid);
      const uuids = new Set([...(known.get(files.root) ?? []), ...used].concat(chosenCard(job) ?? []));
      this.cards.set(files.root, uuids);
      const launched = statIfPresent(files.launched);
      const line = launched && !fs.existsSync(files.exit) && sampleLine(rows, uuids, launched.mtimeMs);
      if (line) orIfMissing(() => fs.appendFileSync(files.gpus, line), undefined);
    }
    return true;
  }

  close(): void {}
}
