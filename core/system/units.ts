/** Formats numbers for people, alike in the window and the terminal. */

export const MISSING = '–';

/** The usual numbers are grouped here, since every command formats some at its start, and a locale takes 20 ms to load. */
export function formatInteger(value: number): string {
  const whole = Math.round(value);
  return Number.isSafeInteger(whole)
    ? String(whole).replace(/\B(?=(\d{3})+$)/g, ',')
    : whole.toLocaleString('en-US');
}

/** The first formatter loads the locale's data, which no command's start should wait for. */
function numberFormat(options: Intl.NumberFormatOptions): (value: number) => string {
  let format: Intl.NumberFormat | undefined;
  return (value) => (format ??= new Intl.NumberFormat('en-US', options)).format(value);
}

const compact = numberFormat({ notation: 'compact', maximumSignificantDigits: 3 });

export function formatCompact(value: number | null | undefined): string {
  return value == null ? MISSING : compact(value);
}

export function formatBytes(bytes: number): string {
  const units = ['B', 'kB', 'MB', 'GB', 'TB', 'PB'];
  const power = Math.min(units.length - 1, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${units[power]}`;
}

export function formatDuration(seconds: number | null | undefined): string {
  if (seconds == null) return MISSING;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

/** For an estimate, whose seconds would mean nothing. */
export function formatRoughly(seconds: number): string {
  return seconds < 90
    ? formatDuration(seconds)
    : formatDuration(60 * Math.round(seconds / 60)).replace(/ 0 s$/, '');
}

export function formatLoss(loss: number | null | undefined): string {
  return loss == null ? MISSING : loss.toFixed(4);
}

/** Four significant digits, for a number of any size. */
export function formatValue(value: number | null | undefined): string {
  if (value == null) return MISSING;
  const isPlain =
    value === 0 || !Number.isFinite(value) || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e6);
  return isPlain ? String(Number(value.toPrecision(4))) : value.toExponential(2);
}

const threeDigits = numberFormat({ maximumSignificantDigits: 3 });

export function formatShare(share: number | null | undefined): string {
  return share == null ? MISSING : `${threeDigits(100 * share)} %`;
}

/** "1 file", "2 files". */
export function plural(count: number, noun: string): string {
  return `${formatInteger(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** The first few of a list, and how many more there are. */
export function formatList(items: string[], most = 8): string {
  const more = items.length - most;
  return items.slice(0, most).join(', ') + (more > 0 ? ` and ${formatInteger(more)} more` : '');
}

/** As in "a, b or c". */
export const formatAlternatives = (items: string[]): string =>
  new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(items);

export function formatCpu(cpu: { model: string; cores: number; memory_bytes: number }): string {
  return `${cpu.model}, ${plural(cpu.cores, 'core')}, ${formatBytes(cpu.memory_bytes)} of memory`;
}
