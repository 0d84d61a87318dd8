import fc from 'fast-check';
import Papa from 'papaparse';
import { describe, expect, test } from 'vitest';
import { categoryLabels, CHARACTER, wrapped } from '../../core/charts/labels.ts';
import { figureSvg } from '../../core/charts/svg.ts';
import { documentHtml } from '../../core/report/document.ts';
import { latexText, markdownText } from '../../core/report/escape.ts';
import { tableCsv, tableLatex, tableMarkdown } from '../../core/report/table.ts';

const TABLE = {
  title: 'Loss on 30 % sums',
  columns: [{ label: 'Variant' }, { label: 'Steps' }, { label: 'Δ loss' }],
  rows: [
    [
      'weight_decay=0',
      2000,
      { text: '-0.01 ± 0.002', value: -0.0123456789012, spread: 0.00212345, isBest: true },
    ],
    ['=a|b', null, { text: 'diverged', value: null }],
  ],
  notes: ['1. α is fitted.'],
};

const SPECIAL = [...'\\{}$&#^_%~<>|"`\'[]*-!?.=+@\n\r\t a1±éą中😀\u0301\0'];
const anyText = fc.oneof(fc.string({ unit: fc.constantFrom(...SPECIAL) }), fc.string({ unit: 'binary' }));
const filledWith = (text) => ({
  title: text,
  columns: [{ label: text }, { label: 'b' }],
  rows: [[text, { text, value: 1, isBest: true }]],
  notes: [text],
});

describe('a table', () => {
  test('as LaTeX', () => {
    expect(tableLatex(TABLE).replace(/ +/g, ' ')).toBe(String.raw`% Needs \usepackage{booktabs}.
\begin{table}[htbp]
 \centering\small
 \caption{Loss on 30 \% sums}\smallskip
 \begin{tabular}{lrr}
 \toprule
 Variant & Steps & $\Delta$ loss \\
 \midrule
 weight\_decay=0 & 2,000 & {\bfseries\boldmath $-$0.01 $\pm$ 0.002} \\
 =a\textbar{}b & {--} & diverged \\
 \bottomrule
 \end{tabular}
 \par\smallskip{\footnotesize 1. $\alpha$ is fitted.\par}
\end{table}
`);
  });

  test('that is longer than a page is several floats, which hold each row once', () => {
    const rows = Array.from({ length: 80 }, (_, at) => [`row${at}`]);
    const latex = tableLatex({ title: 'Long', columns: [{ label: 'a' }], rows, notes: ['The note.'] });
    expect(latex.match(/row\d+/g)).toEqual(rows.flat());
    expect(latex.match(/caption.*\}|The note/g)).toEqual([
      'caption{Long}',
      ...Array(2).fill('caption{Long (continued)}'),
      'The note',
    ]);
  });

  test('as Markdown', () => {
    expect(tableMarkdown(TABLE)).toBe(String.raw`**Loss on 30 % sums**

| Variant        | Steps |            Δ loss |
| -------------- | ----: | ----------------: |
| weight_decay=0 | 2,000 | **-0.01 ± 0.002** |
| =a\|b          |     – |          diverged |

1\. α is fitted.
`);
  });

  test('as CSV has whole values, spreads apart, and no formula', () => {
    expect(Papa.parse(tableCsv(TABLE).trim()).data).toEqual([
      ['Variant', 'Steps', 'Δ loss', 'Δ loss (spread)'],
      ['weight_decay=0', '2000', '-0.0123456789012', '0.00212345'],
      ["'=a|b", '', 'diverged', ''],
    ]);
  });
});

