import type { Figure } from '../../core/charts/figure.ts';
import { figureSvg } from '../../core/charts/svg.ts';

/** Hands a file to the user: a download in a browser, a save dialog in Electron. */
export function saveFile(name: string, content: Blob): void {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(content);
  link.download = name.replace(/[\\/:*?"<>|]/g, '-');
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** The byte-order mark makes spreadsheets read it as UTF-8. */
export function saveCsv(name: string, csv: string): void {
  saveFile(`${name}.csv`, new Blob(['\ufeff', csv], { type: 'text/csv' }));
}

export function saveSvg(name: string, figures: Figure[]): void {
  saveFile(`${name}.svg`, new Blob([figureSvg(figures)], { type: 'image/svg+xml' }));
}
