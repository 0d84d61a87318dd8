/** What the GPU tools' readers share: the sections that resources/probe.sh prints, and the cards that they describe. */
import type { Problem } from '../../system/errors.ts';
import { outputTail } from '../../system/processes.ts';
import type { GpuView, Vendor } from './status.ts';

/** One tool's output, both streams together, and how it ended. */
export interface Section {
  text: string;
  status: number | 'hung';
}

/** A tool that was run several times has a section for each. */
export type Sections = Partial<Record<string, Section[]>>;

export function parseSections(output: string, mark: string): Sections {
  const sections = Object.create(null) as Sections;
  const pattern = new RegExp(`^${mark} begin (\\S+)\\n(.*?)\\n${mark} exit (\\d+|hung)$`, 'gms');
  for (const [, name, text, status] of output.matchAll(pattern))
    (sections[name] ??= []).push({ text, status: status === 'hung' ? status : Number(status) });
  return sections;
}

export const textOf = (sections: Sections, name: string) =>
  (sections[name] ?? []).map(({ text }) => text).join('\n');

export const linesOf = (text: string) => text.split(/\r?\n/).filter((line) => line.trim());

/** Anything but a plain number, such as "[N/A]" or a dash, is no value. */
export function numberIn(cell: unknown): number | null {
  if (typeof cell === 'number') return cell >= 0 ? cell : null;
  return typeof cell === 'string' && /^\s*\d+(\.\d+)?\s*$/.test(cell) ? Number(cell) : null;
}

export type ToolError = Pick<Problem, 'code' | 'message' | 'hint'>;

export function toolError(tool: string, { text, status }: Section, hint: string): ToolError {
  if (status === 'hung') return { code: 'tool-hung', message: `${tool} does not answer.`, hint };
  const words = outputTail(text, 2) || `it printed nothing, and ended with status ${status}`;
  return { code: 'tool-failed', message: `${tool} failed: ${words}`, hint };
}

export interface GpuSample {
  utilizationPercent: number | null;
  memoryMib: number | null;
}

export interface ProbedProcess {
  pid: number;
  memoryMib: number | null;
  command: string | null;
  peakSmPercent: number | null;
  /** It draws, as a desktop does. */
  graphics: boolean;
}

/** What a vendor's tool reports of a card, before any threshold is applied. */
export interface ProbedGpu {
  index: number;
  vendor: Vendor;
  name: string | null;
  uuid: string | null;
  totalMib: number | null;
  /** Given only where it is not the total less what is used. */
  freeMib?: number | null;
  /** In order of time. */
  readings: GpuSample[];
  /** Null where the list could not be had. */
  processes: ProbedProcess[] | null;
  /** Why its readings cannot be trusted, as a sentence. */
  unreadable?: string;
  lost?: boolean;
  computeMode?: string;
  slices?: NonNullable<GpuView['slices']>;
}

/** There is a fault when the cards that are listed may not be all. */
export interface GpuList {
  cards: ProbedGpu[];
  fault: ToolError | null;
}

/** The most that a card's driver holds with no process on it. An idle MI300X shows 283 MiB. */
export const IDLE_MEMORY_MIB: Record<Vendor, number> = { nvidia: 64, amd: 320 };

export function peak(values: (number | null)[]): number | null {
  const known = values.filter((value) => value !== null);
  return known.length ? Math.max(...known) : null;
}