describe("users' text stays text", () => {
  test.each([
    ['[1] *', '{[}1{]} {*}'],
    ['--lr', '-{}-lr'],
    ['\\input{x}', '\\textbackslash{}input\\{x\\}'],
    ['Erdős, cafe\u0301', "Erd\\H{o}s, caf\\'{e}"],
    ['中', '{\\ifdefined\\Umathcode{}中\\else[U+4E2D]\\fi}'],
  ])('%s in LaTeX', (text, latex) => expect(latexText(text)).toBe(latex));

  test('pdflatex meets only ASCII, and no command or special character of the text', () => {
    const OURS =
      /\{\\ifdefined\\Umathcode\{\}.\\else\[U\+\w+\]\\fi\}|\\[#$%&_{}]|\\texttt\{\\char34\}|\\([a-zA-Z]+|[`'^~=."])\{[a-zA-Z]?\}|\$(\\[a-zA-Z]+|[-o]|[_^](\\circ|[-\d]))\$|\{([[\]*]|-*)\}/gu;
    fc.assert(
      fc.property(anyText, (text) => {
        expect(latexText(text).replace(OURS, '')).not.toMatch(/[^ -~]|[\\{}$&#^_%~<>|"`[\]*]/);
      }),
    );
  });

  test('Markdown has no markup, and gives the text back', () => {
    fc.assert(
      fc.property(anyText, (text) => {
        const markdown = markdownText(text);
        expect(markdown.replace(/\\./g, '')).not.toMatch(/[\\`*[\]<>|~&$\n]/);
        const visible = (each) => each.replace(/[\s\p{Cc}]/gu, '');
        expect(visible(markdown.replace(/\\(.)/g, '$1'))).toBe(visible(text));
      }),
    );
  });

  test('a report has the same elements whatever its texts', () => {
    const elementsWith = (text) => {
      const lines = [{ label: text, colour: 0, x: [0], y: [1] }];
      const figure = { title: text, xLabel: text, yLabel: text, categories: [text], lines };
      const blocks = [{ text }, { code: text }, { table: filledWith(text) }, { figure }];
      const html = documentHtml({ title: text, subtitle: text, sections: [{ heading: text, blocks }] });
      return new Set(html.match(/<[^\s>/]+|"\s*[\w-]+="/g));
    };
    const plain = elementsWith('a');
    expect(plain).toContain('<svg');
    expect(plain).not.toContain('<script');
    fc.assert(
      fc.property(anyText, (text) => {
        expect(elementsWith(`<img" x="${text}`)).toEqual(plain);
      }),
      { numRuns: 30 },
    );
  });
});

describe('the labels of a chart', () => {
  test('wrapping loses nothing, and no line is too long', () => {
    fc.assert(
      fc.property(anyText, fc.integer({ min: 1, max: 12 }), (text, most) => {
        const lines = wrapped(text, most);
        expect(lines.join('').replace(/\s/g, '')).toBe(text.replace(/\s/g, ''));
        for (const line of lines) expect([...line].length).toBeLessThanOrEqual(most);
      }),
    );
  });

  test('categories stand upright while they fit, then slant, then thin out', () => {
    const names = (count) => Array.from({ length: count }, (_, at) => `weight_decay=0.${at}`);
    expect(categoryLabels(names(2), 400).labels).toEqual([['weight_decay=0.0'], ['weight_decay=0.1']]);
    expect(categoryLabels(names(4), 400).labels[3]).toEqual(['weight_decay=', '0.3']);
    const slanted = categoryLabels(names(12), 400);
    expect(slanted).toMatchObject({ isSlanted: true, labels: names(12).map((name) => [name]) });
    expect(slanted.overhang).toBeCloseTo(16 * CHARACTER * Math.SQRT1_2 - 400 / 24, -1);
    expect(categoryLabels(names(100), 400).labels.flat()).toHaveLength(25);
  });

  test('each point is above its name, and a missing value or spread is left out', () => {
    const line = { label: 'a', colour: 0, look: 'points', unlisted: true, x: [0, 1, 2], y: [2, NaN, 3] };
    const lines = [{ ...line, low: [1, NaN, NaN], high: [3, NaN, NaN] }];
    const svg = figureSvg([
      { title: '', xLabel: '', yLabel: '', categories: ['one', 'two', 'three'], lines },
    ]);
    const nameAt = (name) => new RegExp(`<text x="([\\d.]+)"[^>]*>${name}<`).exec(svg)[1];
    expect([...svg.matchAll(/<circle cx="([\d.]+)"/g)].map(([, x]) => x)).toEqual(
      ['one', 'three'].map(nameAt),
    );
    expect(svg).not.toContain('NaN');
  });
});
