/** Writes figures as a PDF for a paper: the SVG's own drawing, as vectors and real text, with its fonts embedded. */
import { buffer } from 'node:stream/consumers';
import { appPath } from '../system/paths.ts';
import { rankingSvg, type Ranking } from './bars.ts';
import type { Figure } from './figure.ts';
import { figureSvg } from './svg.ts';

/** The build copies them. Their widths are near those of the SVG's fonts, and they have Greek, Cyrillic and the signs of mathematics. */
const fontFile = (isBold: boolean) =>
  appPath('dist', 'fonts', `DejaVuSansCondensed${isBold ? '-Bold' : ''}.ttf`);
const POINTS_PER_PIXEL = 0.75;

/** Each gets a page of its own size, for `\includegraphics[page=…]`. */
export async function figurePdf(figures: (Figure | Ranking)[]): Promise<Uint8Array> {
  // No command's start should wait for these.
  const [{ default: PdfDocument }, { default: drawSvg }] = await Promise.all([
    import('pdfkit'),
    import('svg-to-pdfkit'),
  ]);
  const info = { Title: figures.map(({ title }) => title).join('; '), Creator: 'Anneal' };
  // The default font would be Helvetica, which is never embedded.
  const document = new PdfDocument({ autoFirstPage: false, font: fontFile(false), info });
  for (const figure of figures) {
    const svg = 'bars' in figure ? rankingSvg(figure) : figureSvg([figure]);
    const [width, height] = (/viewBox="0 0 (\S+) (\S+)"/.exec(svg) as string[])
      .slice(1)
      .map((pixels) => Number(pixels) * POINTS_PER_PIXEL);
    document.addPage({ size: [width, height], margin: 0 }).outline.addItem(figure.title);
    drawSvg(document, svg, 0, 0, { width, height, fontCallback: (_, isBold) => fontFile(isBold) });
  }
  document.end();
  return new Uint8Array(await buffer(document));
}
