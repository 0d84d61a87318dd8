/** What resources/probe.sh sends back: each tool's words, both streams together, and how it ended. */
import { lastWords } from '../../system/processes.ts';

export interface Section {
  text: string;
  status: number | 'hung';
}

/** A tool that was asked several times has a section for each. */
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

export interface Fault {
  code: string;
  message: string;
  hint: string;
}

export function toolFault(tool: string, { text, status }: Section, hint: string): Fault {
  if (status === 'hung') return { code: 'tool-hung', message: `${tool} does not answer.`, hint };
  const words = lastWords(text, 2) || `it said nothing, and ended with status ${status}`;
  return { code: 'tool-failed', message: `${tool} failed: ${words}`, hint };
}
