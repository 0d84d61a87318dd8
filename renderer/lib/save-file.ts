/** Saves what the window exports: CSV, SVG and PNG files. */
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

export const svgBlob = (svg: string): Blob => new Blob([svg], { type: 'image/svg+xml' });

/** At twice its size. */
export async function savePng(name: string, svg: string): Promise<void> {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(svgBlob(svg)) });
  await image.decode();
  const canvas = new OffscreenCanvas(2 * image.width, 2 * image.height);
  canvas.getContext('2d')?.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  saveFile(`${name}.png`, await canvas.convertToBlob());
}

export function saveSvg(name: string, figures: Figure[]): void {
  saveFile(`${name}.svg`, svgBlob(figureSvg(figures)));
}
