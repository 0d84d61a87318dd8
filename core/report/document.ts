/** A report as one HTML file: it has no script, asks for no other file, and prints well. */
import type { Figure } from '../charts/figure.ts';
import { figureSvg } from '../charts/svg.ts';
import { STYLE } from './document-style.ts';
import { alignments, cellText, isBest, type Cell, type Table } from './table.ts';

export type Block = { text: string } | { code: string } | { table: Table } | { figure: Figure };

export interface Section {
  heading: string;
  blocks: Block[];
}

export interface Document {
  title: string;
  subtitle?: string;
  sections: Section[];
}

/** A longer text in a cell may take several lines. */
const SHORT_CELL = 24;
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

const escaped = (text: string) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

function tableHtml(table: Table): string {
  const { title, columns, rows, notes = [] } = table;
  const sides = alignments(table);
  const header = columns.map(
    ({ label }, at) => `<th scope="col" class="${sides[at]}">${escaped(label)}</th>`,
  );
  function cellHtml(cell: Cell, at: number) {
    const text = cellText(cell);
    const content = isBest(cell) ? `<strong>${escaped(text)}</strong>` : escaped(text);
    // A branch's name has no place to break at.
    const isLong = text.length > SHORT_CELL && /[\s/]/.test(text);
    return `<td class="${sides[at]}${isLong ? ' long' : ''}">${content}</td>`;
  }
  return [
    `<div class="table" tabindex="0"><table><caption>${escaped(title)}</caption>`,
    `<thead><tr>${header.join('')}</tr></thead><tbody>`,
    ...rows.map((row) => `<tr>${columns.map((_, at) => cellHtml(row[at], at)).join('')}</tr>`),
    '</tbody></table></div>',
    ...notes.map((note) => `<p class="note">${escaped(note)}</p>`),
  ].join('\n');
}

function blockHtml(block: Block): string {
  if ('text' in block) return `<p>${escaped(block.text)}</p>`;
  if ('code' in block) return `<pre><code>${escaped(block.code)}</code></pre>`;
  if ('table' in block) return tableHtml(block.table);
  return `<figure aria-label="${escaped(block.figure.title)}">${figureSvg([block.figure])}</figure>`;
}

export function documentHtml({ title, subtitle, sections }: Document): string {
  const filled = sections.filter(({ blocks }) => blocks.length > 0);
  const links = filled.map(({ heading }, at) => `<a href="#section-${at + 1}">${escaped(heading)}</a>`);
  const body = filled.flatMap(({ heading, blocks }, at) => [
    `<section id="section-${at + 1}"><h2>${escaped(heading)}</h2>`,
    ...blocks.map(blockHtml),
    '</section>',
  ]);
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="Anneal">
<title>${escaped(title)}</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style>
</head>
<body>
<header>
<h1>${escaped(title)}</h1>
${subtitle ? `<p>${escaped(subtitle)}</p>` : ''}
${links.length > 2 ? `<nav aria-label="Contents">${links.join(' ')}</nav>` : ''}
</header>
<main>
${body.join('\n')}
</main>
</body>
</html>
`;
}
